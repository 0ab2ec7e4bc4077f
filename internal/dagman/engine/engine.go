// Package engine decides what a workflow does next. It touches no disk, clock or network.
//
// Its methods take what has happened, and [Engine.Advance] returns what to do and what to tell.
//
//	engine.go    the DAG as a whole: how it starts, stops and ends
//	node.go      one node's way through its scripts and retries
//	jobs.go      its submit, and the fates of its jobs
//	throttle.go  who waits for what, and in which order
//	past.go      what an earlier process did
//	macros.go    what scripts are told
//
// Recovery is a replay. The engine starts from the beginning with a [Past], and takes from it each step that
// has an outcome there, so nothing that has finished is ordered again.
package engine

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// Limits are the throttles that may change while a DAG runs. 0 is no limit.
type Limits struct {
	Jobs, Idle int
	Scripts    [3]int // by [dag.When]
}

// Settings come from the configuration and the command line.
type Settings struct {
	Limits
	Self            int // the cluster of the job that runs the DAG
	AlwaysRunPost   bool
	DepthFirst      bool
	RetryFirst      bool
	SubmitAttempts  int
	SubmitDelay     time.Duration
	MaxHolds        int // of one job, before it is removed
	Tolerance       int
	KeepFailedLists bool // a node's other jobs run on after it has failed
}

// Status is the value of DAG_Status.
type Status int

// The numbers are HTCondor's.
const (
	StatusOK Status = iota
	StatusError
	StatusNodeFailed
	StatusAborted
	StatusRemoved
	_
	StatusHalted
)

// An Engine is not safe for concurrent use.
type Engine struct {
	DAG *dag.DAG
	Settings

	past   Past
	nodes  []node
	lacks  []int32  // for each link, the parents that have yet to finish; negative once one never will
	agenda []dag.ID // nodes to begin a try of
	counts Counts
	now    time.Time
	out    Effects

	throttles
	byCluster map[int]dag.ID   // the submitted nodes; the clusters of earlier tries map to -1
	early     map[int][]Update // of clusters whose submit has not been answered

	status      Status
	exit        int    // after an abort
	abortedBy   string // the node
	stopping    bool   // nothing more starts but the FINAL node
	halted      bool
	provisioned bool
	final       finalStage
	replaying   bool
}

// A finalStage is how far the FINAL node has come.
type finalStage uint8

const (
	finalAhead finalStage = iota
	finalDue              // nothing of it has been ordered yet
	finalUnderWay
	finalCancelled // the DAG was removed while it was under way
)

// Counts sums up a DAG. Service nodes are left out of Nodes.
type Counts struct {
	Nodes                [Futile + 1]int // by [State]
	Total                int
	Idle, Running, Held  int // jobs
	Submitted, Succeeded int // jobs, so far
	HoldScripts          int
}

// Effects is what has been decided since the last [Engine.Advance]. The notes come first.
type Effects struct {
	Notes   []Note
	Submit  []dag.ID // each to be answered by [Engine.Sized] and [Engine.Submitted], or by [Engine.SubmitFailed]
	Scripts []Script // each by [Engine.ScriptEnded]
	Remove  []Removal
	// Interrupt says to kill the scripts that run. They must still be answered.
	Interrupt bool
}

// A Removal takes jobs out of the queue.
type Removal struct {
	IDs    []job.ID
	Reason string
}

// A Note tells of one thing that happened to a node.
type Note struct {
	What     What
	Node     dag.ID
	Try      int
	When     dag.When // of a script
	Job      Update
	Outcome  Outcome
	Replayed bool // an earlier process has told of it
}

// What is the kind of a [Note].
type What uint8

// The kinds.
const (
	NodeBegins What = iota // its first try
	ScriptStarted
	ScriptEnded
	ScriptDeferred
	Submitting
	Submitted
	SubmitRefused // and will be tried again
	SubmitFailed
	JobChanged
	JobsEnded
	Retrying
	NodeDone
	NodeFailed
	Aborted
)

