package queue

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A gang is the nodes of a parallel job's run. To a startd each is a run like any other, with a claim, a lease and a
// result of its own. The job's run has no startd, so orders to it go nowhere. It lasts until the last node is gone, and has the one outcome.
type gang struct {
	nodes   []*node
	unready int              // that have neither a full sandbox nor an end; no program begins until there is none
	outputs map[string]*node // the first to have sent back each file, as far as this schedd has heard

	// The latest is kept, since the job's own ad lists every node, and each would otherwise cost a copy of that.
	pattern   *Job
	patternOf patternKey
}

type node struct {
	state      *wire.NodeState
	run             // as its startd has it; only orders use this
	of         *run // the job's
	ready      bool
	scratch    string // as it said at its start, if this schedd heard that
	stalled    string
	suspension string // why its machine keeps it still
}

func (n *node) number() int { return int(n.attempt.node) - 1 }

// own returns what sets a node apart from its part.
func (n *node) own() job.Attributes { return job.Of(job.Packed(n.state.Own)) }

func (n *node) host() string { return n.own().Text("RemoteHost") }

func (g *gang) encode() string {
	roster := &wire.Roster{}
	for _, n := range g.nodes {
		roster.Nodes = append(roster.Nodes, n.state)
	}
	encoded, _ := proto.Marshal(roster) // nothing in it is validated
	return string(encoded)
}

// DecodeRoster reads [Run.Roster].
func DecodeRoster(stored string) (*wire.Roster, error) {
	roster := &wire.Roster{}
	return roster, proto.Unmarshal([]byte(stored), roster)
}

func (q *Queue) restoreGang(lead *Job, stored Run, roster *wire.Roster) *run {
	id := attempt{job: lead.ID(), number: int32(job.Of(lead).Int("JobRunCount"))}
	r := &run{Run: stored, attempt: id, worker: &worker{}, gang: &gang{outputs: map[string]*node{}}}
	q.runs[lead.ID()] = r
	for _, state := range roster.Nodes {
		id.node++
		n := &node{state: state, run: run{attempt: id}, of: r}
		r.gang.nodes = append(r.gang.nodes, n)
		if state.End == nil {
			n.worker = q.worker(state.Worker)
			n.worker.nodes[id] = n
			r.gang.unready++
		}
	}
	return r
}

// live returns the nodes whose processes may still exist. Any other run has none.
func (g *gang) live() []*node {
	if g == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return n.state.End != nil })
}

// furthest returns the startd of a run, or of a parallel job the one that has been out of reach for longest.
func (r *run) furthest() *worker {
	w := r.worker
	for i, n := range r.gang.live() {
		if i == 0 || n.away() && (w.machine != nil || n.worker.lost.Before(w.lost)) {
			w = n.worker
		}
	}
	return w
}

func (g *gang) has(such func(*node) bool) bool { return slices.ContainsFunc(g.nodes, such) }

// fewHosts is the most nodes that are each told where all the others are. Beyond that only node 0 is.
const fewHosts = 256

// adOf returns a job as one of its nodes has it.
func (q *Queue) adOf(n *node) *Job {
	return n.within(q.find(n.attempt.job), q.find(job.ID{Cluster: n.attempt.job.Cluster, Proc: int(n.state.Proc)}))
}

func (n *node) within(lead, part *Job) *Job {
	g, key := n.of.gang, patternKey{lead, part, n.number() == 0 || len(n.of.gang.nodes) <= fewHosts}
	if g.patternOf != key {
		g.patternOf, g.pattern = key, key.pattern()
	}
	return g.pattern.forNode(n.number()).with(job.Packed(n.state.Own)).expanded()
}

type patternKey struct {
	lead, part *Job
	withHosts  bool
}

