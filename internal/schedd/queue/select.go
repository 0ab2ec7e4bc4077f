package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Selection picks the jobs that any of its ids and owners names (all, if it has neither) and that meet its constraint.
type Selection struct {
	IDs        []job.ID // sorted
	Owners     []string
	Within     []job.ID // unless nil, the constraint is true for no job outside these
	constraint *classad.Expr
}

// NewSelection checks a user's request.
func NewSelection(request *wire.Selection) (Selection, error) {
	selection := Selection{Owners: request.GetOwners()}
	for _, key := range request.GetIds() {
		selection.IDs = append(selection.IDs, job.FromKey(key))
	}
	slices.SortFunc(selection.IDs, job.ID.Compare)
	selection.IDs = slices.Compact(selection.IDs)
	if text := request.GetConstraint(); text != "" {
		var err error
		if selection.constraint, err = classad.Parse(text); err != nil {
			return selection, fmt.Errorf("the constraint: %w", err)
		}
		selection.Within = job.Named(selection.constraint)
	}
	return selection, nil
}

// Open reports whether the selection names no job and no owner.
func (s Selection) Open() bool { return len(s.IDs) == 0 && len(s.Owners) == 0 }

// ByID reports whether only jobs that its ids name can be selected.
func (s Selection) ByID() bool { return len(s.IDs) > 0 && len(s.Owners) == 0 }

// Lists reports whether the selection has this very id.
func (s Selection) Lists(id job.ID) bool {
	_, found := slices.BinarySearchFunc(s.IDs, id, job.ID.Compare)
	return found
}

// Covers reports whether the selection has a job's id, or its cluster's.
func (s Selection) Covers(id job.ID) bool {
	return s.Lists(id) || s.Lists(job.ID{Cluster: id.Cluster, Proc: job.AllProcs})
}

func (s Selection) namesWhole(cluster *Cluster) bool {
	return s.Open() || slices.Contains(s.Owners, cluster.Owner) || s.Lists(job.ID{Cluster: cluster.ID, Proc: job.AllProcs})
}

func (s Selection) names(j *Job) bool { return s.namesWhole(j.Cluster) || s.Lists(j.ID()) }

// Admits reports whether an ad meets the selection's constraint.
func (s Selection) Admits(now time.Time, ad classad.Scope) bool {
	return s.constraint == nil || classad.Env{My: ad, Now: now}.Eval(s.constraint).IsTrue()
}

// Picks reports whether a job is selected.
func (s Selection) Picks(now time.Time, j *Job) bool { return s.names(j) && s.Admits(now, j) }

// Snapshot returns, in the order of their ids, the jobs that a selection names. Its constraint is left
// for the reader to apply with [Selection.Picks], so that no user's expression can hold up the queue.
// A limit that is not 0 says that the reader will stop after picking so many.
func (q *Queue) Snapshot(s Selection, limit int) []*Job {
	if s.Within != nil && !s.ByID() {
		return slices.DeleteFunc(q.Snapshot(Selection{IDs: s.Within}, 0), func(j *Job) bool { return !s.names(j) })
	}
	var jobs []*Job
	for _, cluster := range q.named(s) {
		if s.namesWhole(cluster.Cluster) {
			jobs = slices.Grow(jobs, cluster.counts.Total())
			for _, j := range cluster.jobs {
				if j != nil {
					jobs = append(jobs, j)
				}
			}
		} else {
			jobs = q.appendListed(jobs, s, cluster.ID)
		}
		if limit > 0 && len(jobs) >= limit && s.constraint == nil {
			break
		}
	}
	return jobs
}

func (q *Queue) appendListed(jobs []*Job, s Selection, cluster int) []*Job {
	from, _ := slices.BinarySearchFunc(s.IDs, job.ID{Cluster: cluster}, job.ID.Compare)
	for _, id := range s.IDs[from:] {
		if id.Cluster != cluster {
			break
		}
		if j := q.find(id); j != nil {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// named returns the clusters that may hold selected jobs.
func (q *Queue) named(s Selection) []*members {
	if !s.ByID() {
		return q.order
	}
	var named []*members
	for _, id := range s.IDs {
		if cluster := q.clusters[id.Cluster]; cluster != nil {
			named = append(named, cluster)
		}
	}
	return slices.Compact(named)
}

// Missing returns the ids of a selection that name no job in the queue.
func (q *Queue) Missing(s Selection) (missing []job.ID) {
	for _, id := range s.IDs {
		if id.Proc == job.AllProcs && q.clusters[id.Cluster] == nil || id.Proc != job.AllProcs && q.find(id) == nil {
			missing = append(missing, id)
		}
	}
	return missing
}

// Totals counts one owner's jobs, and everyone's.
func (q *Queue) Totals(owner string) (mine, all job.Counts) {
	for name, counts := range q.counts {
		all.Add(*counts)
		if name == owner {
			mine = *counts
		}
	}
	return mine, all
}

// Progress counts the jobs of some clusters. Those to come count too, and those being released count as idle.
func (q *Queue) Progress(clusters []int64) (counts job.Counts) {
	for _, id := range clusters {
		cluster := q.clusters[int(id)]
		if cluster == nil {
			continue
		}
		counts.Add(cluster.counts)
		stuck := cluster.counts[job.Idle]+cluster.counts[job.Running]+cluster.counts[job.Suspended] == 0
		if stuck && cluster.counts[job.Held] > 0 {
			releasing := cluster.aboutToBeReleased()
			counts[job.Held], counts[job.Idle], stuck = counts[job.Held]-releasing, counts[job.Idle]+releasing, releasing == 0
		}
		if f := cluster.factory; f != nil && stuck && cluster.appetite() <= 0 {
			counts[job.Held] += f.Total - f.Next
		} else if f != nil {
			counts[job.Idle] += f.Total - f.Next
		}
	}
	return counts
}
