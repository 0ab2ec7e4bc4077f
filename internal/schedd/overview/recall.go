package overview

import (
	"maps"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// A Past gathers, by cluster, jobs that left the queue before the overview began.
type Past map[int]*remains

type remains struct {
	latest *queue.Job
	jobs   tally
}

// Add takes such a job. They come the latest first.
func (p Past) Add(j *queue.Job) {
	if p[j.Cluster.ID] == nil {
		if isCopy(job.Of(j)) {
			return
		}
		p[j.Cluster.ID] = &remains{latest: j}
	}
	p[j.Cluster.ID].jobs[standingOf(j)]++
}

// Gaps returns the clusters that had lost some of their jobs by then. Until they are recalled, all of those count as done.
func (o *Overview) Gaps() []int { return slices.Sorted(maps.Keys(o.gaps)) }

// Recall takes the past of whole clusters, once. Those that are not gaps become batches that have finished.
func (o *Overview) Recall(past Past) {
	named, ends, dags := map[label]*batch{}, map[*batch]int64{}, map[int]*batch{}
	for _, id := range slices.Sorted(maps.Keys(past)) {
		r, b := past[id], o.gaps[id]
		has, count := job.Of(r.latest), r.jobs[done]+r.jobs[failed]+r.jobs[removed]
		if parent := int(has.Int("DAGManJobId")); b == nil && parent > 0 {
			if _, sought := dags[parent]; !sought {
				dags[parent] = o.find(parent)
			}
			if b = dags[parent]; b != nil && b.dagman != nil && b.owner == r.latest.Cluster.Owner {
				b.clusters, b.left = b.clusters.With(id), b.left+count
			}
			continue
		} else if b == nil {
			b = o.batchFor(r.latest, named)
			b.take(id, count)
			ends[b] = max(ends[b], r.latest.Entered, 1)
		}
		b.jobs[failed], b.jobs[removed], b.left = b.jobs[failed]+r.jobs[failed], b.jobs[removed]+r.jobs[removed], b.left+count
		b.pace = pace{}
	}
	// They finished before any that are listed, and so are the first to be forgotten.
	later := o.finished
	o.finished, o.gaps = nil, nil
	for _, b := range slices.SortedFunc(maps.Keys(ends), func(a, b *batch) int { return int(ends[a] - ends[b]) }) {
		o.finish(b, ends[b])
	}
	for _, b := range later {
		o.finish(b, b.finished)
	}
}
