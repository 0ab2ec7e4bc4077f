// Package engine decides what a workflow does next. It touches no disk, clock or network.
//
// Its methods take what has happened, and [Engine.Advance] returns what to do and what to tell.
//
//	engine.go    the DAG as a whole, and how it starts
//	ending.go    how it is halted, aborted or removed, and when it is over
//	effects.go   what the engine orders and tells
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

// Counts sums up a DAG. Service nodes are left out of Nodes.
type Counts struct {
	Nodes                [Futile + 1]int // by [State]
	Total                int
	Idle, Running, Held  int // jobs
	Submitted, Succeeded int // jobs, so far
	HoldScripts          int
}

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
		e.nodes[id].waits = int32(len(d.Incoming(id)))
		if d.Nodes[id].Kind != dag.Service {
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

// Status returns the value of DAG_Status.
func (e *Engine) Status() Status {
	if e.halted && e.status == StatusOK {
		return StatusHalted
	}
	return e.status
}

// Counts returns the sums.
func (e *Engine) Counts() Counts { return e.counts }
