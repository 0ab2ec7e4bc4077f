package wait

import (
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
)

type state uint8

const (
	unseen state = iota
	pending
	ended
	settled // ended in an earlier file of the same name
)

// A tally counts the jobs of a log that have ended, and those that have yet to.
type tally struct {
	states         map[int64]state // by [job.ID.Key]
	pending, ended int
	factories      map[int]bool // clusters that may still get jobs
}

func (t *tally) noteFactory(event eventlog.Raw) {
	switch event.Type {
	case eventlog.TypeClusterSubmit:
		if t.factories == nil {
			t.factories = map[int]bool{}
		}
		t.factories[event.Cluster] = true
	case eventlog.TypeClusterRemove:
		delete(t.factories, event.Cluster)
	}
}

// allDone is for a wait for every job, or for one alone.
func (t *tally) allDone(one bool) bool {
	return t.pending == 0 && (len(t.factories) == 0 || one && t.ended > 0)
}

func (t *tally) note(event eventlog.Raw) {
	key := job.ID{Cluster: event.Cluster, Proc: event.Proc}.Key()
	switch event.Type {
	case eventlog.TypeSubmit:
		// A job that has ended is submitted again when a new pool, counting from 1, appends to an old log.
		if was := t.states[key]; was == unseen || was == ended {
			t.states[key] = pending
			t.pending++
		}
	case eventlog.TypeTerminated, eventlog.TypeAborted:
		was := t.states[key]
		if was == pending {
			t.pending--
		}
		if was == pending || was == unseen {
			t.states[key] = ended
			t.ended++
		}
	}
}

// settle keeps the jobs that have ended from counting twice, should the log's successor be a copy of it.
func (t *tally) settle() {
	for key, was := range t.states {
		if was == ended {
			t.states[key] = settled
		}
	}
}
