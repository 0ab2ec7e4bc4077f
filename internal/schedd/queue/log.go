package queue

import (
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
)

// An Event is something that happened to a job. Package scribe decides who hears of it.
type Event struct {
	eventlog.Event
	Job  *Job
	Slot classad.Scope // for the start of a run, if its claim is known
}

func (q *Queue) log(now time.Time, j *Job, body eventlog.Body) {
	event := Event{Event: j.event(now, body), Job: j}
	if r := q.runs[j.ID()]; r != nil && body.Type() == eventlog.TypeExecute {
		if c := r.worker.busy[r.attempt]; c != nil {
			event.Slot = c.slot
		}
	}
	if j.isCopy() {
		q.overhear(j, body)
	}
	if q.effects.Events == nil {
		q.effects.Events = make([]Event, 0, q.lastTaken)
	}
	q.effects.Events = append(q.effects.Events, event)
}
