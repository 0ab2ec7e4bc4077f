package queue

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
)

// ChirpSet sets the attributes that a running job may, of those that it asks to, and returns the first refusal.
// The attributes have been checked for their syntax.
func (q *Queue) ChirpSet(now time.Time, id job.ID, set job.Packed) (refusal error) {
	id = q.leadID(id)
	j := q.find(id)
	guard := chirp.GuardOf(j, func(yield func(string) bool) {
		for name := range (j.Cluster.Packed() + j.Own).All() {
			if !yield(name) {
				return
			}
		}
	})
	change := j.edit(now)
	for name, text := range set.All() {
		err := guard.Permit(name, text)
		if err == nil && (protected(name) || q.site.Policy.Guards(name, false) != "") {
			err = fmt.Errorf("a job may not set %s", name)
		}
		if refusal = cmp.Or(refusal, err); err == nil {
			change.Raw(name, text)
		}
	}
	edited := change.done()
	if size := len(edited.Own); size > len(j.Own) && (size > chirp.MaxOwnBytes || size+j.Cluster.Size() > job.MaxAdBytes) {
		return fmt.Errorf("the job's own attributes would be past the limit of %d KiB", chirp.MaxOwnBytes>>10)
	}
	if edited.Own != j.Own {
		r := q.runs[id]
		r.Edited = true
		q.orderUpdate(r, edited) // the machine's policy may depend on it
		q.save(now, edited)
		for _, companion := range q.companionsOf(j) { // what one node sets, any may get
			q.save(now, companion.with(change.Packed()))
		}
	}
	return refusal
}

// ChirpLog puts a running job's message in its log, if it has one.
func (q *Queue) ChirpLog(now time.Time, id job.ID, message string) error {
	if len(message) > chirp.MaxMessageBytes {
		return fmt.Errorf("the message is past the limit of %d KiB", chirp.MaxMessageBytes>>10)
	}
	id = q.leadID(id)
	if r := q.runs[id]; r.Logged {
		return errors.New("the log already has the end of this run")
	}
	q.log(now, q.find(id), eventlog.Generic{Info: message})
	return nil
}
