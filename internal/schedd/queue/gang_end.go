package queue

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// lost reports whether a node was ended by its machine, or with it, and not by the queue's order.
func (n *node) lost() bool {
	end := n.state.End
	return end != nil && end.Failure == nil && (end.Interruption != "" || end.VacateCode != 0)
}

// succeeded reports whether a run has done its work, whatever becomes of the nodes that are left. Any other exit of
// node 0 may be how it took the loss of another, of which the queue has yet to hear.
func (q *Queue) succeeded(r *run) bool {
	first := r.gang.nodes[0].state.End
	return exited(first) && first.Exit.Code == 0 && !r.Vacating && !job.Of(q.find(r.attempt.job)).WaitsForAllNodes()
}

// endNode records a node's end. One that did not exit by itself takes the others along.
func (q *Queue) endNode(now time.Time, n *node, end *wire.Finished) {
	r, g, firstLoss := n.of, n.of.gang, !n.of.gang.has((*node).lost)
	dismissed := q.cueFor(r) == wire.Cue_DISMISSED
	n.state.End = &wire.Finished{
		Exit: end.Exit, Failure: end.Failure, Stopped: end.Stopped, Interruption: end.Interruption, VacateCode: end.VacateCode, LeftBehind: end.LeftBehind,
	}
	q.begun(now, r)
	q.noteOutputs(now, n, end.Outputs)
	q.nodeStalled(now, n, "")
	n.state.Usage, q.gangs.changed[r.attempt.job] = cmp.Or(end.Usage, n.state.Usage), r
	q.forgetNode(n)

	switch lead := q.find(r.attempt.job); {
	case exited(end) && dismissed: // the log is silent on those, as HTCondor's is
	case exited(end):
		q.logNode(now, n, nodeTerminated(now, n, q.adOf(n), end))
		if n.number() == 0 {
			q.cue(r, g.live()...)
		}
	case end.Failure == nil && q.succeeded(r):
		q.warn(now, n, fmt.Sprintf("Node %d was lost after node 0 had finished, and its outputs with it: %s", n.number(), end.Interruption))
	case !r.Vacating || n.lost() && firstLoss:
		code := cmp.Or(job.HoldCode(end.VacateCode), job.HoldCode(end.Failure.GetCode()), job.VacateUnspecified)
		why := cmp.Or(end.Failure.GetReason(), end.Interruption, "it was stopped")
		q.vacate(now, lead, Action{code: code, reason: fmt.Sprintf("Node %d on %s: %s", n.number(), n.host(), why)})
	}
	if !n.ready {
		q.nodeReady(n)
	}
	if !g.has(func(n *node) bool { return n.state.End == nil }) {
		q.endRun(now, r, g.outcome(r.Vacating))
	}
}

// outcome is the end of a run whose nodes are all gone. A loss outweighs a failure, which it may have caused.
func (g *gang) outcome(cutShort bool) *wire.Finished {
	end := &wire.Finished{Usage: g.usage(), Stopped: cutShort}
	if !cutShort {
		end.Exit = g.nodes[0].state.End.Exit
	}
	lost := cutShort && g.has((*node).lost)
	for _, n := range g.nodes {
		end.LeftBehind = append(end.LeftBehind, n.state.End.LeftBehind...)
		if failure := n.state.End.Failure; failure != nil && end.Failure == nil && !lost {
			end.Failure = &wire.Failure{Code: failure.Code, Subcode: failure.Subcode, Reason: fmt.Sprintf("Node %d: %s", n.number(), failure.Reason)}
		}
	}
	slices.Sort(end.LeftBehind)
	end.LeftBehind = slices.Compact(end.LeftBehind)
	end.LeftBehind = end.LeftBehind[:min(len(end.LeftBehind), 64)]
	return end
}

