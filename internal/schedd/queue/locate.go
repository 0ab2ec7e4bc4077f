package queue

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Visitors ask where a job runs, and startds which job a run is of. Those differ in how long a run that is being stopped counts.

// Locate returns a job, if it is in the queue, and the startd and the id of its run, if it has one.
// That may be one that is being stopped.
func (q *Queue) Locate(id job.ID) (_ *Job, startd string, _ *wire.RunId) {
	if r := q.runs[job.ID{Cluster: id.Cluster}]; r != nil && r.gang != nil && q.find(id) != nil {
		return q.locateNode(r, q.find(id))
	}
	if r := q.runs[id]; r != nil {
		return q.find(id), r.Worker, r.attempt.message()
	}
	return q.find(id), "", nil
}

// locateNode is [Queue.Locate] for a part of a parallel job that has a run. It gives the part's first node that is left.
func (q *Queue) locateNode(r *run, part *Job) (_ *Job, startd string, _ *wire.RunId) {
	live := r.gang.live()
	n := live[max(slices.IndexFunc(live, func(n *node) bool { return n.state.Proc == part.proc }), 0)]
	return q.adOf(n), n.state.Worker, n.attempt.message()
}

// LocateRouted is [Queue.Locate] for a visitor, to whom the run of a copy is its original's.
func (q *Queue) LocateRouted(id job.ID) (_ *Job, startd string, run *wire.RunId) {
	j, startd, run := q.Locate(q.runnerOf(id))
	// A copy on the grid is what tells the visitor that there is no run to reach.
	if original := q.find(id); q.runnerOf(id) != id && (job.Of(j).Int("JobUniverse") != job.Grid || job.Of(original).Bool(copyWithdrawn, false)) {
		j = original
	}
	return j, startd, run
}

// Running returns the job of a run that a startd has, unless the run is over or is being stopped.
func (q *Queue) Running(startd string, id *wire.RunId) *Job {
	if n := q.nodeOf(startd, id); n != nil && q.find(n.attempt.job).Status.Active() {
		return q.adOf(n)
	}
	if j := q.resumable(startd, id); j != nil && j.Status.Active() {
		return j.expanded()
	}
	return nil
}

// Resumable returns the job of a run that a startd has, even one that is being stopped, unless it will never run again.
func (q *Queue) Resumable(startd string, id *wire.RunId) *Job {
	if j := q.resumable(startd, id); j != nil {
		return j.expanded()
	}
	return nil
}

func (q *Queue) resumable(startd string, id *wire.RunId) *Job {
	if w := q.workers[startd]; w != nil && w.find(id) != nil {
		if j := q.find(attemptOf(id).job); !j.Status.Ended() {
			return j
		}
	}
	return nil
}

// Current returns the job of a run that a startd has, with each $$() filled in. Unlike [Queue.Running] it counts
// a run that is being stopped, which may have last words.
func (q *Queue) Current(startd string, id *wire.RunId) *Job {
	if n := q.nodeOf(startd, id); n != nil {
		return q.adOf(n)
	}
	if j, at, run := q.Locate(job.FromKey(id.GetJob())); run != nil && run.Node == 0 && at == startd && run.Attempt == id.GetAttempt() {
		return j.expanded()
	}
	return nil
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
