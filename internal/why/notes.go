package why

import (
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
)

// notes add what is worth knowing whatever the cause.
var notes = []func(*inquiry, *Explanation){
	(*inquiry).noteNode, (*inquiry).noteRoute, (*inquiry).noteStop, (*inquiry).noteRetry, (*inquiry).noteEviction, (*inquiry).noteRelease, (*inquiry).noteForecast, (*inquiry).noteLog,
	(*inquiry).noteNodes, (*inquiry).noteWithheld, (*inquiry).noteOldWindows, (*inquiry).noteException, (*inquiry).noteFlock, (*inquiry).notePilots, (*inquiry).noteGuards,
}

func (in *inquiry) noteStop(e *Explanation) {
	switch run := in.Standing.GetRun(); {
	case !run.GetStopping():
	case run.Lost != 0:
		e.add("The machine of its run is out of reach, so that run counts as alive until its lease ends at %s", in.when(time.Unix(run.LeaseEnds, 0)))
	case run.StopDelayed:
		e.add("The order to stop its run waits its turn, as the site's JOB_STOP_DELAY and JOB_STOP_COUNT ask")
	default:
		e.add("Its run has been told to stop, and is killed if it outlasts its job_max_vacate_time")
	}
}

func (in *inquiry) noteRetry(e *Explanation) {
	runs := in.has.Int("NumJobCompletions")
	if runs == 0 || in.status != job.Idle && !in.status.Active() || in.has.Text("RequeueReason") == "" {
		return
	}
	if retries, ok := in.has.Value("JobMaxRetries").AsInt(); ok {
		e.add("It is being tried again: its last run %s, and this is retry %d of %d", in.exit(), runs, retries)
	} else {
		e.add("It is to run again: its last run %s, and its on_exit_remove, %s, was false", in.exit(), show(in.Job.Get("OnExitRemove")))
	}
}

func (in *inquiry) noteEviction(e *Explanation) {
	if times := in.has.Int("NumVacates"); times > 0 && !in.Standing.GetRun().GetStopping() {
		reason := in.has.Text("VacateReason")
		if job.HoldCode(in.has.Int("VacateReasonCode")) == job.HoldOutOfResources {
			reason, _, _ = strings.Cut(reason, ". ") // the advice that follows is for a job that was not retried
		}
		e.add("It has been evicted %s, last for this: %s", phrase.Count(times, "time"), reason)
	}
}

func (in *inquiry) noteRelease(e *Explanation) {
	if reason := in.has.Text("LastHoldReason"); reason != "" && (in.status == job.Idle || in.status.Active()) {
		e.add("It was held before: %s", reason)
	}
}

func (in *inquiry) noteForecast(e *Explanation) {
	if forecast := in.Standing.GetForecast(); forecast != nil {
		due := "any moment now"
		if forecast.At > in.Now.Unix() {
			due = "from about " + in.when(time.Unix(forecast.At, 0))
		}
		e.add("If nothing changes, policy will %s it %s, with the reason: %s", forecast.Action, due, forecast.Reason)
	}
}

func (in *inquiry) noteLog(e *Explanation) {
	if trouble := in.has.Text("UserLogError"); trouble != "" {
		e.add("Its events are not reaching its log, and are kept until they can: %s", trouble)
	}
}

// noteGuards keeps an edit that the site forbids from being offered as if it would work.
func (in *inquiry) noteGuards(e *Explanation) {
	edited := func(attributes []string) string {
		for _, command := range e.Commands {
			for _, attribute := range attributes {
				if slices.Equal(command[:2], []string{"kuntur", "qedit"}) && slices.ContainsFunc(command[2:], func(word string) bool { return strings.EqualFold(word, attribute) }) {
					return attribute
				}
			}
		}
		return ""
	}
	if attribute := edited(in.Standing.GetImmutable()); attribute != "" {
		e.fix(sentence(e.Remedy) + " That takes a new submit, since the site's IMMUTABLE_JOB_ATTRS lists " + attribute)
	} else if attribute := edited(in.Standing.GetProtected()); attribute != "" {
		e.add("Only a superuser of the queue can edit %s, since the site's PROTECTED_JOB_ATTRS lists it", attribute)
	}
}
