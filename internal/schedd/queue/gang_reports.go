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

// subject returns the run that a report is about, or nil.
func subject(report *wire.Report) *wire.RunId {
	return cmp.Or(report.GetReady(), report.GetStarted().GetRun(), report.GetMeasured().GetRun(), report.GetStalled().GetRun(), report.GetFrozen().GetRun())
}

// nodeReport takes what a node says short of its end.
func (q *Queue) nodeReport(now time.Time, n *node, report *wire.Report) {
	r, g := n.of, n.of.gang
	switch report := report.Report.(type) {
	case *wire.Report_Ready:
		q.nodeReady(n)
		return
	case *wire.Report_Started:
		if n.state.Started {
			return
		}
		n.state.Started, n.scratch = true, report.Started.Scratch
		if !g.has(func(n *node) bool { return !n.state.Started && n.state.End == nil }) {
			q.begun(now, r)
		}
	case *wire.Report_Measured:
		q.begun(now, r)
		n.state.Usage = report.Measured.Usage
		q.measured(now, r, g.usage())
	case *wire.Report_Stalled:
		q.nodeStalled(now, n, report.Stalled.Reason)
	case *wire.Report_Frozen:
		q.begun(now, r)
		n.state.Frozen, n.suspension = report.Frozen.Frozen, report.Frozen.ByMachine
		for _, other := range g.live() {
			report.Frozen.ByMachine = cmp.Or(report.Frozen.ByMachine, other.suspension)
		}
		report.Frozen.Frozen = g.has(func(n *node) bool { return n.state.Frozen && n.state.End == nil })
		q.frozen(now, r, report.Frozen)
	}
	q.gangs.changed[r.attempt.job] = r
}

// begun counts a run as started if any node has. The nodes are cued together, so the log has them together and in order,
// even when one has more to report before another has been heard to start.
func (q *Queue) begun(now time.Time, r *run) {
	if r.Started || !r.gang.has(func(n *node) bool { return n.state.Started }) {
		return
	}
	for _, n := range r.gang.nodes {
		if n.state.Started || n.state.End == nil || exited(n.state.End) {
			event := executing(q.adOf(n).at(now), n.scratch)
			if n.scratch == "" {
				event.Properties = slices.DeleteFunc(event.Properties, func(p eventlog.Property) bool { return p.Name == "CondorScratchDir" })
			}
			q.logNode(now, n, eventlog.NodeExecute{Node: n.number(), Execute: event})
		}
	}
	q.started(now, r, &wire.Started{UnixTime: now.Unix()})
}

// nodeReady is said again on each connection, so neither it nor the cue needs to be stored.
func (q *Queue) nodeReady(n *node) {
	if n.ready {
		q.cue(n.of, n)
		return
	}
	n.ready = true
	if n.of.gang.unready--; n.of.gang.unready == 0 {
		q.cue(n.of, n.of.gang.live()...)
	}
}

// cueFor returns how far a run has come, as its nodes need to know.
func (q *Queue) cueFor(r *run) wire.Cue_Stage {
	switch first := r.gang.nodes[0].state.End; {
	case r.gang.unready > 0 || r.Vacating || !q.find(r.attempt.job).Status.Active():
		return wire.Cue_WAIT
	case first == nil:
		return wire.Cue_BEGIN
	case job.Of(q.find(r.attempt.job)).WaitsForAllNodes():
		return wire.Cue_FIRST_GONE
	}
	return wire.Cue_DISMISSED
}

func (q *Queue) cue(r *run, nodes ...*node) {
	stage := q.cueFor(r)
	for _, n := range nodes {
		if stage != wire.Cue_WAIT {
			q.send(n.worker, &wire.Order{Order: &wire.Order_Cue{Cue: &wire.Cue{Run: n.attempt.message(), Stage: stage}}})
		}
	}
}

func (q *Queue) nodeStalled(now time.Time, n *node, reason string) {
	n.stalled, reason = reason, ""
	if at := slices.IndexFunc(n.of.gang.nodes, func(n *node) bool { return n.stalled != "" }); at >= 0 {
		reason = fmt.Sprintf("Node %d: %s", at, n.of.gang.nodes[at].stalled)
	}
	if reason != job.Of(q.find(n.attempt.job)).Text("StalledReason") || n.of.stalled != (reason != "") {
		q.stalled(now, n.of, reason)
	}
}

func (q *Queue) logNode(now time.Time, n *node, body eventlog.Body) {
	if !n.of.Logged {
		q.log(now, q.find(n.attempt.job), body)
		q.effects.Events[len(q.effects.Events)-1].Subproc = n.number()
	}
}

// usage adds up the nodes' time and bytes. Their memory and disk are the most of any one, as a request is for one.
func (g *gang) usage() *wire.Usage {
	all := &wire.Usage{}
	for _, n := range g.nodes {
		u := n.state.Usage
		all.UserMicros, all.SystemMicros = all.UserMicros+u.GetUserMicros(), all.SystemMicros+u.GetSystemMicros()
		all.BytesIn, all.BytesOut = all.BytesIn+u.GetBytesIn(), all.BytesOut+u.GetBytesOut()
		all.PeakMemoryKb, all.DiskKb = max(all.PeakMemoryKb, u.GetPeakMemoryKb()), max(all.DiskKb, u.GetDiskKb())
	}
	return all
}
