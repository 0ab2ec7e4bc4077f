package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/standin"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// interruptRouted is [Queue.interrupt] for an original.
func (q *Queue) interruptRouted(now time.Time, l *link, before, after *Job) {
	has, change := before.at(now), after.edit(now)
	if has.Bool(eventDue, false) { // a second command cannot wait as well, or the log would have them out of order
		q.catchUp(now, before)
		change.Bool(runLogged, false)
	}
	change.Bool(eventDue, after.Status != job.Idle)
	if after.Status == job.Idle {
		q.announce(now, after)
	}
	change.Bool(copyWithdrawn, true)
	q.save(now, change.finish())
	fate := map[job.Status]string{job.Held: "held", job.Removed: "removed", job.Idle: "released"}[after.Status]
	q.withdraw(now, l, fmt.Sprintf("its original, job %v, was %s", before.ID(), fate))
}

// actOnRouted does what an action on an original or a copy means for the other, and reports whether that is all.
func (q *Queue) actOnRouted(now time.Time, j *Job, action Action) (_ wire.ActionResult, done bool) {
	if l := q.linkOf(j); l != nil && action.verb == wire.Verb_FORCE_REMOVE && j.Status == job.Removed {
		if original := q.find(l.original); original.Status != job.Held {
			reason := fmt.Sprintf("Its routed copy, job %v, was removed by force and may still be running; release the job when that has stopped", j.ID())
			q.hold(now, original, Action{code: job.HoldByUser, reason: reason})
		}
	}
	l := q.routing.links[j.ID()]
	if l == nil {
		return 0, false
	}
	switch live := !l.left && !j.at(now).Bool(copyWithdrawn, false); action.verb {
	case wire.Verb_SUSPEND, wire.Verb_CONTINUE, wire.Verb_VACATE, wire.Verb_VACATE_FAST:
		if !live {
			return wire.ActionResult_WRONG_STATUS, true
		}
		return q.Act(now, l.copy, Selection{}, action), true
	case wire.Verb_FORCE_REMOVE:
		if j.Status != job.Removed {
			break
		} else if !l.left {
			q.forceRemove(now, l.copy)
		}
		q.untie(now, l, j)
		if j = q.find(j.ID()); j != nil {
			q.archive(now, j)
		}
		return wire.ActionResult_DONE, true
	case wire.Verb_EDIT, wire.Verb_ADD_PRIORITY:
		// What the route has set stands.
		action.set = action.set.Filter(func(name string) bool {
			return !standin.Withheld(name) && j.exprText(name) == l.copy.exprText(name)
		})
		if live && action.set != "" {
			q.Act(now, l.copy, Selection{}, action)
		}
	}
	return 0, false
}

// Targets leaves out the copies that a step of priority reaches through their originals, since a second step would add to the first.
func (a Action) Targets(picked []*Job) []*Job {
	if a.verb != wire.Verb_ADD_PRIORITY {
		return picked
	}
	reached := map[string]bool{}
	for _, j := range picked {
		if copied := job.Of(j).Text(job.RoutedTo); copied != "" {
			reached[copied] = true
		}
	}
	return slices.DeleteFunc(picked, func(j *Job) bool { return len(reached) > 0 && reached[j.ID().String()] })
}

func (j *Job) exprText(name string) string {
	if expr := j.Lookup(classad.NameOf(name)); expr != nil {
		return expr.String()
	}
	return ""
}

// runnerOf returns the copy that runs for a job, or else the job itself.
func (q *Queue) runnerOf(id job.ID) job.ID {
	if l := q.routing.links[id]; l != nil && !l.left {
		return l.copy.ID()
	}
	return id
}

// phaseOf says of an original what [policy.Case] wants to know of a run.
func (q *Queue) phaseOf(l *link, j *Job) (executes, stopping bool) {
	r := q.runs[l.copy.ID()]
	return job.Of(j).Bool(runLogged, false), !j.Status.Active() || r != nil && r.Vacating
}

// unloggedRouted adds the originals to what [Queue.Unlogged] returns.
func (q *Queue) unloggedRouted(s Selection, logged map[job.ID]job.Status) {
	for id := range q.routing.links {
		if !s.Covers(id) {
			continue
		}
		j := q.find(id)
		if has := job.Of(j); has.Bool(runLogged, false) && !j.Status.Active() {
			logged[id] = job.Running
		} else if !has.Bool(runLogged, false) && (j.Status.Active() || has.Bool(eventDue, false)) {
			logged[id] = job.Idle
		}
	}
}
