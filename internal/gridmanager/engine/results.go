package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Done takes a call's results.
func (e *Engine) Done(now time.Time, call *Call) {
	at := e.resources[call.Resource]
	for _, r := range call.of {
		r.busy = false
	}
	if call.Verb != Follow && call.Verb != Cancel {
		at.calls--
		e.doneForRun(now, at, call, call.of[0])
		return
	}
	at.surveying, at.suspect, at.asked, at.took = false, false, now, now.Sub(call.began)
	refusal, refused := errors.AsType[*backend.Refusal](call.Err)
	switch {
	case call.Verb == Cancel:
		e.doneCancelling(now, at, call)
	case refused:
		e.setTrouble(now, at, "")
		for _, r := range call.of {
			e.refuse(r, refusal)
		}
	case call.Err != nil:
		e.setTrouble(now, at, call.Err.Error())
	default:
		e.setTrouble(now, at, "")
		for i, r := range call.of {
			e.see(now, at, r, call.Sightings[i])
		}
	}
}

// doneCancelling leaves it to the next Follow to say whether the resource is down. One that answers and will not cancel
// would otherwise go and come back several times a second, in the logs of all its jobs.
func (e *Engine) doneCancelling(now time.Time, at *resource, call *Call) {
	stays := ""
	if call.Err == nil {
		at.cancels = setback{}
	} else {
		at.cancels.suffer(now, e.settings)
		stays = "it cannot be cancelled: " + call.Err.Error()
	}
	for _, r := range call.of {
		r.cancelled, r.stays = call.Err == nil, stays
	}
}

func (e *Engine) doneForRun(now time.Time, at *resource, call *Call, r *run) {
	refusal, refused := errors.AsType[*backend.Refusal](call.Err)
	switch {
	case call.Err != nil && !refused && (call.Verb != Forget || r.ID != ""):
		if _, undone := errors.AsType[backend.Undone](call.Err); call.Verb == Submit && !undone {
			r.stage = doubtful
		}
		// A resource may answer questions and still take no jobs, so only a Follow says that it is down.
		at.setbackOf(call.Verb, r).suffer(now, e.settings)
		for _, waiting := range at.runs {
			if state := waiting.told; waiting == r || call.Verb == Submit && waiting.stage == unsent && !waiting.busy {
				state.reason = call.Err.Error()
				e.tell(waiting, state)
			}
		}
		at.suspect = true
		return
	case call.Verb == Forget:
		delete(e.byKey, r.Key)
		e.report(r, &wire.GridReport{Report: &wire.GridReport_Cleared{Cleared: true}})
	case refused:
		e.refuse(r, refusal)
	case call.Verb == Collect:
		at.submits.until = time.Time{} // there may be room now
		e.decide(r, r.end)
	default:
		r.ID, r.stage = call.ID, queued
		e.tell(r, progress{id: r.ID, status: "IDLE"})
	}
	at.submits.failures = 0
	if at.trouble == "" {
		at.changed = now
	}
}

func (e *Engine) see(now time.Time, at *resource, r *run, seen backend.Sighting) {
	// Only a sighting that follows a cancellation shows that the run will not come after all.
	confirmed := r.cancelled
	r.ID, r.cancelled = cmp.Or(seen.ID, r.ID), false
	switch {
	case seen.Phase == backend.Absent && r.stop:
		if confirmed {
			e.decide(r, &wire.Finished{Stopped: true})
		} else if state := r.told; r.stays != "" {
			state.reason = r.stays
			e.tell(r, state)
		}
	case seen.Phase == backend.Absent && r.stage == doubtful:
		r.stage, r.Missed = unsent, true
	case seen.Phase == backend.Absent:
		e.refuse(r, &backend.Refusal{Reason: fmt.Sprintf("the resource %s no longer knows the job, which it called %s, and left no record of its end", at.name, r.ID)})
	default:
		status := [...]string{backend.Waiting: "IDLE", backend.Running: "RUNNING", backend.Over: "COMPLETED"}[seen.Phase]
		state := progress{id: r.ID, status: status, reason: cmp.Or(r.stays, seen.Reason), host: seen.Host}
		if !seen.Started.IsZero() {
			state.started = seen.Started.Unix()
		}
		if state.status != r.told.status {
			at.changed = now
		}
		e.tell(r, state)
		if r.stage = queued; seen.Phase == backend.Over {
			r.stage, r.end = over, seen.End
		}
	}
}

func (e *Engine) tell(r *run, state progress) {
	if state != r.told {
		r.told = state
		e.report(r, &wire.GridReport{Report: &wire.GridReport_Progress{Progress: &wire.GridProgress{
			Id: state.id, Status: state.status, Reason: state.reason, Started: state.started, Host: state.host,
		}}})
	}
}

func (e *Engine) refuse(r *run, refusal *backend.Refusal) {
	e.decide(r, &wire.Finished{
		Exit: r.end.GetExit(), Usage: r.end.GetUsage(),
		Failure: &wire.Failure{Code: int32(refusal.Code), Subcode: refusal.Subcode, Reason: refusal.Reason},
	})
}

func (e *Engine) decide(r *run, end *wire.Finished) {
	if r.stage = decided; r.gone {
		r.stage = concluded
	}
	e.report(r, &wire.GridReport{Report: &wire.GridReport_Outcome{Outcome: end}})
}

func (e *Engine) report(r *run, report *wire.GridReport) {
	if !r.gone {
		report.Job, report.Key = r.Job.Key(), r.Key
		e.reports = append(e.reports, report)
	}
}

func (e *Engine) setTrouble(now time.Time, at *resource, trouble string) {
	if trouble == at.trouble && at.told {
		return
	}
	if (trouble == "") != (at.trouble == "") {
		at.changed = now
	}
	at.trouble, at.told = trouble, true
	e.reports = append(e.reports, &wire.GridReport{Report: &wire.GridReport_Health{Health: &wire.GridHealth{Resource: string(at.name), Trouble: trouble}}})
}
