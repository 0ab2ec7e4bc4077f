package queue

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A grid job needs no match. When its resource has room it gets a run with a key of its own, and its owner's gridmanager
// hears of that after the commit. The job stays idle until the resource starts it. A run that is no longer wanted is
// Vacating, whatever its job's state. No lease applies: the run lasts until the gridmanager says that it is cleared.

// gridWorker stands for the gridmanager in a stored [Run].
const gridWorker = ".grid"

// mostResources is how many one user may have runs at. Each takes a connection, and an ad at the manager.
const mostResources = 64

// These attributes hold what a run on the grid must remember, so only the schedd sets them.
const (
	runKey      = "GridRunKey"
	runResource = "GridRunResource"
	runID       = "GridRunId"
	runOutcome  = "GridRunOutcome"
)

// gridding is the queue's part in the grid universe.
type gridding struct {
	kinds           // of the jobs that wait for room
	worker  *worker // of all the runs; it is never connected
	outlets map[outletID]*outlet
	byRun   map[*run]*outlet
}

type outletID struct {
	owner    string
	resource grid.Resource
}

// An outlet is one user's runs at one resource.
type outlet struct {
	outletID
	runs, started int
	trouble       string
	downSince     time.Time
}

func newGridding() gridding {
	g := gridding{
		kinds: newKinds(match.NamesOf("GridResource")), worker: &worker{name: gridWorker, runs: map[job.ID]*run{}},
		outlets: map[outletID]*outlet{}, byRun: map[*run]*outlet{},
	}
	g.unaccounted = true
	return g
}

func (r *run) onGrid() bool { return r != nil && r.Worker == gridWorker }

// awaitsResource reports whether a run is wanted, although its job is idle.
func (r *run) awaitsResource() bool { return r.onGrid() && !r.Started && !r.Vacating }

func (s Site) gridLimit(resource grid.Resource) int {
	if s.GridLimit == nil {
		return grid.UsualLimit
	}
	return s.GridLimit(resource)
}

func outletFor(j *Job) outletID {
	resource, _ := grid.Parse(job.Of(j).Text("GridResource")) // a bad one holds the job when its turn comes
	return outletID{j.Cluster.Owner, resource}
}

// startGrid gives runs to the jobs whose resources have room.
func (q *Queue) startGrid(now time.Time) {
	g := &q.grid
	if !g.urgent {
		return
	}
	hasRoom := func(k *kind) bool {
		id := outletFor(k.first())
		return id.resource == "" || cmp.Or(g.outlets[id], &outlet{}).runs < q.site.gridLimit(id.resource)
	}
	for _, user := range slices.SortedFunc(maps.Keys(g.byParty), party.compare) {
		for k := g.byParty[user].foremost(hasRoom); k != nil; k = g.byParty[user].foremost(hasRoom) {
			if q.Pending() > commandJobs {
				return // it is still urgent
			}
			q.sendToGrid(now, k.first())
		}
	}
	g.urgent = false
	clear(g.changed)
}

func (g *gridding) admits(id outletID) bool {
	if g.outlets[id] != nil {
		return true
	}
	open := 0
	for other := range g.outlets {
		if other.owner == id.owner {
			open++
		}
	}
	return open < mostResources
}

func (q *Queue) sendToGrid(now time.Time, idle *Job) {
	resource, lack := grid.Vet(idle.at(now))
	if lack == nil && !q.grid.admits(outletID{idle.Cluster.Owner, resource}) {
		lack = &grid.Lack{Command: "grid_resource", Why: fmt.Sprintf("a user may have jobs at %d resources at once; release this one when those at another have ended", mostResources)}
	}
	if lack != nil {
		q.hold(now, idle, Action{code: job.HoldUnspecified, reason: lack.Error()})
		return
	}
	change, unique := idle.edit(now), fnv.New64a()
	fmt.Fprintln(unique, idle.globalID(), now.UnixNano(), change.was.Int("NumGridRuns"))
	change.count("NumGridRuns", 1)
	change.Text(runKey, "kuntur_"+idle.ID().String()+"_"+strconv.FormatUint(unique.Sum64(), 36))
	change.Text(runResource, string(resource))
	change.Text(grid.RunWorkDir, q.site.GridWorkDir)
	j := change.finish()
	r := q.restoreGridRun(j, Run{Worker: gridWorker})
	q.save(now, j)
	q.tellGrid(r, j, true).Fresh = true
}

