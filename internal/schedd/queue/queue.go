// Package queue is the schedd's state machine. It touches no disk, clock or network.
//
// A command is a method of [Queue] that takes the time. What it decides gathers in [Effects], which the
// caller collects with [Queue.Take], commits, and only then lets anyone hear of.
//
//	job.go       clusters and jobs; edit.go, how a job's next state is made
//	admit.go     raw ads become those; transform.go, through the site's transforms
//	act.go       what users do to jobs; control.go, to their runs; chirp.go, what jobs do to themselves
//	docket.go    what policy does to them; alarms.go, when; reconfigure.go, under new settings
//	factory.go   jobs that enter a few at a time; spooling.go, those whose inputs come later
//	local.go     jobs that run on the access point
//	grid.go      jobs that run on a grid resource; grid_reports.go, what is heard of them
//	kinds.go     idle jobs, grouped for matching; signatures.go, what sets the groups apart
//	claims.go    startds, their claims, and which job goes next; roots.go, which could; parked.go, claims that wait for one
//	shares.go    what claims count against, and MAX_JOBS_RUNNING
//	flock.go     other pools; overflow.go, what is offered to them; abroad.go, how a job looks there
//	runs.go      what a run does to its job; also custom.go and checkpoints.go; ends.go, when it ends
//	locate.go    which run a job has, and which job a run is of
//	gang*.go     parallel jobs: their nodes, parts, start, reports and end
//	routes.go    jobs on their way to a route; dispatch.go, the making of their copies; routes_status.go, what tools see of that
//	mirror.go    what a copy does to its original; routed_acts.go, what users do to either
//	leases.go    runs whose startd is out of reach, or known to have ended
//	select.go    snapshots for readers; also register.go, pages.go, projection.go and clusterads.go; tally.go, counts by submitter
//	events.go    what a change writes to logs; recap.go, what a new listener is told
//	explain.go   the facts for `kuntur why`
//
// A [Job] is never changed once others can see it: a change makes a new one. So a snapshot is a list of
// pointers, and its reader holds up nobody.
package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/schedd/router"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// What the queue does of its own accord, it does in commands of about this size, so that others get their turn.
const (
	commandJobs  = 2048
	commandBytes = 1 << 20
)

// Site is what the queue knows of its schedd.
type Site struct {
	Name      string
	Address   func() string // as events and ads show it; it changes when the port opens
	UIDDomain string
	Shared    bool // it serves many users
	Policy    *policy.Site
	Router    *router.Router // or nil
	Ceilings  job.Ceilings
	// GridLimit, unless nil, says how many of one user's jobs a grid resource may have.
	GridLimit   func(grid.Resource) int
	GridWorkDir string // for new runs
	// NodesDir, unless nil, names the directory that the nodes of a parallel job's run share.
	NodesDir func(owner string, cluster int, attempt int64) string
}

// A Queue holds every job that has not gone to history. One goroutine uses it.
type Queue struct {
	site      Site
	clusters  map[int]*members
	order     []*members // by id; may still hold some that have emptied
	counts    map[string]*job.Counts
	runs      map[job.ID]*run
	workers   map[string]*worker
	absent    map[string]*worker // those of them that are not connected
	kinds     kinds
	parked    []parkedClaim // by when they go back
	shares    shares
	flock     flock
	locals    locals
	grid      gridding
	gangs     gangs
	dockets   map[string]*docket // by owner
	routing   routing
	alarms    alarms
	stops     stops
	factories map[int]*members
	hungry    map[int]*members // those that may have room
	tallies   tallies
	texts     texts
	closed    bool // no more jobs start
	effects   Effects
	lastTaken int // how many jobs were saved then, which is a guess at the next time
}

// members is a cluster's jobs by proc. Those that have left are nil.
type members struct {
	*Cluster
	jobs   []*Job
	counts job.Counts
	column column // where they are tallied
	// While any of its runs is stuck on the user's files, the others would be too, so none is started.
	stalled int
	factory *Factory // or nil
}

// Effects is what commands have decided since the last [Queue.Take].
type Effects struct {
	Saved     map[job.ID]Record // the latest state of each job that changed and stays
	Archived  []*Job            // jobs that leave the queue for history
	Factories map[int]Factory   // the latest state of each that changed
	Events    []Event
	Orders    map[string][]*wire.Order   // by startd
	Grid      map[string][]*wire.GridRun // by owner
}

