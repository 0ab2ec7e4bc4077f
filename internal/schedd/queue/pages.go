package queue

import (
	"cmp"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// A Walk goes through the jobs that a selection names in the order of their ids, a stretch at a time, so that it can
// begin anywhere and end as soon as its reader has enough. Like a snapshot, it leaves the constraint to the reader.
type Walk struct {
	Selection
	From     job.ID
	Status   job.Status // or 0 for any
	Clusters job.Spans  // or nil for any
	Over     bool
}

// Stretch returns the walk's next jobs, up to a number. There may be none though it is not over.
func (q *Queue) Stretch(w *Walk, most int) (jobs []*Job) {
	const clusterCost = 8
	budget, order := 16*commandJobs, q.named(w.Selection)
	if w.Clusters != nil && w.From.Cluster < w.Clusters[0].First {
		w.From = job.ID{Cluster: w.Clusters[0].First}
	}
	at, _ := slices.BinarySearchFunc(order, w.From.Cluster, func(m *members, id int) int { return cmp.Compare(m.ID, id) })
	for _, cluster := range order[at:] {
		if w.Clusters != nil && cluster.ID > w.Clusters[len(w.Clusters)-1].Last {
			break
		} else if cluster.ID != w.From.Cluster {
			w.From = job.ID{Cluster: cluster.ID}
		}
		if budget -= clusterCost; budget <= 0 {
			return jobs
		}
		whole, unseen := w.namesWhole(cluster.Cluster), cluster.counts.Total()
		if w.Status != 0 {
			unseen = cluster.counts[w.Status]
		}
		if w.Clusters != nil && !w.Clusters.Has(cluster.ID) || !whole && len(w.IDs) == 0 {
			continue
		}
		for ; unseen > 0 && w.From.Proc < len(cluster.jobs); w.From.Proc++ {
			if budget--; budget <= 0 || len(jobs) == most {
				return jobs
			}
			if j := cluster.jobs[w.From.Proc]; j != nil && (w.Status == 0 || j.Status == w.Status) {
				if unseen--; whole || w.Lists(w.From) {
					jobs = append(jobs, j)
				}
			}
		}
	}
	w.Over = true
	return jobs
}