// New returns an engine that has begun whatever may begin. Early is all that is known of the jobs of the past.
func New(now time.Time, d *dag.DAG, settings Settings, past Past, early []Update) *Engine {
	e := &Engine{
		DAG: d, Settings: settings, past: past, now: now, nodes: make([]node, len(d.Nodes)), lacks: make([]int32, len(d.Links)),
		byCluster: map[int]dag.ID{}, early: map[int][]Update{}, throttles: newThrottles(d), replaying: len(past) > 0,
	}
	if e.replaying {
		past.infer(d)
	}
	for _, update := range early {
		e.early[update.ID.Cluster] = append(e.early[update.ID.Cluster], update)
	}
	for i, link := range d.Links {
		e.lacks[i] = int32(len(link.Parents))
	}
	for id := range dag.ID(len(d.Nodes)) {
		if e.nodes[id].waits = int32(len(d.Incoming(id))); d.Nodes[id].Kind != dag.Service {
			e.counts.Total++
			e.counts.Nodes[Waiting]++
		}
		if d.Nodes[id].Done {
			e.set(id, Done)
		}
	}
	if id, ok := d.Special(dag.Provisioner); ok {
		e.agenda = append(e.agenda, id)
	} else {
		e.open()
	}
	e.replay()
	return e
}

// replay stops the DAG only when it has met every job of the past, since it meets them in another order than they ran in.
func (e *Engine) replay() {
	final, ok := e.DAG.Special(dag.Final)
	finalRan := ok && e.past.began(&e.DAG.Nodes[final])
	e.beginAll()
	if e.abortedBy != "" {
		e.stopForAbort()
	} else if finalRan {
		e.halted = true // if any node could still start, a halt kept it from that
		e.stopForFinal()
	}
	if e.work(); finalRan && e.final == finalDue {
		e.final = finalUnderWay
	}
	e.replaying = false
}

func (e *Engine) beginAll() {
	for len(e.agenda) > 0 {
		id := e.agenda[0]
		e.agenda = e.agenda[1:]
		e.begin(id) // which may add to the agenda
	}
}

// open begins the services, and then the nodes that wait for nothing.
func (e *Engine) open() {
	e.provisioned = true
	for _, kind := range []dag.Kind{dag.Service, dag.Work} {
		for id := range dag.ID(len(e.nodes)) {
			if n := &e.nodes[id]; e.DAG.Nodes[id].Kind == kind && n.waits == 0 && n.state == Waiting {
				e.agenda = append(e.agenda, id)
			}
		}
	}
	for id := range dag.ID(len(e.nodes)) {
		if e.DAG.Nodes[id].Done {
			e.release(id, true)
		}
	}
}

// work is a loop and not a recursion, since a chain of nodes that finish at once may be of any length.
func (e *Engine) work() {
	for {
		e.beginAll()
		final, ok := e.DAG.Special(dag.Final)
		if !ok || e.final != finalAhead || e.status == StatusError || !e.stuck() {
			return
		}
		e.stopForFinal()
		e.final, e.halted, e.agenda = finalDue, false, append(e.agenda, final)
	}
}

// stuck reports whether no ordinary node can get any further.
func (e *Engine) stuck() bool {
	if e.stopping || e.halted {
		return e.busy == 0 && (e.stopping || e.waitingPost == 0)
	}
	c := &e.counts.Nodes
	active := c[Ready] + c[Prerun] + c[Queued] + c[Postrun]
	if id, ok := e.DAG.Special(dag.Provisioner); ok && e.provisioned && e.nodes[id].attempt != nil {
		active-- // it ends in its own time
	}
	return active == 0
}

func (e *Engine) settleStatus() {
	if c := &e.counts.Nodes; e.halted && e.status <= StatusNodeFailed && (c[Ready]+c[Prerun] > 0 || !e.provisioned) {
		e.status = StatusHalted
	}
}

