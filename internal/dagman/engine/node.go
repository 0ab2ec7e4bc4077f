package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// A State is where a node stands. The numbers are those of a node status file.
type State uint8

// The states.
const (
	Waiting State = iota // for its parents
	Ready                // for its submit
	Prerun
	Queued
	Postrun
	Done
	Failed
	Futile
)

// What $RETURN says of a node whose jobs gave no status.
const (
	ReturnSubmitFailed = -1001
	ReturnRemoved      = -1002
	ReturnPreFailed    = -1004
	returnUnknown      = -1005 // of a step whose failure is only inferred
)

type node struct {
	*attempt // nil between tries
	failure  *Failure
	waits    int32 // for so many links
	try      int32
	state    State
}

// A Failure is why a node's try failed.
type Failure struct {
	Part   string // of the step that decided
	Status int
	Cause  string
	// Job is the first of its jobs that failed, if one did.
	Job Update
}

// A NodeView is a node as people are shown it.
type NodeView struct {
	State              State
	Try                int
	Cluster            int // 0 unless it is submitted
	Queued, Held, Idle int // jobs
	Failure            *Failure
}

// Node describes a node.
func (e *Engine) Node(id dag.ID) NodeView {
	n := &e.nodes[id]
	view := NodeView{State: n.state, Try: int(n.try), Failure: n.failure}
	if a := n.attempt; a != nil && n.state == Queued {
		view.Cluster, view.Queued, view.Held, view.Idle = a.cluster, len(a.procs)-a.ended, a.held, a.idle
	}
	return view
}

func (e *Engine) set(id dag.ID, state State) {
	if n := &e.nodes[id]; e.DAG.Nodes[id].Kind != dag.Service {
		e.counts.Nodes[n.state]--
		e.counts.Nodes[state]++
	}
	e.nodes[id].state = state
}

// Step names a part of a node's present try.
func (e *Engine) Step(id dag.ID, part string) Step {
	return Step{e.DAG.Nodes[id].Name, int(e.nodes[id].try), part}
}

// recall returns the outcome that a step had in the past, once.
func (e *Engine) recall(id dag.ID, part string) (outcome Outcome, known bool) {
	if len(e.past) > 0 {
		step := e.Step(id, part)
		outcome, known = e.past[step]
		delete(e.past, step)
	}
	return outcome, known
}

func (e *Engine) begin(id dag.ID) {
	n := &e.nodes[id]
	n.attempt = new(attempt{pre: -1})
	if n.try == 0 && e.mayStart(id) {
		e.note(id, Note{What: NodeBegins})
	}
	if e.DAG.Nodes[id].Scripts[dag.Pre] != nil {
		e.set(id, Prerun)
		e.wantScript(id, dag.Pre)
	} else {
		e.wantSubmit(id)
	}
}

// mayStart reports whether anything new of a node is still wanted.
func (e *Engine) mayStart(id dag.ID) bool {
	return !e.stopping || e.DAG.Nodes[id].Kind == dag.Final && e.final != finalCancelled
}

func (e *Engine) wantScript(id dag.ID, when dag.When) {
	if outcome, known := e.recall(id, when.String()); known {
		e.afterScript(id, when, outcome)
	} else {
		e.queueScript(Script{Node: id, When: when, Step: e.Step(id, when.String())})
	}
}

// ScriptEnded takes the end of a script: its exit status, or minus its signal. Cause says why it could not be run, if so.
func (e *Engine) ScriptEnded(now time.Time, script Script, outcome Outcome) {
	e.now = now
	id, when := script.Node, script.When
	e.scripts[when]--
	if when == dag.Hold {
		e.counts.HoldScripts--
	} else {
		e.occupy(id, -1)
	}
	switch s := e.DAG.Nodes[id].Scripts[when]; {
	case !e.mayStart(id) && outcome.Status < 0: // it was interrupted
	case outcome.Defers(s):
		e.note(id, Note{What: ScriptDeferred, When: when, Outcome: outcome})
		e.sleep(script, max(time.Duration(s.DeferSeconds)*time.Second, shortestDeferral))
	default:
		e.afterScript(id, when, outcome)
	}
}

// Defers reports whether this is how a script asks to be run again later.
func (o Outcome) Defers(s *dag.Script) bool {
	return s.DeferSeconds >= 0 && o.Status == s.DeferStatus && o.Cause == ""
}

// shortestDeferral keeps DEFER with a time of 0 from spinning.
const shortestDeferral = 100 * time.Millisecond

