package policy

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/cron"
)

// leastPreparation is the time that a deferred job gets to find a slot, whatever it asks for.
const leastPreparation = 5 * time.Second

// deferral decides when an idle job may look for a slot, where it then waits for its moment.
func (j *judge) deferral() {
	now := j.has.Now
	j.waitUntil(time.Unix(j.has.Int("JobCoolDownExpiration"), 0))
	if j.Traits&Deferred == 0 {
		return
	}
	schedule, recurs, err := scheduleOf(j.has)
	start, deadline, deferred := j.has.Deferral()
	_, fixed := j.own("DeferralTime").Constant()
	switch missed := deferred && !now.Before(deadline); {
	case err != nil:
		j.verdict = Verdict{Action: Hold, Code: job.HoldBadCron, Reason: err.Error()}
	case recurs && (missed || !deferred):
		j.nextOccurrence(schedule, missed, start)
	case !deferred:
	case !fixed: // such as time() + 60, which would never come
		j.verdict = Verdict{Action: Edit, Set: job.Packed(fmt.Sprintf("DeferralTime = %d\n", start.Unix()))}
	case missed:
		j.verdict = Verdict{Action: Hold, Code: job.HoldMissedDeferral, Reason: job.MissedDeferral(start, deadline)}
	default:
		j.waitUntil(start.Add(-max(job.Seconds(j.has.Int("DeferralPrepTime")), leastPreparation)))
		j.changesAt(deadline)
	}
}

func (j *judge) waitUntil(due time.Time) {
	if j.has.Now.Before(due) {
		j.verdict.Waits = true
		j.changesAt(due)
	}
}

// nextOccurrence goes on with the schedule even after a miss, as cron does.
func (j *judge) nextOccurrence(schedule cron.Schedule, missed bool, earlier time.Time) {
	next, ok := schedule.Next(j.has.Now)
	if !ok {
		j.verdict = Verdict{Action: Hold, Code: job.HoldBadCron, Reason: "The job's cron_day_of_month never comes in its cron_month"}
		return
	}
	var set job.Changes
	if set.Int("DeferralTime", next.Unix()); missed {
		set.Int("LastMissedDeferralTime", earlier.Unix())
	}
	j.verdict = Verdict{Action: Edit, Set: set.Packed()}
}

func scheduleOf(has job.Attributes) (schedule cron.Schedule, recurs bool, failures error) {
	for i, field := range cron.Fields() {
		value := has.Value(field.Attribute)
		if value.IsUndefined() {
			continue
		}
		text, isText := value.AsString()
		if !isText {
			text = value.String()
		}
		set, err := field.Parse(text)
		if schedule[i], recurs = set, true; err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %.200w", field.Attribute, err))
		}
	}
	return schedule, recurs, failures
}

// NextStart returns the first occurrence of a job's cron schedule after a time, or false if it has none.
func NextStart(has job.Attributes, after time.Time) (time.Time, bool) {
	if schedule, recurs, err := scheduleOf(has); recurs && err == nil {
		return schedule.Next(after)
	}
	return time.Time{}, false
}

// Reschedules reports whether an edit changes a job's cron schedule, and leaves its DeferralTime to follow.
func Reschedules(set job.Packed) bool {
	sets := func(name string) bool { _, ok := set.Text(name); return ok }
	fields := cron.Fields()
	return !sets("DeferralTime") && slices.ContainsFunc(fields[:], func(f cron.Field) bool { return sets(f.Attribute) })
}

// Recurs reports whether a job has a cron schedule.
func Recurs(has job.Attributes) bool {
	_, recurs, _ := scheduleOf(has)
	return recurs
}