// Advance starts what the throttles allow, and returns all that has been decided.
func (e *Engine) Advance(now time.Time) Effects {
	e.now = now
	e.wake()
	e.work()
	e.startSubmit() // first, since a NOOP node may lead to scripts
	e.startScripts()
	if e.final == finalDue {
		e.final = finalUnderWay
	}
	effects := e.out
	e.out = Effects{}
	return effects
}

// Halt keeps PRE scripts and submits from starting, or lets them again.
func (e *Engine) Halt(halted bool) { e.halted = halted && e.final == finalAhead }

// Remove ends the DAG because its job is being removed.
func (e *Engine) Remove() {
	if e.status == StatusRemoved {
		return
	}
	if e.status, e.exit = StatusRemoved, 2; e.final == finalUnderWay {
		e.final = finalCancelled
	}
	if !e.stopping || e.final == finalCancelled {
		e.interrupt("DAG is being removed")
	}
}

func (e *Engine) abort(id dag.ID, status Status, exit int) {
	if e.stopping || e.abortedBy != "" {
		return
	}
	e.status, e.exit, e.abortedBy = status, exit, e.DAG.Nodes[id].Name
	if e.note(id, Note{What: Aborted, Outcome: Outcome{Status: exit}}); !e.replaying {
		e.stopForAbort()
	}
}

func (e *Engine) stopForAbort() { e.interrupt("DAG was aborted by node " + e.abortedBy) }

func (e *Engine) stopForFinal() {
	e.settleStatus()
	e.stopping = true
}

// interrupt lets nothing more start, and ends what is under way.
func (e *Engine) interrupt(reason string) {
	e.stopping, e.out.Interrupt = true, true
	e.removeWhere(reason, func(n *dag.Node) bool { return n.Kind == dag.Work || n.Kind == dag.Final })
}

func (e *Engine) removeWhere(reason string, doomed func(*dag.Node) bool) {
	removal := Removal{Reason: reason}
	for id := range dag.ID(len(e.nodes)) {
		if a := e.nodes[id].attempt; a != nil && a.open() && doomed(&e.DAG.Nodes[id]) {
			removal.IDs = append(removal.IDs, job.ID{Cluster: a.cluster, Proc: job.AllProcs})
		}
	}
	if removal.IDs != nil {
		e.out.Remove = append(e.out.Remove, removal)
	}
}

// An End is how a DAG ended.
type End struct {
	Exit   int
	Rescue bool      // a rescue file is to be written
	Remove []Removal // what is still in the queue
}

// Ended reports whether the DAG is over. It follows [Engine.Advance].
func (e *Engine) Ended() (end End, over bool) {
	final, hasFinal := e.DAG.Special(dag.Final)
	switch {
	case e.submitting > 0 || e.counts.HoldScripts > 0:
		return end, false
	case hasFinal && e.status != StatusError && e.final != finalCancelled:
		if state := e.nodes[final].state; state != Done && state != Failed {
			return end, false
		} else if state == Failed {
			end.Exit = 1
		}
	// With no FINAL node, nothing needs the removed jobs to be gone.
	case e.stopping:
		if e.scripts != [3]int{} {
			return end, false
		}
		end.Exit = e.exit
	case !e.stuck():
		return end, false
	default:
		if e.settleStatus(); e.status != StatusOK {
			end.Exit = 1
		}
	}
	e.removeWhere("DAG has ended", func(n *dag.Node) bool {
		return n.Kind == dag.Service || n.Kind == dag.Provisioner && e.status == StatusRemoved
	})
	end.Rescue, end.Remove = end.Exit != 0 || e.status == StatusRemoved, e.out.Remove
	return end, true
}

// Status returns the value of DAG_Status.
func (e *Engine) Status() Status {
	if e.halted && e.status == StatusOK {
		return StatusHalted
	}
	return e.status
}

// Counts returns the sums.
func (e *Engine) Counts() Counts { return e.counts }

func (e *Engine) note(id dag.ID, note Note) {
	note.Node, note.Try, note.Replayed = id, int(e.nodes[id].try), e.replaying
	e.out.Notes = append(e.out.Notes, note)
}
