package queue

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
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
	// The job has the devices of node 0, and each node has its own.
	change.Delete(provisioned)
	for _, name := range match.CustomIn(job.Of(k.part).Text(provisioned)) {
		change.Delete(name + "Provisioned")
		change.Delete("Assigned" + name)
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
