package queue

import (
	"container/heap"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// alarms holds at most one time for each job, as a heap.
type alarms struct {
	list []alarm
	at   map[job.ID]int
}

type alarm struct {
	due time.Time
	job job.ID
}

// set replaces a job's alarm. The zero time clears it.
func (a *alarms) set(id job.ID, due time.Time) {
	if at, ok := a.at[id]; ok {
		heap.Remove(a, at)
	}
	if !due.IsZero() {
		heap.Push(a, alarm{due, id})
	}
}

func (a *alarms) next() time.Time {
	if len(a.list) == 0 {
		return time.Time{}
	}
	return a.list[0].due
}

func (a *alarms) pop(now time.Time) (job.ID, bool) {
	if len(a.list) == 0 || now.Before(a.list[0].due) {
		return job.ID{}, false
	}
	return heap.Pop(a).(alarm).job, true
}

func (a *alarms) Len() int           { return len(a.list) }
func (a *alarms) Less(i, j int) bool { return a.list[i].due.Before(a.list[j].due) }

func (a *alarms) Swap(i, j int) {
	a.list[i], a.list[j] = a.list[j], a.list[i]
	a.at[a.list[i].job], a.at[a.list[j].job] = i, j
}

func (a *alarms) Push(added any) {
	a.at[added.(alarm).job], a.list = len(a.list), append(a.list, added.(alarm))
}

func (a *alarms) Pop() any {
	last := a.list[len(a.list)-1]
	a.list = a.list[:len(a.list)-1]
	delete(a.at, last.job)
	return last
}
