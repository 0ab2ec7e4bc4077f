package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// submitParallel queues a job of up to four nodes, which the smallest pool just has room for. Its fate is that of its first part.
func (w *world) submitParallel() {
	s := pick(w, w.schedds...)
	if s.down {
		return
	}
	s.lastCluster++
	terms := w.terms()
	admission, err := queue.Admit(s.site, w.wall(), pick(w, "ann", "bob"), s.lastCluster, job.Packed(fmt.Sprintf(`JobUniverse = 11
Cmd = "/bin/work"
Iwd = "/home"
UserLog = "/home/log"
Requirements = true
RequestCpus = 1
JobLeaseDuration = %d
LeaveJobInQueue = false
ParallelShutdownPolicy = %q
%s`, pick(w, 20, 100, 300), pick(w, "WAIT_FOR_NODE0", "WAIT_FOR_ALL"), terms.attributes())))
	must(err)
	s.do(func() {
		for part := range 1 + w.IntN(2) {
			j, err := admission.Next(job.Packed(fmt.Sprintf("MinHosts = %d\nRequestMemory = %d\n", pick(w, 1, 2, 2), pick(w, 500, 900))))
			must(err)
			if s.turn.staged = append(s.turn.staged, j); part == 0 {
				s.turn.events = append(s.turn.events, admission.Announcement(j))
				s.turn.replies = append(s.turn.replies, func() { w.oracle.submitted(s, j, terms) })
			}
			s.queue.Enter(queue.Record{Job: j})
		}
	})
}

// awaitOthers is for a run that has its inputs, and reports whether it is a node, which must wait for its cue.
func (p *process) awaitOthers() bool {
	if p.run.ID.Node == 0 {
		return false
	}
	p.staged = true
	p.link.book.Ready(p.run)
	return true
}

func (p *process) cue(stage wire.Cue_Stage) {
	if p.cued < wire.Cue_BEGIN {
		p.then(20*time.Millisecond, func() { p.fate.checkTogether(p); p.execute() })
	}
	if p.cued < wire.Cue_DISMISSED && stage == wire.Cue_DISMISSED {
		p.then(2*time.Second, p.dismiss)
	}
	p.cued = max(p.cued, stage)
}

func (p *process) dismiss() {
	if p.executing {
		p.link.count("node dismissed", p)
		p.stopped = true
		p.finish(&wire.Finished{Exit: &wire.Exit{BySignal: true, Code: 15}})
	} else if !p.working && !p.gone {
		p.then(time.Second, p.dismiss)
	}
}

// nodesOf returns the processes of one of the job's runs.
func (f *fate) nodesOf(attempt int32) []*process {
	return slices.DeleteFunc(slices.Clone(f.processes), func(p *process) bool { return p.run.ID.Attempt != attempt })
}

// checkTogether checks that a node's program begins only when every node has been launched once, and has its inputs.
func (f *fate) checkTogether(p *process) {
	nodes, seen := f.nodesOf(p.run.ID.Attempt), map[int64]bool{}
	for _, n := range nodes {
		require(n.staged, "%v begins while %v lacks its inputs", p, n)
		seen[job.Of(n.run.Job).Int("Node")] = true
	}
	require(len(seen) == len(nodes) && int64(len(nodes)) == job.Of(p.run.Job).Int("TotalNodes"), "%v begins among %d nodes", p, len(nodes))
}

// excuses reports whether a job may run again after a process. What excuses one node does so for all, and nodes that never began need nothing.
func (f *fate) excuses(earlier *process) bool {
	nodes := f.nodesOf(earlier.run.ID.Attempt)
	return slices.ContainsFunc(nodes, func(n *process) bool { return n.excused }) ||
		earlier.run.ID.Node != 0 && !slices.ContainsFunc(nodes, func(n *process) bool { return n.cued != wire.Cue_WAIT })
}

// decider returns the process whose exit is that of the job's latest run.
func (f *fate) decider() *process {
	nodes := f.nodesOf(f.processes[len(f.processes)-1].run.ID.Attempt)
	return nodes[max(slices.IndexFunc(nodes, func(n *process) bool { return n.run.ID.Node == 1 }), 0)]
}

// checkCompanion checks that a later part is stored, and in the state of the first.
func (s *schedd) checkCompanion(j *queue.Job) {
	stored, lead := s.disk.jobs[j.ID()].Job, s.disk.jobs[job.ID{Cluster: j.Cluster.ID}].Job
	require(stored != nil && stored.Own == j.Own && lead != nil && stored.Status == lead.Status, "%s#%v does not follow the first part of its job", s.name, j.ID())
}

// whole returns the id of the job that a proc is, or is a part of.
func (*schedd) whole(j *queue.Job) job.ID {
	if j.IsCompanion() {
		return job.ID{Cluster: j.Cluster.ID}
	}
	return j.ID()
}

func (k *kind) describeGang(message *wire.Kind) {
	for _, part := range message.Parts {
		ad, err := job.Packed(part.Ad).Unpack(nil)
		must(err)
		k.Gang = cmp.Or(k.Gang, &match.Gang{})
		k.Gang.Parts = append(k.Gang.Parts, match.Part{Ad: ad, Nodes: part.Nodes})
	}
}

// place carries out what a cycle has decided for parallel jobs.
func (m *manager) place(outcome negotiator.Outcome, byName map[string]*advertiser, kinds map[*negotiator.Request]*kind) {
	for _, placement := range outcome.Placements {
		number := m.Uint64()
		for i, g := range placement {
			m.grant(byName[g.Offer.Machine], kinds[g.Request], g.Grant, int64(max(1-i, 0)), &wire.Share{Placement: number, Part: int32(g.Part), Nodes: g.Count})
		}
	}
	for request, k := range kinds {
		k.Reserved = slices.ContainsFunc(outcome.Reservations, func(r negotiator.Reservation) bool { return r.Request == request })
	}
	if len(outcome.Reservations) > 0 {
		m.count("slots reserved")
	}
}
