package queue

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An Action is a checked request to change jobs.
type Action struct {
	verb      wire.Verb
	reason    string
	code      job.HoldCode
	subcode   int64
	set       job.Packed
	superuser bool
}

// NewAction checks a user's request.
func (s Site) NewAction(request *wire.Action, caller string, superuser bool) (Action, error) {
	tool, known := map[wire.Verb]string{
		wire.Verb_HOLD: "condor_hold", wire.Verb_RELEASE: "condor_release", wire.Verb_REMOVE: "condor_rm",
		wire.Verb_FORCE_REMOVE: "condor_rm", wire.Verb_EDIT: "condor_qedit", wire.Verb_ADD_PRIORITY: "condor_prio",
		wire.Verb_SUSPEND: "condor_suspend", wire.Verb_CONTINUE: "condor_continue",
		wire.Verb_VACATE: "condor_vacate_job", wire.Verb_VACATE_FAST: "condor_vacate_job",
	}[request.Verb]
	action := Action{
		verb: request.Verb, code: job.VacateByUser, subcode: request.Subcode, set: job.Packed(request.Set), superuser: superuser,
		reason: fmt.Sprintf("%s (by user %s)", cmp.Or(request.Reason, "via "+tool), caller),
	}
	switch request.Verb {
	case wire.Verb_HOLD:
		action.code = job.HoldByUser
	case wire.Verb_ADD_PRIORITY:
		action.set = "JobPrio = 0\n" // for the checks below
	}
	if !known {
		return action, errors.New("this schedd does not know the action")
	}
	if len(request.Reason) > job.MaxReason {
		return action, fmt.Errorf("the reason is past the limit of %d bytes", job.MaxReason)
	}
	for name := range action.set.All() {
		if !Editable(name) {
			return action, fmt.Errorf("attribute %s cannot be edited", name)
		}
		if knob := s.Policy.Guards(name, superuser); knob != "" {
			return action, fmt.Errorf("attribute %s cannot be edited, since %s lists it", name, knob)
		}
	}
	return action, action.set.Check()
}

// OpenToSuperusers reports whether they may apply the action to anyone's jobs. An edit could make a job do anything in
// its owner's name, so they get only to set the priority, and what the site has reserved for them.
func (s Site) OpenToSuperusers(action Action) bool {
	for name := range action.set.All() {
		if !strings.EqualFold(name, "JobPrio") && s.Policy.Guards(name, false) == "" {
			return false
		}
	}
	return true
}

// Act applies an action to a job that a selection picked from a snapshot, if it would pick it still.
func (q *Queue) Act(now time.Time, picked *Job, by Selection, action Action) wire.ActionResult {
	if picked.IsCompanion() {
		if result, done := q.actOnCompanion(now, picked, by, action); done {
			return result
		}
	}
	j := q.find(picked.ID())
	if j == nil || j != picked && !by.Picks(now, j) {
		return wire.ActionResult_NOT_FOUND
	}
	if result, done := q.actOnRouted(now, j, action); done {
		return result
	}
	switch action.verb {
	case wire.Verb_HOLD:
		return q.hold(now, j, action)
	case wire.Verb_RELEASE:
		if !action.superuser && j.Status == job.Held && q.site.Policy.ReleasedTooOften(j.at(now)) {
			return wire.ActionResult_TOO_OFTEN
		}
		return q.release(now, j, action)
	case wire.Verb_SUSPEND:
		return q.suspend(now, j, job.Suspended)
	case wire.Verb_CONTINUE:
		return q.suspend(now, j, job.Running)
	case wire.Verb_VACATE, wire.Verb_VACATE_FAST:
		return q.vacate(now, j, action)
	case wire.Verb_ADD_PRIORITY:
		action.set = stepped(j, "JobPrio", action.subcode)
		return q.set(now, j, action)
	case wire.Verb_REMOVE:
		return q.remove(now, j, action)
	case wire.Verb_FORCE_REMOVE:
		return q.forceRemove(now, j)
	default:
		return q.set(now, j, action)
	}
}

// stepped returns the edit that adds to a priority, within its range.
func stepped(ad classad.Scope, name string, step int64) job.Packed {
	const most = math.MaxInt32
	within := func(n int64) int64 { return min(max(n, -most), most) }
	return job.Packed(fmt.Sprintf("%s = %d\n", name, within(within(job.Of(ad).Int(name))+within(step))))
}