func nodeTerminated(now time.Time, n *node, ad *Job, end *wire.Finished) eventlog.NodeTerminated {
	event := terminated(ad.at(now), ad.at(now), end)
	event.TotalUsage, event.TotalBytesSent, event.TotalBytesReceived = event.RunUsage, event.RunBytesSent, event.RunBytesReceived
	event.Ended, event.Resources = time.Time{}, nil
	return eventlog.NodeTerminated{Node: n.number(), Terminated: event}
}

func (q *Queue) warn(now time.Time, n *node, message string) {
	if !n.of.Logged {
		q.log(now, q.find(n.attempt.job), eventlog.RemoteError{Daemon: "starter", Host: n.host(), Message: message, Warning: true})
	}
}

// noteOutputs tells of a file that one node has sent back over another's.
func (q *Queue) noteOutputs(now time.Time, n *node, outputs []string) {
	for _, name := range outputs {
		other := n.of.gang.outputs[name]
		if other == nil {
			n.of.gang.outputs[name] = n
		}
		if lead := q.find(n.attempt.job); other != nil && other != n {
			message := fmt.Sprintf("Nodes %d and %d both sent back %s, and only one's is kept; put $(Node) in its name, or in transfer_output_remaps",
				other.number(), n.number(), name)
			q.warn(now, n, message)
			change := lead.edit(now)
			change.Text("OutputClash", message)
			q.save(now, change.done())
			return
		}
	}
}

// dropNodes kills the nodes of a run that the queue is about to forget.
func (q *Queue) dropNodes(r *run) {
	for _, n := range r.gang.live() {
		q.orderKill(n.worker, n.attempt)
		q.forgetNode(n)
	}
}

func (q *Queue) forgetNode(n *node) {
	delete(n.worker.nodes, n.attempt)
	q.shares.stale[n.worker.name] = true
}

// loseNodes is for a startd whose connection has ended. The log has one event however many nodes are out of reach.
func (q *Queue) loseNodes(now time.Time, w *worker, why string) {
	q.unseat(w)
	for _, n := range w.sortedNodes() {
		q.nodeStalled(now, n, "") // it is said again, if it still holds
		q.disconnected(now, n.of, n.own(), why)
	}
}

func (n *node) away() bool { return n.state.End == nil && n.worker.machine == nil }

// reconcileNodes compares the nodes on record with those that a startd says it has, and repeats the orders that still hold.
func (q *Queue) reconcileNodes(now time.Time, w *worker) {
	q.unseat(w)
	for _, n := range w.sortedNodes() {
		if _, alive := w.busy[n.attempt]; !alive {
			q.abandonNode(now, n, q.whyGone(w))
		}
	}
	for _, n := range w.sortedNodes() {
		r, lead := n.of, q.find(n.attempt.job)
		if r.Disconnected && !r.gang.has((*node).away) {
			q.reconnected(now, r, n.own())
		}
		if r.Edited {
			q.sendAd(&n.run, q.adOf(n))
		}
		n.Abruptly = r.Abruptly
		if !lead.Status.Active() || r.Vacating {
			q.orderStop(&n.run, lead)
		} else if mayBeFrozen(lead) {
			q.orderFreeze(&n.run, suspendedByUser(n.of, lead))
		}
	}
}

func (q *Queue) abandonNode(now time.Time, n *node, why string) {
	if r := n.of; r.Disconnected {
		r.Disconnected = false
		if !r.Logged && !q.succeeded(r) {
			q.log(now, q.find(n.attempt.job), eventlog.ReconnectFailed{Reason: why, StartdName: n.host()})
		}
	}
	q.endNode(now, n, &wire.Finished{Interruption: why, VacateCode: int32(job.VacateLost)})
}

// expireNodes gives up a lost worker's nodes whose leases have ended, and returns when the next one does.
func (q *Queue) expireNodes(now time.Time, w *worker) (next time.Time) {
	for _, n := range w.sortedNodes() {
		lease := job.Lease(q.find(n.attempt.job))
		if ends := w.lost.Add(lease); now.Before(ends) {
			next = sooner(next, ends)
		} else {
			q.abandonNode(now, n, leaseEnded(lease))
		}
	}
	return next
}