// pattern returns what the ads of a part's nodes have in common.
func (k patternKey) pattern() *Job {
	var change job.Changes
	whole, hosts := []string{"JobLeaseDuration", "ParallelShutdownPolicy"}, []string{"AllRemoteHosts", "NodeCpus"}
	if k.withHosts {
		whole, hosts = append(whole, hosts...), nil
	} else {
		hosts = append(hosts, "RemoteHosts")
	}
	for _, name := range whole {
		change.Expr(name, cmp.Or(k.lead.Lookup(classad.NameOf(name)), classad.Literal(classad.Undefined())))
	}
	for _, name := range hosts {
		change.Delete(name)
	}
	// The nodes would have to save their state at one moment, which nothing here can arrange.
	if strings.EqualFold(job.Of(k.part).Text("WhenToTransferOutput"), "ON_EXIT_OR_EVICT") {
		change.Text("WhenToTransferOutput", "ON_EXIT")
	}
	pattern := k.part.with("")
	pattern.Own = pattern.Own.With(&change)
	return pattern
}

// updateNodes passes on the edit of a part, which need not have been saved yet.
func (q *Queue) updateNodes(r *run, edited *Job) {
	for _, n := range r.gang.live() {
		switch {
		case edited.proc == 0 && n.state.Proc == 0:
			q.sendAd(&n.run, n.within(edited, edited))
		case edited.proc == 0:
			q.sendAd(&n.run, n.within(edited, q.companionsOf(edited)[n.state.Proc-1]))
		case edited.proc == n.state.Proc:
			q.sendAd(&n.run, n.within(q.leadOf(edited), edited))
		}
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

func (w *worker) sortedNodes() []*node {
	return slices.SortedFunc(maps.Values(w.nodes), func(a, b *node) int {
		return cmp.Or(a.attempt.job.Compare(b.attempt.job), cmp.Compare(a.attempt.node, b.attempt.node))
	})
}

// nodeOf returns a node that a startd has, or nil.
func (q *Queue) nodeOf(startd string, id *wire.RunId) *node {
	if w := q.workers[startd]; w != nil && id.GetNode() != 0 {
		return w.nodes[attemptOf(id)]
	}
	return nil
}

// locateNode is [Queue.Locate] for a part of a parallel job that has a run. It gives the part's first node that is left.
func (q *Queue) locateNode(r *run, part *Job) (_ *Job, startd string, _ *wire.RunId) {
	live := r.gang.live()
	n := live[max(slices.IndexFunc(live, func(n *node) bool { return n.state.Proc == part.proc }), 0)]
	return q.adOf(n), n.state.Worker, n.attempt.message()
}

// Peer returns where another node is of the run that a startd has a node of.
func (q *Queue) Peer(startd string, own *wire.RunId, number int) (peerStartd string, _ *wire.RunId, _ error) {
	n := q.nodeOf(startd, own)
	switch {
	case n == nil:
		return "", nil, errors.New("that is not a node of a parallel job that this machine has now")
	case !opensNodes(job.Of(q.find(n.of.attempt.job))):
		return "", nil, errors.New("the job does not let its nodes run commands in each other; add +WantRsh = true to its submit file")
	case uint(number) >= uint(len(n.of.gang.nodes)):
		return "", nil, fmt.Errorf("the job has no node %d: its nodes are 0 to %d", number, len(n.of.gang.nodes)-1)
	}
	peer := n.of.gang.nodes[number]
	if peer.state.End != nil {
		return "", nil, fmt.Errorf("node %d has ended", number)
	}
	return peer.state.Worker, peer.attempt.message(), nil
}

// opensNodes reports whether a job's description lets a worker that has one of its nodes act in the others.
func opensNodes(has job.Attributes) bool {
	command := strings.ToLower(has.Text("Cmd") + " " + has.Text("Arguments") + " " + has.Text("Args"))
	return has.Bool("WantRsh", slices.ContainsFunc([]string{"kuntur_mpirun", "kuntur_rsh", "kuntur mpirun", "kuntur rsh"},
		func(launcher string) bool { return strings.Contains(command, launcher) }))
}