func (q *Queue) hold(now time.Time, j *Job, action Action) wire.ActionResult {
	switch {
	// A user's hold replaces one of another kind, which a policy might otherwise release.
	case j.Status == job.Held && job.HoldCode(j.at(now).Int("HoldReasonCode")) == job.HoldByUser, j.AwaitsInputs():
		return wire.ActionResult_ALREADY_DONE
	case j.Status.Ended():
		return wire.ActionResult_WRONG_STATUS
	}
	change := j.edit(now)
	change.hold(action.code, action.subcode, action.reason)
	q.interrupt(now, j, change.finish())
	return wire.ActionResult_DONE
}

func (q *Queue) release(now time.Time, j *Job, action Action) wire.ActionResult {
	if j.Status != job.Held || j.AwaitsInputs() {
		return wire.ActionResult_WRONG_STATUS
	}
	change := j.edit(now)
	change.release(action.reason)
	q.interrupt(now, j, change.finish())
	return wire.ActionResult_DONE
}

func (q *Queue) remove(now time.Time, j *Job, action Action) wire.ActionResult {
	if j.Status == job.Removed {
		return wire.ActionResult_ALREADY_DONE
	}
	change := j.edit(now)
	change.status = job.Removed
	if j.Status == job.Held {
		change.forgetHold()
	}
	change.Text("RemoveReason", action.reason)
	if j.Status == job.Completed {
		q.save(now, change.done()) // its log has a terminal event already
	} else {
		q.interrupt(now, j, change.finish())
	}
	return wire.ActionResult_DONE
}

func (q *Queue) forceRemove(now time.Time, j *Job) wire.ActionResult {
	if j.Status != job.Removed {
		return wire.ActionResult_WRONG_STATUS
	}
	if run := q.runs[j.ID()]; run != nil {
		q.orderKill(run.worker, run.attempt)
		q.dropNodes(run)
		q.endRun(now, run, &wire.Finished{})
	}
	if j = q.find(j.ID()); j != nil {
		q.archive(now, j)
	}
	return wire.ActionResult_DONE
}

func (q *Queue) set(now time.Time, j *Job, action Action) wire.ActionResult {
	change := j.edit(now)
	for name, text := range action.set.All() {
		change.Raw(name, text)
	}
	edited, r := change.done(), q.runs[j.ID()]
	if policy.Reschedules(action.set) {
		// A job that waits in its slot would start at once if it had no time. One that has started gets its next at the end.
		if _, occurs := policy.NextStart(edited.at(now), now); r == nil || occurs && !r.Started {
			change = edited.edit(now)
			change.reschedule(now)
			edited = change.done()
		}
	}
	if len(edited.Own)+j.Cluster.Size() > job.MaxAdBytes {
		return wire.ActionResult_DENIED
	}
	if r != nil {
		if job.Lease(edited) < job.Lease(j) {
			return wire.ActionResult_WRONG_STATUS // the startd counts on the lease that the run began with
		}
		r.Edited = true
		q.orderUpdate(r, edited)
	}
	q.save(now, edited)
	return wire.ActionResult_DONE
}

// interrupt moves a job to the state that a user asked for. If the job is running, the log hears of it when
// the run has stopped, so that whoever waits on the log finds the processes gone.
func (q *Queue) interrupt(now time.Time, before, after *Job) {
	if l := q.routing.links[before.ID()]; l != nil {
		q.interruptRouted(now, l, before, after)
		return
	}
	run := q.runs[before.ID()]
	switch {
	case run.awaitsResource():
	case run != nil && before.Status.Active():
		q.stop(now, run, after)
	case run != nil && !run.Logged:
		// A second command cannot wait as well, or the log would have them out of order.
		run.Logged = true
		if !run.ByPolicy && (run.Started || !run.onGrid()) {
			q.log(now, before, evicted(before.at(now), &wire.Finished{}))
		}
		q.announce(now, before)
		fallthrough
	default:
		q.announce(now, after)
	}
	q.save(now, after)
}

// announce logs the state that a job was put in.
func (q *Queue) announce(now time.Time, j *Job) {
	if event := putIn(j.Status, j.at(now)); event != nil {
		q.log(now, j, event)
	}
}

func (e *edit) hold(code job.HoldCode, subcode int64, reason string) {
	e.status = job.Held
	e.Text("HoldReason", reason)
	e.Int("HoldReasonCode", int64(code))
	e.Int("HoldReasonSubCode", subcode)
	e.retire("ReleaseReason")
	e.countReason("NumHolds", code)
}

func (e *edit) forgetHold() {
	e.retire("HoldReason")
	e.retire("HoldReasonCode")
	e.retire("HoldReasonSubCode")
}

func (e *edit) release(reason string) {
	e.status = job.Idle
	e.forgetHold()
	e.Text("ReleaseReason", reason)
}
