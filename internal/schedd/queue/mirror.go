package queue

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/standin"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/schedd/router"
)

// A routed job's copy is to it what a run is to any other. What the copy does reaches the original in the same commit,
// and the original's own policy decides what an exit means. A copy that is no longer wanted is removed, and until it
// has left the queue its original neither starts, nor leaves, nor tells its log of a hold or a removal.

// These attributes of an original keep that state across a restart.
const (
	copyWithdrawn = "RoutedCopyWithdrawn" // nothing that the copy does counts any more
	runLogged     = "RoutedRunLogged"     // the log has an event 001 that nothing has answered; it is defined while there is a copy
	eventDue      = "RoutedEventDue"      // the log has yet to hear of the job's hold or removal
)

// A link ties an original to its copy.
type link struct {
	original job.ID
	copy     *Job // its latest state
	left     bool // the queue
	stirred  bool
	events   []eventlog.Body // that the original has not had
}

func (j *Job) isCopy() bool {
	return j.Cluster.traits&policy.Routed != 0 && j.Cluster.has(job.RoutedFrom)
}

// hasCopy needs no link, which a job that is being loaded has yet to get.
func (j *Job) hasCopy() bool { return j.traits&policy.Routed != 0 && overrides(j.Own, runLogged) }

func routeOf(copied *Job) string { return job.Of(copied.Cluster).Text("RouteName") }

// linkOf returns the link of a job that is a copy, or nil if it has none, or no longer.
func (q *Queue) linkOf(j *Job) *link {
	if !j.isCopy() {
		return nil
	}
	from, _ := job.ParseID(job.Of(j.Cluster).Text(job.RoutedFrom))
	if l := q.routing.links[from]; l != nil && l.copy.Cluster == j.Cluster {
		return l
	}
	return nil
}

// placeCopy follows each state of a copy. An original has the lower id, so it is loaded first.
func (q *Queue) placeCopy(j *Job) {
	q.routing.traffic.Count(routeOf(j), j.Status, 1)
	if l := q.linkOf(j); l != nil {
		q.stir(l, j)
		return
	}
	from, _ := job.ParseID(job.Of(j.Cluster).Text(job.RoutedFrom))
	if original := q.find(from); original != nil && original.hasCopy() && job.Of(original).Text(job.RoutedTo) == j.ID().String() {
		q.routing.links[from] = &link{original: from, copy: j}
	}
}

// leaveRoutes is for each state of any job that is replaced.
func (q *Queue) leaveRoutes(j *Job) {
	q.routing.unberth(j.ID())
	if j.isCopy() {
		q.routing.traffic.Count(routeOf(j), j.Status, -1)
		q.routing.roomier = true
	}
}

func (q *Queue) archiveCopy(j *Job) {
	if l := q.linkOf(j); l != nil {
		l.left = true
		q.stir(l, j)
	}
}

func (q *Queue) stir(l *link, latest *Job) {
	l.copy = latest
	if !l.stirred {
		l.stirred, q.routing.stirred = true, append(q.routing.stirred, l)
	}
}

// overhear keeps an event of a copy's for its original.
func (q *Queue) overhear(j *Job, body eventlog.Body) {
	switch body.(type) {
	case eventlog.Submit, eventlog.Held, eventlog.Released, eventlog.Aborted: // the original has its own
	default:
		if l := q.linkOf(j); l != nil {
			l.events = append(l.events, body)
			q.stir(l, l.copy)
		}
	}
}

// settleRoutes ends each commit's work.
func (q *Queue) settleRoutes(now time.Time) {
	r := &q.routing
	for len(r.stirred) > 0 { // a copy that is withdrawn here is stirred again
		l := r.stirred[0]
		r.stirred, l.stirred = r.stirred[1:], false
		if r.links[l.original] == l {
			q.mirror(now, l, q.find(l.original))
		}
	}
	r.stirred = nil
	q.fillRoutes(now)
}

func (q *Queue) mirror(now time.Time, l *link, j *Job) {
	events, has := l.events, l.copy.at(now)
	l.events = nil
	if j.at(now).Bool(copyWithdrawn, false) {
		if l.left {
			q.untie(now, l, j)
		}
		return
	}
	var end *eventlog.Terminated
	change := j.reflecting(now, l.copy)
	logged := change.was.Bool(runLogged, false)
	if status := l.copy.Status; status == job.Idle || status.Active() {
		change.status = status
	}
	change.Bool(runLogged, runLoggedAfter(logged, events))
	mirrored := change.finish()
	for _, body := range events {
		if terminated, ok := body.(eventlog.Terminated); ok {
			end = &terminated
		} else {
			q.log(now, mirrored.as(body), body)
		}
	}
	switch code := job.HoldCode(has.Int("HoldReasonCode")); {
	case l.copy.Status == job.Completed:
		q.inheritEnd(now, l, mirrored, *cmp.Or(end, new(completion(has))))
	case l.copy.Status == job.Held && (router.BlamesJob(code) || q.site.Router != nil && q.site.Router.KeepsHolds):
		change = mirrored.edit(now)
		if !router.BlamesJob(code) {
			q.routeFailed(change, routeOf(l.copy), has.Text("HoldReason"))
		}
		change.hold(code, has.Int("HoldReasonSubCode"), has.Text("HoldReason"))
		q.interrupt(now, mirrored, change.finish())
	case l.copy.Status == job.Held:
		q.takeBack(now, l, mirrored, "was held: "+has.Text("HoldReason"))
	case l.copy.Status == job.Removed:
		q.takeBack(now, l, mirrored, "was removed: "+has.Text("RemoveReason"))
	default:
		q.save(now, mirrored)
	}
}

