package keeper

import (
	"cmp"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/spool"
)

// Queued is what one owner has in the queue at one moment, in the order of the ids.
type Queued struct {
	Jobs      []*queue.Job
	Factories []queue.Factory
}

// wants reports whether a name in the owner's area belongs to a job that is queued, or is yet to be.
func (q Queued) wants(name string) bool {
	held, known := spool.HoldingOf(name)
	first := job.ID{Cluster: held.Cluster, Proc: max(held.Proc, 0)}
	at, found := slices.BinarySearchFunc(q.Jobs, first, func(j *queue.Job, id job.ID) int { return j.ID().Compare(id) })
	factory, late := slices.BinarySearchFunc(q.Factories, held.Cluster, func(f queue.Factory, id int) int { return cmp.Compare(f.Cluster.ID, id) })
	switch {
	case !known:
		return false
	case held.Proc == job.AllProcs:
		return late || at < len(q.Jobs) && q.Jobs[at].Cluster.ID == held.Cluster
	case held.Checkpoint != "":
		return found && q.Jobs[at].Status != job.Completed && held.Checkpoint == q.Jobs[at].Checkpoint()
	}
	return found || late && held.Proc >= q.Factories[factory].Next
}
