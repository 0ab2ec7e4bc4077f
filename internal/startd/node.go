package startd

import (
	"context"
	"path/filepath"
	"strconv"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/startd/policy"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// parting is how long a node may go on after node 0 has ended the job. Most are about to end by themselves.
const parting = time.Second

// A node is what a run has besides if it is one node of a parallel job.
type node struct {
	stages   [wire.Cue_DISMISSED + 1]context.Context // each ends when the job has come that far
	reach    [wire.Cue_DISMISSED + 1]context.CancelFunc
	sessions sessions
}

func newNode(id *wire.RunId) *node {
	if id.GetNode() == 0 {
		return nil
	}
	n := &node{}
	for stage := range n.stages {
		n.stages[stage], n.reach[stage] = context.WithCancel(context.Background())
	}
	return n
}

func (n *node) cue(stage wire.Cue_Stage) {
	for i := 0; n != nil && i < len(n.reach) && i <= int(stage); i++ {
		n.reach[i]()
	}
}

// awaitOthers returns when every node of the job has its inputs, so that all the programs begin or none does.
func (r *run) awaitOthers() error {
	if r.node == nil {
		return nil
	}
	r.link.update(func() { r.link.book.Ready(r.Run) })
	select {
	case <-r.node.stages[wire.Cue_BEGIN].Done():
	case <-r.asked.Done():
	}
	return r.asked.Err()
}

// endOnDismissal ends a node's program when its job needs it no more. Unlike a stop, that lets its outputs go back.
func (r *run) endOnDismissal(p *program) {
	passes := func(wait <-chan time.Time, or context.Context) bool {
		select {
		case <-wait:
		case <-or.Done():
		case <-p.running.Done():
		}
		return p.running.Err() == nil
	}
	if !passes(nil, r.node.stages[wire.Cue_DISMISSED]) || !passes(time.After(parting), p.running) {
		return
	}
	r.link.update(func() { r.steer(claims.Steer{Frozen: false}) })
	p.Signal(killSignal(job.Of(r.latest.Load()), job.Completed))
	if passes(time.After(policy.VacateTime(policy.Case{Slot: r.Slot, Job: r.latest.Load()}, 0)), p.running) {
		p.Kill()
	}
}

// nodeVariables tells a node of a parallel job which it is, and how to reach the others.
func (s *startd) nodeVariables(has job.Attributes) []string {
	if has.Int("JobUniverse") != job.Parallel {
		return nil
	}
	libexec := filepath.Dir(s.chirpProgram)
	return []string{
		"_CONDOR_PROCNO=" + strconv.FormatInt(has.Int("Node"), 10),
		"_CONDOR_NPROCS=" + strconv.FormatInt(has.Int("TotalNodes"), 10),
		"_CONDOR_REMOTE_SPOOL_DIR=" + has.Text("RemoteSpoolDir"),
		"KUNTUR_NODE_CPUS=" + has.Text("NodeCpus"),
		"KUNTUR_MPIRUN=" + filepath.Join(libexec, chirp.LauncherName),
		"KUNTUR_RSH=" + filepath.Join(libexec, chirp.AgentName),
	}
}
