package queue

import (
	"math"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
)

// A Tally is a submitter's jobs in each state. Those that need no slot are counted apart.
type Tally struct {
	Pool, Local, Scheduler, Grid job.Counts
	Cores                        job.Counts // that the jobs in Pool ask for
}

// Add counts another's jobs too.
func (t *Tally) Add(more Tally) {
	t.Pool.Add(more.Pool)
	t.Cores.Add(more.Cores)
	t.Local.Add(more.Local)
	t.Grid.Add(more.Grid)
	t.Scheduler.Add(more.Scheduler)
}

// tallies counts jobs by submitter. Most jobs count where their cluster does, which is worked out once.
type tallies struct {
	bySubmitter map[string]*Tally
	apart       map[job.ID]column // the jobs that may not
}

// A column is where a job is counted.
type column struct {
	submitter string
	universe  int64
	cores     int
}

func columnOf(ad classad.Scope, user string) column {
	has := job.Of(ad)
	return column{job.Submitter(ad, user), has.Int("JobUniverse"), int(min(max(has.Int("RequestCpus"), 1), math.MaxInt32)) * has.Nodes()}
}

func (t *tallies) count(c column, status job.Status, by int) {
	tally := t.bySubmitter[c.submitter]
	if tally == nil {
		tally = &Tally{}
		t.bySubmitter[c.submitter] = tally
	}
	switch c.universe {
	case job.Local:
		tally.Local[status] += by
	case grid.Universe:
		tally.Grid[status] += by
	case job.Scheduler:
		tally.Scheduler[status] += by
	default:
		tally.Pool[status] += by
		tally.Cores[status] += by * c.cores
	}
}

// enter takes the traits of the job's own attributes.
func (t *tallies) enter(cluster *members, j *Job, own policy.Traits) {
	if t.bySubmitter == nil {
		t.bySubmitter, t.apart = map[string]*Tally{}, map[job.ID]column{}
	}
	if cluster.column == (column{}) {
		cluster.column = columnOf(cluster, cluster.user)
	}
	c := cluster.column
	if own&policy.Accounted != 0 || (own|cluster.traits)&policy.Local != 0 {
		c = columnOf(j, cluster.user)
	}
	if t.count(c, j.Status, 1); c != cluster.column {
		t.apart[j.ID()] = c
	}
}

func (t *tallies) leave(cluster *members, j *Job) {
	c, apart := t.apart[j.ID()]
	if delete(t.apart, j.ID()); !apart {
		c = cluster.column
	}
	t.count(c, j.Status, -1)
}

// Tallies returns those of the submitters that have jobs, or have had any since it was last called.
func (q *Queue) Tallies() map[string]Tally {
	all := make(map[string]Tally, len(q.tallies.bySubmitter))
	for name, tally := range q.tallies.bySubmitter {
		if all[name] = *tally; *tally == (Tally{}) {
			delete(q.tallies.bySubmitter, name)
		}
	}
	return all
}

// SchedulerJobs returns how many jobs are of the scheduler universe.
func (q *Queue) SchedulerJobs() (count int) {
	for _, tally := range q.tallies.bySubmitter {
		count += tally.Scheduler.Total()
	}
	return count
}

// Owners returns how many users have jobs.
func (q *Queue) Owners() (count int) {
	for _, counts := range q.counts {
		count += min(counts.Total(), 1)
	}
	return count
}
