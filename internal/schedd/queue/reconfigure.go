package queue

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// Reconfigure puts the queue under a site's new settings. Every job that policy concerns is judged again.
func (q *Queue) Reconfigure(now time.Time, site Site) {
	q.site = site
	q.reroute()
	q.signify(&q.locals.kinds, newLocals(site).significant)
	q.locals.urgent, q.grid.urgent = true, true
	for _, cluster := range q.order {
		for _, j := range cluster.jobs {
			if j != nil && !j.IsCompanion() && q.concerns(j) {
				q.summon(j)
			}
		}
	}
	// The pauses may have become shorter.
	for _, d := range q.dockets {
		if !d.next.IsZero() {
			d.next = now
		}
	}
	q.stops.renews = sooner(q.stops.renews, now.Add(site.Policy.StopDelay))
}

// Close starts no more jobs, for a schedd that waits to stop.
func (q *Queue) Close() {
	q.closed, q.gangs.offered = true, nil
	for _, cluster := range q.order {
		for _, j := range cluster.jobs {
			if j != nil && j.kind != nil {
				q.renew(j)
			}
		}
	}
}

// Closed reports whether [Queue.Close] has been called.
func (q *Queue) Closed() bool { return q.closed }

// Working reports whether any job has a run, other than a workflow's manager, which may be waiting for jobs that will not start,
// and one on the grid, which needs no schedd.
func (q *Queue) Working() bool {
	return int64(len(q.runs)-len(q.grid.byRun)) > q.locals.running[job.Scheduler]
}