// A Record is all that is stored of a job.
type Record struct {
	Job *Job
	Run Run
}

// New returns an empty queue.
func New(site Site) *Queue {
	return &Queue{
		site: site, clusters: map[int]*members{}, counts: map[string]*job.Counts{},
		runs: map[job.ID]*run{}, workers: map[string]*worker{}, absent: map[string]*worker{},
		kinds: newKinds(accounted()), shares: newShares(), locals: newLocals(site), grid: newGridding(), gangs: newGangs(), dockets: map[string]*docket{},
		factories: map[int]*members{}, hungry: map[int]*members{}, routing: newRouting(),
		alarms: alarms{at: map[job.ID]int{}}, stops: stops{byOwner: map[string][]*run{}},
	}
}

// Take returns the effects so far and starts afresh.
func (q *Queue) Take(now time.Time) Effects {
	q.startLocals(now)
	q.startGrid(now)
	q.unpark(now)
	q.settleGangs()
	q.settleRoutes(now)
	effects := q.effects
	q.effects, q.lastTaken = Effects{}, min(len(effects.Saved), commandJobs)
	return effects
}

// Pending returns how many jobs the effects so far touch.
func (q *Queue) Pending() int { return len(q.effects.Saved) + len(q.effects.Archived) }

// Runs returns how many jobs have a run.
func (q *Queue) Runs() int { return len(q.runs) }

// Empty reports whether there are no jobs.
func (q *Queue) Empty() bool { return len(q.clusters) == 0 }

// Enter adds jobs that are already stored: those of a submit that commits, or of a queue being reloaded.
// The jobs of a cluster come in the order of their procs.
func (q *Queue) Enter(record Record) {
	j := record.Job
	cluster := q.members(j.Cluster)
	cluster.jobs = append(cluster.jobs, make([]*Job, j.ID().Proc+1-len(cluster.jobs))...)
	switch {
	case record.Run.Roster != "":
		roster, _ := DecodeRoster(record.Run.Roster) // the store has checked it
		q.restoreGang(j, record.Run, roster)
	case record.Run.Worker == gridWorker:
		q.restoreGridRun(j, record.Run)
	case record.Run.Worker != "":
		j.index = j.Own.Index()
		q.restoreRun(j, record.Run)
	}
	q.place(cluster, j)
}

func (q *Queue) members(of *Cluster) *members {
	cluster := q.clusters[of.ID]
	if cluster == nil {
		cluster = &members{Cluster: of}
		q.clusters[cluster.ID] = cluster
		at, _ := slices.BinarySearchFunc(q.order, cluster.ID, func(m *members, id int) int { return cmp.Compare(m.ID, id) })
		q.order = slices.Insert(q.order, at, cluster)
		if q.counts[cluster.Owner] == nil {
			q.counts[cluster.Owner] = new(job.Counts)
		}
	}
	return cluster
}

func (q *Queue) find(id job.ID) *Job {
	if cluster := q.clusters[id.Cluster]; cluster != nil && uint(id.Proc) < uint(len(cluster.jobs)) {
		return cluster.jobs[id.Proc]
	}
	return nil
}

// Has reports whether a job is in the queue, or for job.AllProcs, its cluster.
func (q *Queue) Has(id job.ID) bool {
	return q.find(id) != nil || id.Proc == job.AllProcs && q.clusters[id.Cluster] != nil
}

func (q *Queue) place(cluster *members, j *Job) {
	cluster.jobs[j.proc] = j
	cluster.counts[j.Status]++
	q.counts[cluster.Owner][j.Status]++
	own := policy.TraitsOf(j.Own)
	j.traits = cluster.traits | own
	q.tallies.enter(cluster, j, own)
	if j.IsCompanion() {
		return
	} else if j.isCopy() {
		q.placeCopy(j)
	}
	if q.concerns(j) {
		q.summon(j)
	} else {
		q.offer(j)
	}
}

// offer puts a job in line, if it waits for a start.
func (q *Queue) offer(j *Job) {
	switch {
	// A job whose last run is still being stopped must not start beside it.
	case j.Status != job.Idle || q.runs[j.ID()] != nil || q.clusters[j.Cluster.ID].stalled > 0 || q.closed || j.hasCopy():
	case j.Cluster.parallel:
		q.gangs.offered = append(q.gangs.offered, j)
	case j.traits&policy.Local != 0 && job.Of(j).Int("JobUniverse") == grid.Universe:
		q.grid.add(j)
	case j.traits&policy.Local != 0 && !job.Of(j).SeeksSlots():
		q.locals.add(j)
	default:
		q.kinds.add(j)
	}
}

