package engine

import (
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// An Update is the state of a job. Hearing one twice does no harm.
type Update struct {
	ID       job.ID // with [job.AllProcs], the cluster has left the queue
	Status   job.Status
	Event    eventlog.Type // that led to it, or [NoEvent]
	BySignal bool
	Code     int
	Holds    int
	Reason   string // of a hold or a removal
	// Provisioned is set once the job has said that its resources are ready.
	Provisioned bool
}

// NoEvent marks an update that is a look at a job, and not a change.
const NoEvent eventlog.Type = -1

// An attempt is one try of a node.
type attempt struct {
	pre      int // the status of its PRE script, or -1
	refusals int // of its submit
	expected int // jobs, while its submit is under way
	floor    int // its cluster will have a higher id than this

	cluster       int
	procs         []proc
	ended, failed int
	idle, held    int
	firstFailure  Update
	removing      bool
	result        Failure
}

type proc struct {
	status job.Status
	holds  int32
	code   int32 // once it has ended: as in $RETURN
}

// open reports whether it has jobs in the queue.
func (a *attempt) open() bool { return a.ended < len(a.procs) }

func (a *attempt) lastJob() job.ID { return job.ID{Cluster: a.cluster, Proc: max(len(a.procs)-1, 0)} }

func (e *Engine) wantSubmit(id dag.ID) {
	e.set(id, Ready)
	outcome, known := e.recall(id, Jobs)
	switch {
	case known && outcome.Cause != "":
		e.submitFailed(id, outcome)
	case known:
		e.enter(id)
		e.adopt(id, outcome.Cluster, outcome.Jobs)
	case !e.mayStart(id):
	case e.DAG.Nodes[id].Noop && !e.halted:
		e.skipJobs(id)
	default:
		e.queueSubmit(id, e.DepthFirst || e.RetryFirst && e.nodes[id].try > 0)
	}
}

func (e *Engine) skipJobs(id dag.ID) {
	e.note(id, Note{What: JobsEnded})
	e.afterJobs(id, Failure{})
}

// Sized takes the number of jobs that a submit will make. The next submit waits for that, so that clusters are
// numbered in order and the limit on idle jobs is exact.
func (e *Engine) Sized(id dag.ID, jobs int) {
	a := e.nodes[id].attempt
	e.expected, a.expected = e.expected+jobs-a.expected, jobs
	if e.sizing == id {
		e.sizing = none
	}
}

func (e *Engine) answered(now time.Time, id dag.ID) {
	e.now = now
	e.Sized(id, 0)
	e.submitting--
}

// Submitted takes the cluster of a node.
func (e *Engine) Submitted(now time.Time, id dag.ID, cluster, jobs int) {
	e.answered(now, id)
	if !e.mayStart(id) && jobs > 0 {
		e.out.Remove = append(e.out.Remove, Removal{[]job.ID{{Cluster: cluster, Proc: job.AllProcs}}, "DAG is ending"})
	}
	e.adopt(id, cluster, jobs)
}

func (e *Engine) adopt(id dag.ID, cluster, jobs int) {
	a := e.nodes[id].attempt
	a.cluster, a.procs, a.idle = cluster, make([]proc, jobs), jobs
	for i := range a.procs {
		a.procs[i].status = job.Idle
	}
	e.byCluster[cluster], e.highest = id, max(e.highest, cluster)
	e.counts.Submitted += jobs
	e.counts.Idle += jobs
	e.note(id, Note{What: Submitted, Outcome: Outcome{Cluster: cluster, Jobs: jobs}})
	if jobs == 0 {
		e.jobsEnded(id)
	}
	early := e.early[cluster]
	delete(e.early, cluster)
	for _, update := range early {
		e.Job(update)
	}
}

// firstSubmitPause is the wait after a submit has failed once. It doubles, to ride out a file that a network file system shows late.
const firstSubmitPause = 50 * time.Millisecond

// SubmitFailed takes why a node has no cluster.
func (e *Engine) SubmitFailed(now time.Time, id dag.ID, cause string) {
	e.answered(now, id)
	e.leave(id)
	a := e.nodes[id].attempt
	if a.refusals++; a.refusals < e.SubmitAttempts {
		e.set(id, Ready)
		e.note(id, Note{What: SubmitRefused, Outcome: Outcome{Cause: cause, Status: a.refusals}})
		e.sleep(Script{Node: id, When: submitAgain}, firstSubmitPause<<min(a.refusals-1, 16))
		return
	}
	e.submitFailed(id, Outcome{Cause: cause})
}

func (e *Engine) submitFailed(id dag.ID, outcome Outcome) {
	e.note(id, Note{What: SubmitFailed, Outcome: outcome})
	e.afterJobs(id, Failure{Part: Jobs, Status: ReturnSubmitFailed, Cause: "Job submit failed: " + outcome.Cause})
}

// Job takes the state of a job.
func (e *Engine) Job(update Update) {
	id, known := e.byCluster[update.ID.Cluster]
	switch {
	case !known:
		e.early[update.ID.Cluster] = append(e.early[update.ID.Cluster], update)
	case id == none:
	case update.ID.Proc == job.AllProcs:
		// Jobs that were to materialize late have no end of their own.
		for proc := range e.nodes[id].procs {
			e.Job(Update{ID: job.ID{Cluster: update.ID.Cluster, Proc: proc}, Status: job.Removed, Event: NoEvent})
		}
	case update.ID.Proc < len(e.nodes[id].procs) && !e.nodes[id].procs[update.ID.Proc].status.Ended():
		e.change(id, update)
	}
}

func (e *Engine) change(id dag.ID, update Update) {
	a, spec := e.nodes[id].attempt, &e.DAG.Nodes[id]
	p := &a.procs[update.ID.Proc]
	if update.Event != NoEvent || update.Status != p.status {
		e.note(id, Note{What: JobChanged, Job: update})
	}
	e.count(a, p.status, -1)
	e.count(a, update.Status, 1)
	p.status = update.Status
	if update.Holds > int(p.holds) && p.status == job.Held {
		p.holds = int32(update.Holds)
		e.held(id, update)
	}
	if update.Provisioned && spec.Kind == dag.Provisioner && !e.provisioned {
		e.open()
	}
	if !p.status.Ended() {
		return
	}
	a.ended++
	if p.code = int32(returnOf(update)); p.code == 0 {
		e.counts.Succeeded++
	} else if a.failed++; a.failed == 1 {
		a.firstFailure = update
	}
	failFast := !e.KeepFailedLists
	if t := spec.Tolerance; t != nil {
		failFast = t.FailFast || failFast && !t.Wait
	}
	if !a.open() {
		e.jobsEnded(id)
	} else if failFast && a.failed > e.tolerance(id) && !a.removing {
		a.removing = true
		e.out.Remove = append(e.out.Remove, Removal{[]job.ID{{Cluster: a.cluster, Proc: job.AllProcs}}, fmt.Sprintf("Job %v of node %s failed", a.firstFailure.ID, spec.Name)})
	}
}

func (e *Engine) count(a *attempt, status job.Status, more int) {
	switch {
	case status == job.Idle:
		a.idle, e.counts.Idle = a.idle+more, e.counts.Idle+more
	case status == job.Held:
		a.held, e.counts.Held = a.held+more, e.counts.Held+more
	case status.Active():
		e.counts.Running += more
	}
}

func (e *Engine) held(id dag.ID, update Update) {
	if e.MaxHolds > 0 && update.Holds >= e.MaxHolds {
		e.out.Remove = append(e.out.Remove, Removal{[]job.ID{update.ID}, fmt.Sprintf("it was held %d times (DAGMAN_MAX_JOB_HOLDS), last because: %.2000s", update.Holds, update.Reason)})
	}
	if _, ran := e.recall(id, holdPart(update)); !ran && e.DAG.Nodes[id].Scripts[dag.Hold] != nil {
		e.queueScript(Script{Node: id, When: dag.Hold, Step: e.Step(id, holdPart(update))})
	}
}

// holdPart names the step that is the HOLD script for one hold of one job.
func holdPart(update Update) string { return fmt.Sprintf("HOLD %d %d", update.ID.Proc, update.Holds) }

func returnOf(update Update) int {
	switch {
	case update.Status == job.Removed:
		return ReturnRemoved
	case update.BySignal:
		return -update.Code
	}
	return update.Code
}

func (e *Engine) tolerance(id dag.ID) int {
	t := e.DAG.Nodes[id].Tolerance
	switch {
	case t == nil:
		return e.Tolerance
	case t.Percent:
		return len(e.nodes[id].procs) * t.Failures / 100
	}
	return t.Failures
}

func (e *Engine) jobsEnded(id dag.ID) {
	a := e.nodes[id].attempt
	e.byCluster[a.cluster] = none
	e.leave(id)
	var result Failure
	if first := a.firstFailure; a.failed > e.tolerance(id) {
		result = Failure{Part: Jobs, Status: returnOf(first), Job: first, Cause: first.describeFailure()}
	}
	e.note(id, Note{What: JobsEnded, Job: Update{ID: a.lastJob()}, Outcome: Outcome{Status: result.Status}})
	e.afterJobs(id, result)
}

func (u Update) describeFailure() string {
	switch {
	case u.Status == job.Removed:
		return fmt.Sprintf("Job proc (%v.0) was removed: %s", u.ID, u.Reason)
	case u.BySignal:
		return fmt.Sprintf("Job proc (%v.0) failed with signal %d", u.ID, u.Code)
	}
	return fmt.Sprintf("Job proc (%v.0) failed with status %d", u.ID, u.Code)
}

// afterProvisioner is for one that has ended without saying that its resources are ready.
func (e *Engine) afterProvisioner(id dag.ID) {
	n := &e.nodes[id]
	if e.DAG.Nodes[id].Noop {
		e.open()
		return
	}
	if n.state == Done {
		n.failure = &Failure{Part: Jobs, Status: 1, Cause: "The provisioner ended before it set ProvisionerState to 2"}
		e.set(id, Failed)
		e.note(id, Note{What: NodeFailed})
	}
	e.abort(id, StatusError, 1)
}

// Since returns a cluster id below which nothing more needs to be heard.
func (e *Engine) Since() int {
	since := e.highest + 1
	for id := range e.nodes {
		if a := e.nodes[id].attempt; a != nil && e.nodes[id].state == Queued {
			since = min(since, max(a.cluster, a.floor))
		}
	}
	for _, outcome := range e.past {
		if outcome.Cluster != 0 {
			since = min(since, outcome.Cluster)
		}
	}
	return since
}

// EventName returns HTCondor's name for the event behind an update, without its ULOG_, or "" if workflows take no note of it.
func (u Update) EventName() string {
	switch {
	case u.Status == job.Completed:
		return "JOB_TERMINATED"
	case u.Status == job.Removed:
		return "JOB_ABORTED"
	case u.Status == job.Held:
		return "JOB_HELD"
	case u.Event == eventlog.TypeExecute || u.Event == NoEvent && u.Status == job.Running:
		return "EXECUTE"
	}
	return map[eventlog.Type]string{
		eventlog.TypeEvicted: "JOB_EVICTED", eventlog.TypeReleased: "JOB_RELEASED", eventlog.TypeSuspended: "JOB_SUSPENDED",
		eventlog.TypeUnsuspended: "JOB_UNSUSPENDED", eventlog.TypeReconnectFailed: "JOB_RECONNECT_FAILED",
	}[u.Event]
}