func (q *Queue) restoreGridRun(j *Job, stored Run) *run {
	g, id := &q.grid, outletID{j.Cluster.Owner, grid.Resource(job.Of(j).Text(runResource))}
	r := &run{Run: stored, attempt: attempt{job: j.ID()}, worker: g.worker}
	if g.outlets[id] == nil {
		g.outlets[id] = &outlet{outletID: id}
	}
	q.runs[j.ID()], g.worker.runs[j.ID()], g.byRun[r] = r, r, g.outlets[id]
	g.outlets[id].runs++
	if r.Started {
		g.outlets[id].started++
	}
	return r
}

func (q *Queue) gridState(r *run, j *Job, withAd bool) *wire.GridRun {
	has := job.Of(j)
	state := &wire.GridRun{
		Job: j.ID().Key(), Key: has.Text(runKey), Resource: has.Text(runResource), Id: has.Text(runID),
		Stop: r.Vacating, Concluded: has.Text(runOutcome) != "",
	}
	if withAd {
		state.Ad = string(j.Cluster.Packed().With(j.Differences().Changes()).With(grid.NoteCeilings(q.site.Ceilings, has)))
	}
	return state
}

// tellGrid adds a run's state to its owner's news, and returns it.
func (q *Queue) tellGrid(r *run, j *Job, withAd bool) *wire.GridRun {
	if q.effects.Grid == nil {
		q.effects.Grid = map[string][]*wire.GridRun{}
	}
	state := q.gridState(r, j, withAd)
	q.effects.Grid[j.Cluster.Owner] = append(q.effects.Grid[j.Cluster.Owner], state)
	return state
}

// savingGrid passes on what a user or a policy has done to a job that has a run on the grid.
func (q *Queue) savingGrid(r *run, j *Job) {
	r.Vacating = r.Vacating || j.Status == job.Held || j.Status == job.Removed
	if r.Edited || r.Vacating {
		q.tellGrid(r, j, r.Edited)
		r.Edited = false
	}
}

// GridOwners returns the users who have runs on the grid.
func (q *Queue) GridOwners() (owners []string) {
	for id := range q.grid.outlets {
		owners = append(owners, id.owner)
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

// GridRuns returns all that a new gridmanager of a user's must know.
func (q *Queue) GridRuns(owner string) (states []*wire.GridRun) {
	for _, id := range sortedIDs(q.grid.worker.runs) {
		if j := q.find(id); j.Cluster.Owner == owner {
			states = append(states, q.gridState(q.runs[id], j, true))
		}
	}
	return states
}

// leaveGrid begins the end of a run on the grid, and reports whether that is all, because its job never ran.
func (q *Queue) leaveGrid(now time.Time, r *run, end *wire.Finished) (done bool) {
	g, j := &q.grid, q.find(r.attempt.job)
	q.tellGrid(r, j, false).Gone = true
	l := g.byRun[r]
	l.runs--
	if r.Started {
		l.started--
	}
	delete(g.byRun, r)
	if l.runs == 0 {
		delete(g.outlets, l.outletID)
	}
	g.urgent = true

	change := j.edit(now)
	for _, name := range []string{runKey, runResource, runID, runOutcome, grid.RunWorkDir, "GridWaitReason", "GridResourceUnavailableTime", "GridResourceUnavailableReason"} {
		change.Delete(name)
	}
	if r.Started {
		change.Text("LastRemoteHost", cmp.Or(change.was.Text("GridRemoteHost"), string(l.resource)))
	}
	change.Delete("GridRemoteHost")
	if end.Exit == nil || end.Stopped || r.Vacating {
		change.Delete("GridJobStatus")
		change.retire("GridJobId")
	}
	j = change.finish()
	if r.Started {
		r.ByPolicy = r.ByPolicy || end.Failure != nil && j.Status.Active() // the hold says it all
		cluster := q.clusters[j.Cluster.ID]
		q.displace(cluster, cluster.jobs[j.proc])
		q.place(cluster, j)
		return false
	}
	delete(q.runs, j.ID())
	delete(g.worker.runs, j.ID())
	switch {
	case !r.Vacating && end.Failure != nil:
		q.hold(now, j, Action{code: job.HoldCode(end.Failure.Code), subcode: int64(end.Failure.Subcode), reason: end.Failure.Reason})
		return true
	case r.Vacating && !r.Logged:
		q.announce(now, j)
	}
	q.save(now, j)
	return true
}

// ended returns when a run ended. A resource tells of that late.
func (r *run) ended(now time.Time, end *wire.Finished) time.Time {
	if at := end.Exit.GetUnixTime(); r.onGrid() && at > 0 && at < now.Unix() {
		return time.Unix(at, 0)
	}
	return now
}

func (q *Queue) nextGridStart() time.Time {
	if q.grid.urgent {
		return time.Unix(0, 1)
	}
	return time.Time{}
}