func (q *Queue) displace(cluster *members, j *Job) {
	cluster.jobs[j.proc] = nil
	cluster.counts[j.Status]--
	q.counts[cluster.Owner][j.Status]--
	q.tallies.leave(cluster, j)
	j.leaveLine()
	q.leaveRoutes(j)
	q.alarms.set(j.ID(), time.Time{})
	if cluster.factory != nil {
		q.hungry[cluster.ID] = cluster
	}
}

// renew places a job afresh, as a copy, since the line of its kind may still hold the original.
func (q *Queue) renew(j *Job) {
	cluster := q.clusters[j.Cluster.ID]
	q.displace(cluster, j)
	q.place(cluster, j.with(""))
}

// save makes j the current state of its job, which goes to history if nothing keeps it.
func (q *Queue) save(now time.Time, j *Job) {
	id, record := j.ID(), Record{Job: j}
	if run := q.runs[id]; run != nil {
		if run.worker == q.grid.worker {
			q.savingGrid(run, j)
		}
		record.Run = run.Run
	} else if j.Status.Ended() && !j.IsCompanion() && q.routing.links[id] == nil && !j.lingers(now) {
		q.archive(now, j)
		return
	}
	cluster := q.clusters[id.Cluster]
	q.displace(cluster, cluster.jobs[id.Proc])
	q.place(cluster, j)
	q.record(record)
	if cluster.parallel {
		q.savedPart(now, j)
	}
}

// lingers reports whether a job that has ended stays in the queue. A removed copy would keep its original waiting.
func (j *Job) lingers(now time.Time) bool {
	return j.at(now).Bool("LeaveJobInQueue", false) && (j.Status != job.Removed || !j.isCopy())
}

func (q *Queue) record(record Record) {
	if q.effects.Saved == nil {
		q.effects.Saved = make(map[job.ID]Record, q.lastTaken)
	}
	q.effects.Saved[record.Job.ID()] = record
}

// archive sends a job to history, with all its parts.
func (q *Queue) archive(now time.Time, j *Job) {
	companions := slices.Clone(q.companionsOf(j))
	q.archiveOne(now, j)
	for _, companion := range companions {
		q.archiveOne(now, companion.following(now, j))
	}
}

func (q *Queue) archiveOne(now time.Time, j *Job) {
	cluster := q.clusters[j.Cluster.ID]
	q.displace(cluster, cluster.jobs[j.proc])
	delete(q.effects.Saved, j.ID())
	q.archiveCopy(j)
	q.effects.Archived = append(q.effects.Archived, j)
	q.dropIfEmpty(now, cluster)
}

func (q *Queue) dropIfEmpty(now time.Time, cluster *members) {
	if cluster.counts.Total() > 0 || cluster.factory != nil && !q.closeFactory(now, cluster) {
		return
	}
	delete(q.clusters, cluster.ID)
	cluster.jobs = nil
	if len(q.order) > 2*len(q.clusters) {
		q.order = slices.DeleteFunc(q.order, func(m *members) bool { return q.clusters[m.ID] == nil })
	}
}

// Tick does whatever has come due.
func (q *Queue) Tick(now time.Time) {
	q.expireLeases(now)
	q.expireGatherings(now)
	q.stopDue(now)
	q.summonDue(now)
}

// NextTick returns when something comes due, or false if nothing will.
func (q *Queue) NextTick() (due time.Time, ok bool) {
	for _, next := range [...]time.Time{
		q.nextExpiry(), q.nextUnparking(), q.nextSummons(), q.stops.next(), q.locals.due, q.gangs.next(), q.nextGridStart(), q.routing.due,
	} {
		due = sooner(due, next)
	}
	return due, !due.IsZero()
}

func sortedIDs[T any](byID map[job.ID]T) []job.ID {
	ids := make([]job.ID, 0, len(byID))
	for id := range byID {
		ids = append(ids, id)
	}
	slices.SortFunc(ids, job.ID.Compare)
	return ids
}

// sooner returns the earlier of two times, where zero stands for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
