// Package queue is the schedd's state machine. It touches no disk, clock or network.
//
// A command is a method of [Queue] that takes the time. What it decides gathers in [Effects], which the
// caller collects with [Queue.Take], commits, and only then lets anyone hear of.
//
//	admit.go    raw ads become clusters and jobs
//	act.go      what users do to jobs
//	kinds.go    idle jobs, grouped for matching
//	claims.go   startds, their claims, and which job goes next
//	runs.go     what a run does to its job
//	leases.go   runs whose startd is out of reach
//	select.go   snapshots for readers
//
// A [Job] is never changed once others can see it: a change makes a new one. So a snapshot is a list of
// pointers, and its reader holds up nobody.
package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Site is what the queue knows of its schedd.
type Site struct {
	Name      string
	Address   string // as events and ads show it
	UIDDomain string
	// PolicyInterval is how often expressions that mention time are judged again.
	PolicyInterval time.Duration
	Ceilings       job.Ceilings
}

// A Queue holds every job that has not gone to history. One goroutine uses it.
type Queue struct {
	site      Site
	clusters  map[int]*members
	order     []*members // by id; may still hold some that have emptied
	counts    map[string]*job.Counts
	runs      map[job.ID]*run
	workers   map[string]*worker
	lingering map[job.ID]bool // ended, and kept by an expression that mentions time
	judged    time.Time       // when those were last looked at
	kinds     kinds
	effects   Effects
}

// members is a cluster's jobs by proc. Those that have left are nil.
type members struct {
	*Cluster
	jobs   []*Job
	counts job.Counts
	// While any of its runs is stuck on the user's files, the others would be too, so none is started.
	stalled int
}

// Effects is what commands have decided since the last [Queue.Take].
type Effects struct {
	Saved    map[job.ID]Record // the latest state of each job that changed and stays
	Archived []*Job            // jobs that leave the queue for history
	Events   []Event
	Orders   map[string][]*wire.Order // by startd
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
		runs: map[job.ID]*run{}, workers: map[string]*worker{}, lingering: map[job.ID]bool{},
		kinds: newKinds(match.JobRoots()),
	}
}

// Take returns the effects so far and starts afresh.
func (q *Queue) Take() Effects {
	effects := q.effects
	q.effects = Effects{}
	return effects
}

// Pending returns how many jobs the effects so far touch.
func (q *Queue) Pending() int { return len(q.effects.Saved) + len(q.effects.Archived) }

// Empty reports whether there are no jobs.
func (q *Queue) Empty() bool { return len(q.clusters) == 0 }

// Enter adds jobs that are already stored: those of a submit that commits, or of a queue being reloaded.
// The jobs of a cluster come in the order of their procs.
func (q *Queue) Enter(now time.Time, record Record) {
	j := record.Job
	cluster := q.clusters[j.Cluster.ID]
	if cluster == nil {
		cluster = &members{Cluster: j.Cluster}
		q.clusters[cluster.ID] = cluster
		at, _ := slices.BinarySearchFunc(q.order, cluster.ID, func(m *members, id int) int { return cmp.Compare(m.ID, id) })
		q.order = slices.Insert(q.order, at, cluster)
		if q.counts[cluster.Owner] == nil {
			q.counts[cluster.Owner] = new(job.Counts)
		}
	}
	cluster.jobs = append(cluster.jobs, make([]*Job, j.ID().Proc+1-len(cluster.jobs))...)
	if record.Run.Worker != "" {
		q.restoreRun(j, record.Run)
	}
	q.place(cluster, j)
	if j.Status.Ended() && record.Run.Worker == "" && q.stays(now, j) != staysUntilEdited {
		q.lingering[j.ID()] = true
	}
}

func (q *Queue) find(id job.ID) *Job {
	if cluster := q.clusters[id.Cluster]; cluster != nil && uint(id.Proc) < uint(len(cluster.jobs)) {
		return cluster.jobs[id.Proc]
	}
	return nil
}

func (q *Queue) place(cluster *members, j *Job) {
	cluster.jobs[j.proc] = j
	cluster.counts[j.Status]++
	q.counts[cluster.Owner][j.Status]++
	// A job whose last run is still being stopped must not start beside it.
	if j.Status == job.Idle && q.runs[j.ID()] == nil && cluster.stalled == 0 {
		q.kinds.add(j)
	}
}

func (q *Queue) displace(cluster *members, j *Job) {
	cluster.jobs[j.proc] = nil
	cluster.counts[j.Status]--
	q.counts[cluster.Owner][j.Status]--
	q.kinds.remove(j)
	delete(q.lingering, j.ID())
}

// save makes j the current state of its job, which goes to history if nothing keeps it.
func (q *Queue) save(now time.Time, j *Job) {
	id := j.ID()
	record, stay := Record{Job: j}, staysUntilEdited
	if run := q.runs[id]; run != nil {
		record.Run = run.Run
	} else if j.Status.Ended() {
		stay = q.stays(now, j)
	}
	if stay == leaves {
		q.archive(j)
		return
	}
	cluster := q.clusters[id.Cluster]
	q.displace(cluster, cluster.jobs[id.Proc])
	q.place(cluster, j)
	if stay == staysForNow {
		q.lingering[id] = true
	}
	if q.effects.Saved == nil {
		q.effects.Saved = map[job.ID]Record{}
	}
	q.effects.Saved[id] = record
}

func (q *Queue) archive(j *Job) {
	cluster := q.clusters[j.Cluster.ID]
	q.displace(cluster, cluster.jobs[j.proc])
	delete(q.effects.Saved, j.ID())
	q.effects.Archived = append(q.effects.Archived, j)
	if cluster.counts.Total() > 0 {
		return
	}
	delete(q.clusters, cluster.ID)
	cluster.jobs = nil
	if len(q.order) > 2*len(q.clusters) {
		q.order = slices.DeleteFunc(q.order, func(m *members) bool { return m.jobs == nil })
	}
}

type stay int

const (
	leaves stay = iota
	staysForNow
	staysUntilEdited
)

// stays judges leave_in_queue for a job that has ended.
func (q *Queue) stays(now time.Time, j *Job) stay {
	switch {
	case !j.at(now).Bool("LeaveJobInQueue", false):
		return leaves
	case match.Follow(j, match.NamesOf("LeaveJobInQueue")).Volatile:
		return staysForNow
	}
	return staysUntilEdited
}

// Tick does whatever has come due.
func (q *Queue) Tick(now time.Time) {
	q.expireLeases(now)
	if now.Sub(q.judged) < q.site.PolicyInterval {
		return
	}
	q.judged = now
	for _, id := range sortedIDs(q.lingering) {
		if j := q.find(id); q.stays(now, j) == leaves {
			q.archive(j)
		}
	}
}

// NextTick returns when something comes due, or false if nothing will.
func (q *Queue) NextTick() (due time.Time, ok bool) {
	due, ok = q.nextExpiry()
	if judge := q.judged.Add(q.site.PolicyInterval); len(q.lingering) > 0 && (!ok || judge.Before(due)) {
		return judge, true
	}
	return due, ok
}

func sortedIDs[T any](byID map[job.ID]T) []job.ID {
	ids := make([]job.ID, 0, len(byID))
	for id := range byID {
		ids = append(ids, id)
	}
	slices.SortFunc(ids, job.ID.Compare)
	return ids
}