func (e *Engine) afterScript(id dag.ID, when dag.When, outcome Outcome) {
	n, spec := &e.nodes[id], &e.DAG.Nodes[id]
	note := Note{What: ScriptEnded, When: when, Outcome: outcome}
	if n.attempt != nil {
		note.Job.ID = n.lastJob()
	}
	e.note(id, note)
	if when == dag.Hold {
		return
	}
	failure := Failure{Part: when.String(), Status: outcome.Status, Cause: scriptCause(when, outcome)}
	if when == dag.Post {
		failure.Job = n.result.Job
		e.conclude(id, failure)
		return
	}
	n.pre = outcome.Status
	switch {
	case outcome.Status == 0:
		e.wantSubmit(id)
	case spec.PreSkip != nil && *spec.PreSkip == outcome.Status:
		e.succeed(id)
	case e.AlwaysRunPost && spec.Scripts[dag.Post] != nil && (spec.Abort == nil || spec.Abort.Value != outcome.Status):
		e.afterJobs(id, Failure{Part: Jobs, Status: ReturnPreFailed})
	default:
		e.conclude(id, failure)
	}
}

func scriptCause(when dag.When, outcome Outcome) string {
	switch {
	case outcome.Cause != "":
		return fmt.Sprintf("%v Script could not be run: %s", when, outcome.Cause)
	case outcome.Status < 0:
		return fmt.Sprintf("%v Script died on signal %d", when, -outcome.Status)
	}
	return fmt.Sprintf("%v Script failed with status %d", when, outcome.Status)
}

// afterJobs takes the result of a node's jobs, which is a failure only if its status is not 0.
func (e *Engine) afterJobs(id dag.ID, result Failure) {
	e.nodes[id].result = result
	if e.DAG.Nodes[id].Scripts[dag.Post] == nil {
		e.conclude(id, result)
		return
	}
	e.set(id, Postrun)
	e.wantScript(id, dag.Post)
}

// conclude ends a try with the status of what ran last.
func (e *Engine) conclude(id dag.ID, result Failure) {
	n, spec := &e.nodes[id], &e.DAG.Nodes[id]
	aborts := spec.Abort != nil && spec.Abort.Value == result.Status
	switch {
	case result.Status == 0:
		e.succeed(id)
	case !aborts && e.mayStart(id) && n.try < spec.Retries && (spec.UnlessExit == nil || *spec.UnlessExit != result.Status):
		n.try, n.failure = n.try+1, &result
		e.note(id, Note{What: Retrying})
		e.agenda = append(e.agenda, id)
	default:
		n.attempt, n.failure = nil, &result
		e.set(id, Failed)
		e.note(id, Note{What: NodeFailed})
		e.release(id, false)
		if e.status == StatusOK && spec.Kind != dag.Service {
			e.status = StatusNodeFailed
		}
	}
	if aborts {
		e.abort(id, StatusAborted, spec.Abort.Return)
	}
	if spec.Kind == dag.Provisioner && n.attempt == nil && !e.provisioned {
		e.afterProvisioner(id)
	}
}

func (e *Engine) succeed(id dag.ID) {
	e.nodes[id].attempt, e.nodes[id].failure = nil, nil
	e.set(id, Done)
	e.note(id, Note{What: NodeDone})
	e.release(id, true)
}

// release tells a finished node's children.
func (e *Engine) release(id dag.ID, succeeded bool) {
	var broken []int32
	for _, link := range e.DAG.Outgoing(id) {
		if !succeeded && !e.DAG.Links[link].Weak {
			broken = append(broken, link)
		} else if e.lacks[link]--; e.lacks[link] == 0 {
			for _, child := range e.DAG.Links[link].Children {
				if e.nodes[child].waits--; e.nodes[child].waits == 0 && e.nodes[child].state == Waiting {
					e.agenda = append(e.agenda, child)
				}
			}
		}
	}
	for i := 0; i < len(broken); i++ {
		if e.lacks[broken[i]] < 0 {
			continue
		}
		e.lacks[broken[i]] = -1
		for _, child := range e.DAG.Links[broken[i]].Children {
			if e.nodes[child].state == Waiting {
				e.set(child, Futile)
				broken = append(broken, e.DAG.Outgoing(child)...)
			}
		}
	}
}

// Finished reports whether a rescue file should mark a node as done. One that has failed is, if all its children took that.
func (e *Engine) Finished(id dag.ID) bool {
	out := e.DAG.Outgoing(id)
	return e.DAG.Nodes[id].Kind == dag.Work && (e.nodes[id].state == Done ||
		e.Failed(id) && !e.stopping && len(out) > 0 && !slices.ContainsFunc(out, func(link int32) bool { return !e.DAG.Links[link].Weak }))
}

// Failed reports whether a node has.
func (e *Engine) Failed(id dag.ID) bool { return e.nodes[id].state == Failed }

// RetriesLeft returns how many of its retries a node has not used.
func (e *Engine) RetriesLeft(id dag.ID) int { return int(e.DAG.Nodes[id].Retries - e.nodes[id].try) }
