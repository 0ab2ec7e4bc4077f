package queue

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// AwaitsInputs reports whether the job is held until its inputs have been spooled.
func (j *Job) AwaitsInputs() bool { return j.Status == job.Held && job.Of(j).AwaitsInputs() }

// NoteInputs changes the attributes of a job that awaits its inputs still.
func (q *Queue) NoteInputs(now time.Time, id job.ID, set job.Packed) {
	if j := q.find(id); j != nil && j.AwaitsInputs() {
		q.set(now, j, Action{set: set})
	}
}

// InputsArrived releases those of some jobs that await their inputs still. The ids are in order.
func (q *Queue) InputsArrived(now time.Time, ids []job.ID) {
	var arrived job.Changes
	arrived.Int("StageInFinish", now.Unix())
	var waited []job.ID
	for _, id := range ids { // first, since the other parts of a parallel job follow its lead out of the hold
		if j := q.find(id); j != nil && j.AwaitsInputs() {
			q.set(now, j, Action{set: arrived.Packed()})
			waited = append(waited, id)
		}
	}
	for _, id := range waited {
		if j := q.find(id); !j.IsCompanion() {
			change := j.edit(now)
			change.release("Data files spooled")
			q.save(now, change.finish()) // the log has not heard of the hold either
		}
	}
}

// NextIfHeld returns the cluster's next job as it was submitted, if it is to be held. It admits nothing.
func (a *Admission) NextIfHeld(raw job.Packed) (_ *Job, held bool) {
	if status, _ := initialStatus(raw, a.status); status != job.Held || raw.Check() != nil { // Next reports the errors
		return nil, false
	}
	return RestoreJob(a.raw, a.jobs, job.Held, a.now.Unix(), raw.Filter(unprotected)), true
}
