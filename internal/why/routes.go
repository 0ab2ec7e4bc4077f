package why

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
)

// RoutedCopy returns the copy that a job waits for or runs as, whose explanation belongs in [Facts].
func RoutedCopy(facts Facts) (_ job.ID, ok bool) {
	has := job.Of(facts.Job)
	id, err := job.ParseID(has.Text(job.RoutedTo))
	status := job.Status(has.Int("JobStatus"))
	return id, err == nil && (status == job.Idle || status.Active())
}

func (in *inquiry) routed() *Explanation {
	id, ok := RoutedCopy(in.Facts)
	switch {
	case !ok:
		return nil
	case in.has.Bool("RoutedCopyWithdrawn", false):
		return in.say("earlier copy", "waits for its earlier routed copy, job %v, to stop, so that the two never run at once", id).
			fix("To see what that waits for", in.tool("why", id.String()))
	case in.Copy == nil:
		return in.say("routed", "has been routed as job %v", id).fix("To see how that is doing", in.tool("why", id.String()))
	}
	e := retold(fmt.Sprintf("Job %v has been routed, and ", in.ID), *in.Copy)
	e.Evidence = append([]string(nil), e.Evidence...)
	return e
}

// routeFailed is the root cause for a job that no machine here would run, and that a route has sent back.
func (in *inquiry) routeFailed() *Explanation {
	if _, routed := RoutedCopy(in.Facts); routed || in.has.Int(job.RouteFailures) == 0 || in.Now.After(in.time(job.RouteRetryTime)) {
		return nil
	}
	return in.say("route failed", "is back from route %s, which failed it: %s", in.has.Text(job.LastRoute), in.has.Text(job.RouteFailureReason)).
		add("It may run here meanwhile, and is routed again from %s", in.when(in.time(job.RouteRetryTime))).
		fix("Mend that cause. To have it routed again at once", in.edit(job.RouteRetryTime, 0))
}

// awaitsRoute comes before the reasons why no machine runs a job, since it may never have been meant for one.
func (in *inquiry) awaitsRoute() *Explanation {
	reason := in.has.Text(job.RouteWaitReason)
	if reason == "" {
		return nil
	}
	return in.say("routes full", "waits for a route: %s", reason).add("It runs here instead if a machine takes it first").
		fix("It is routed as soon as one has room. To see them all", in.tool("job-router-info"))
}

// unrouted explains a job whose own pool has no machine, so that what the routes have against it is the cause.
func (in *inquiry) unrouted() *Explanation {
	refusals := in.has.Text(job.RouteRefusals)
	if refusals == "" {
		return nil
	}
	return in.say("no route", waiting+"the pool has no machine that runs jobs, and no route takes it now: %s", refusals).
		fix("It is routed as soon as one does. To see the routes, on the access point", []string{"kuntur", "job-router-info", "-config"})
}

func (in *inquiry) noteRoute(e *Explanation) {
	if refusals := in.has.Text(job.RouteRefusals); refusals != "" && e.Cause != "no route" {
		e.add("No route takes it now: %s", refusals)
	}
	if from := in.has.Text(job.RoutedFrom); from != "" {
		e.add("Job %v is the copy that route %s made of job %s", in.ID, in.has.Text("RouteName"), from)
	}
	if failures := in.has.Int(job.RouteFailures); failures > 0 && e.Cause != "route failed" {
		e.add("Routes have failed job %v %s, last %s: %s", in.ID, phrase.Count(failures, "time"), in.has.Text(job.LastRoute), in.has.Text(job.RouteFailureReason))
	}
	if id := in.has.Text(job.RoutedTo); id != "" && (in.status == job.Held || in.status == job.Removed) && in.has.Bool("RoutedEventDue", false) {
		e.add("Its routed copy, job %s, is being stopped; the log hears of this when that has gone", id)
	} else if id != "" && in.status == job.Completed {
		e.add("It ran as its routed copy, job %s", id)
	}
}
