package engine

import (
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// A finalStage is how far the FINAL node has come.
type finalStage uint8

const (
	finalAhead finalStage = iota
	finalDue              // nothing of it has been ordered yet
	finalUnderWay
	finalCancelled // the DAG was removed while it was under way
)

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

// Halt keeps PRE scripts and submits from starting, or lets them again.
func (e *Engine) Halt(halted bool) { e.halted = halted && e.final == finalAhead }

// Remove ends the DAG because its job is being removed.
func (e *Engine) Remove() {
	if e.status == StatusRemoved {
		return
	}
	e.status, e.exit = StatusRemoved, 2
	if e.final == finalUnderWay {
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
	e.note(id, Note{What: Aborted, Outcome: Outcome{Status: exit}})
	if !e.replaying {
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
