package queue

import (
	"fmt"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/router"
)

// Routes returns a list with an ad for each route, or "" if there is no router.
func (q *Queue) Routes(now time.Time) string {
	if q.site.Router == nil {
		return ""
	}
	waiting := map[*router.Route]int{}
	for _, t := range q.routing.travelers {
		for _, l := range t.lanes {
			for _, route := range l.routes {
				waiting[route] += l.waiting
			}
		}
	}
	var ads []string
	for _, route := range q.site.Router.Routes {
		u, ad := q.routing.traffic.Of(route.Name), classad.NewAd()
		ad.SetValue("Name", classad.String(route.Name))
		ad.SetValue("LastFailure", classad.String(u.LastFailure))
		for _, count := range []struct {
			name  string
			value int
		}{
			{"MaxJobs", route.MaxJobs}, {"MaxIdleJobs", route.MaxIdleJobs}, {"Jobs", u.Jobs.Total()}, {"IdleJobs", u.Jobs[job.Idle]},
			{"WaitingJobs", waiting[route]}, {"JobsRouted", int(u.Routed)}, {"JobsCompleted", int(u.Completed)}, {"JobsFailed", int(u.Failed)},
			{"ThrottledUsers", u.Throttled(now, route)},
		} {
			ad.SetValue(count.name, classad.Int(int64(count.value)))
		}
		ads = append(ads, ad.String())
	}
	return "{" + strings.Join(ads, ",") + "}"
}

// WithRouteNotes returns a job as `kuntur why` gets it: if it waits for routes, with what keeps each from taking it.
func (q *Queue) WithRouteNotes(now time.Time, j *Job) *Job {
	var notes []string
	if l := q.routing.berths[j.ID()].lane; l != nil {
		for _, route := range l.routes {
			notes = append(notes, fmt.Sprintf("route %s %v", route.Name, q.routing.traffic.Obstacle(now, q.site.Router, route, j.Cluster.Owner)))
		}
	}
	if notes == nil {
		return j
	}
	change := j.edit(now)
	change.Text(job.RouteWaitReason, strings.Join(notes, "; "))
	return change.finish()
}
