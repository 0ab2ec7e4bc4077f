package queue

import "time"

// Bury gives up the runs of startds whose processes are known to have ended, without waiting for their leases.
// One that is connected is not dead, whatever anyone says.
func (q *Queue) Bury(now time.Time, startds []string) {
	for _, startd := range startds {
		w := q.absent[startd]
		if w == nil {
			continue
		}
		for _, id := range sortedIDs(w.runs) {
			q.abandon(now, w.runs[id], "The execute machine was a pilot, and its allocation has ended")
		}
		q.expire(now, w)
		q.kinds.urgent = true
	}
}
