package queue

import (
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
)

// An Event is bound for one user's log.
type Event struct {
	Owner, Log string
	eventlog.Event
}

func (q *Queue) log(now time.Time, j *Job, body eventlog.Body) {
	if path := j.Log(); path != "" {
		q.effects.Events = append(q.effects.Events, Event{j.Cluster.Owner, path, j.event(now, body)})
	}
}
