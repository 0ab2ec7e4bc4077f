package queue

import "time"

// Reconfigure puts the queue under a site's new settings. Every job that policy concerns is judged again.
func (q *Queue) Reconfigure(now time.Time, site Site) {
	q.site = site
	q.signify(&q.locals.kinds, newLocals(site).significant)
	q.locals.urgent = true
	for _, cluster := range q.order {
		for _, j := range cluster.jobs {
			if j != nil && site.Policy.Concerns(j.Status, j.traits) {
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