func runLoggedAfter(logged bool, events []eventlog.Body) bool {
	for _, body := range events {
		switch body.(type) {
		case eventlog.Execute:
			logged = true
		case eventlog.Evicted, eventlog.ReconnectFailed:
			logged = false
		}
	}
	return logged
}

// as returns the job in the state that an event leaves it in, which those who follow a workflow go by.
func (j *Job) as(body eventlog.Body) *Job {
	if _, evicted := body.(eventlog.Evicted); evicted {
		return RestoreJob(j.Cluster, int(j.proc), job.Idle, j.Entered, j.Own)
	}
	return j
}

// reflecting begins an edit that gives an original what its copy's runs have left.
func (j *Job) reflecting(now time.Time, copied *Job) *edit {
	change := j.edit(now)
	for name, text := range copied.Own.All() {
		if standin.Mirrored(name) {
			change.Raw(name, text)
		}
	}
	for name := range j.Own.All() {
		if standin.Mirrored(name) && job.Of(copied).Value(name).IsUndefined() && !overrides(copied.Own, name) {
			change.Delete(name)
		}
	}
	return change
}

// inheritEnd gives an original the exit of its copy.
func (q *Queue) inheritEnd(now time.Time, l *link, j *Job, end eventlog.Terminated) {
	if route := q.site.Router.Route(routeOf(l.copy)); route != nil && q.site.Router.Failed(now, route, l.copy) {
		q.routing.traffic.Fail(now, route, j.Cluster.Owner, fmt.Sprintf("JobFailureTest was true of job %v", l.copy.ID()))
	} else if route != nil {
		q.routing.traffic.Succeed(now, route, j.Cluster.Owner)
	}
	change := j.edit(now)
	change.status = job.Running // as at any exit, even if the whole run was within one commit
	change.count("NumJobCompletions", 1)
	j = change.finish()
	verdict := q.site.Policy.AtExit(now, policy.Case{Ad: j, Status: j.Status, Traits: j.findTraits()})
	change = j.edit(now)
	change.afterExit(verdict, nil)
	q.unlink(change, l)
	after := change.finish()
	switch after.Status {
	case job.Completed:
		q.log(now, after, end)
	case job.Idle:
		q.log(now, after, eventlog.Evicted{
			Requeued: true, BySignal: end.BySignal, Code: end.Code, Reason: verdict.Reason,
			Usage: end.RunUsage, BytesSent: end.RunBytesSent, BytesReceived: end.RunBytesReceived, Resources: end.Resources,
		})
	default:
		q.announce(now, after)
	}
	q.save(now, after)
}

// takeBack takes an original back from a route that has failed it.
func (q *Queue) takeBack(now time.Time, l *link, j *Job, fate string) {
	reason, change := fmt.Sprintf("its copy, job %v, %s", l.copy.ID(), fate), j.edit(now)
	change.status = job.Idle
	change.Bool(copyWithdrawn, true)
	change.Bool(runLogged, false)
	q.routeFailed(change, routeOf(l.copy), reason)
	after := change.finish()
	if j.at(now).Bool(runLogged, false) {
		q.log(now, after, eventlog.Evicted{Reason: fmt.Sprintf("Route %s failed: %s", routeOf(l.copy), after.at(now).Text(job.RouteFailureReason))})
	}
	q.save(now, after)
	q.withdraw(now, l, "it was held, and job "+j.ID().String()+" has gone back to the queue")
}

// withdraw removes a copy, and has its link looked at even if it has gone already.
func (q *Queue) withdraw(now time.Time, l *link, why string) {
	q.stir(l, l.copy)
	if !l.left {
		q.remove(now, l.copy, Action{reason: "Removed by the job router: " + why})
	}
}

// catchUp logs the hold or the removal that was waiting for a copy to go.
func (q *Queue) catchUp(now time.Time, j *Job) {
	if has := j.at(now); has.Bool(runLogged, false) {
		q.log(now, j, eventlog.Evicted{})
	}
	q.announce(now, j)
}

// untie frees an original whose withdrawn copy has left.
func (q *Queue) untie(now time.Time, l *link, j *Job) {
	change := j.reflecting(now, l.copy)
	q.unlink(change, l)
	if change.was.Bool(eventDue, false) {
		q.catchUp(now, j)
	}
	q.save(now, change.finish())
}

func (q *Queue) unlink(e *edit, l *link) {
	delete(q.routing.links, l.original)
	for _, name := range []string{copyWithdrawn, runLogged, eventDue, "ManagedManager"} {
		e.Delete(name)
	}
	if e.status == job.Completed {
		e.Text("Managed", "ScheddDone")
	} else {
		e.Text("Managed", "Schedd")
		e.retire(job.RoutedTo)
	}
}
