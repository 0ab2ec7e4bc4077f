package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/schedd/router"
)

// A job that has any policy is judged each time that it changes, and waits for its verdict before it may start.
// Only those whose policy mentions time are judged again as they stand. The judging happens beside the queue,
// owner by owner, so that nobody's expressions hold up anybody else.

// A docket is one owner's jobs that are to be judged. Those that have changed since are passed over.
type docket struct {
	fresh   []*Job // that have changed, or whose time has come
	round   []*Job // that mention time, and have yet to be heard in this round
	timed   []*Job // for the next round
	took    time.Duration
	next    time.Time // when that begins; zero while it is not planned
	sitting bool
	inRound bool // the latest hearing was of the round

	routesTimed bool // time alone could make one of them routable
}

// A Hearing is some jobs on their way to a verdict. Nothing in it is shared with the queue.
type Hearing struct {
	policy   *policy.Site
	router   *router.Router
	docket   *docket
	jobs     []*Job
	cases    []policy.Case
	verdicts []policy.Verdict
	choices  []router.Choice
}

func (q *Queue) docketOf(j *Job) *docket {
	if q.dockets[j.Cluster.Owner] == nil {
		q.dockets[j.Cluster.Owner] = &docket{}
	}
	return q.dockets[j.Cluster.Owner]
}

func (q *Queue) summon(j *Job) {
	if j.marks&summoned == 0 {
		d := q.docketOf(j)
		d.fresh, j.marks = append(d.fresh, j), j.marks|summoned
	}
}

// Hearings returns what is to be judged now. Each must come back through [Queue.Conclude].
func (q *Queue) Hearings() (hearings []*Hearing) {
	for owner, d := range q.dockets {
		switch {
		case d.sitting:
		case len(d.fresh)+len(d.round) > 0:
			hearings = append(hearings, q.open(d))
		case len(d.timed) == 0:
			delete(q.dockets, owner)
		}
	}
	slices.SortFunc(hearings, func(a, b *Hearing) int { return cmp.Compare(a.jobs[0].Cluster.Owner, b.jobs[0].Cluster.Owner) })
	return hearings
}

func (q *Queue) open(d *docket) *Hearing {
	// The two take turns, or an owner whose jobs keep changing would never have a round.
	d.inRound = len(d.fresh) == 0 || len(d.round) > 0 && !d.inRound
	h, from := &Hearing{policy: q.site.Policy, router: q.site.Router, docket: d}, &d.fresh
	d.sitting = true
	if d.inRound {
		from = &d.round
	}
	count := min(len(*from), commandJobs)
	h.jobs, *from = (*from)[:count], (*from)[count:]
	if len(*from) == 0 {
		*from = nil
	}
	h.cases = make([]policy.Case, count)
	for i, j := range h.jobs {
		if q.find(j.ID()) == j {
			h.cases[i] = q.caseOf(j)
		}
	}
	return h
}

func (q *Queue) caseOf(j *Job) policy.Case {
	c := policy.Case{Ad: j, Status: j.Status, Traits: j.traits}
	if r := q.runs[j.ID()]; r != nil {
		c.Executes, c.Stopping = r.Started, r.Vacating || !j.Status.Active()
	} else if l := q.routing.links[j.ID()]; l != nil {
		c.Executes, c.Stopping = q.phaseOf(l, j)
	}
	return c
}

// Judge may be called from any goroutine.
func (h *Hearing) Judge(now time.Time) {
	h.verdicts = make([]policy.Verdict, len(h.cases))
	for i, c := range h.cases {
		if c.Ad != nil {
			h.verdicts[i] = h.policy.Judge(now, c)
		}
	}
	if h.router != nil {
		h.choose(now)
	}
}

// Conclude carries out the verdicts on jobs that have not changed meanwhile. Took is the time that judging them took.
func (q *Queue) Conclude(now time.Time, h *Hearing, took time.Duration) {
	d, heard := h.docket, summoned
	d.sitting = false
	if d.inRound {
		d.took, heard = d.took+took, timed
	}
	for i, j := range h.jobs {
		j.marks &^= heard
		if q.find(j.ID()) != j {
			continue
		}
		if h.policy != q.site.Policy || h.router != q.site.Router { // the site's rules have changed meanwhile
			q.summon(j)
		} else if h.router == nil || h.verdicts[i].Action != policy.None || q.heed(now, j, h.choices[i]) {
			q.enforce(now, j, h.verdicts[i])
		}
	}
	q.board(now)
	if len(d.round) == 0 && d.next.IsZero() && len(d.timed) > 0 {
		d.next, d.took = now.Add(q.pauseOf(d)), 0
	}
}

func (q *Queue) enforce(now time.Time, j *Job, verdict policy.Verdict) {
	r := q.runs[j.ID()]
	if r != nil && j.Status.Active() && (verdict.Action == policy.Hold || verdict.Action == policy.Remove) {
		r.ByPolicy = true
	}
	switch action := (Action{reason: verdict.Reason, code: verdict.Code, subcode: verdict.Subcode, set: verdict.Set}); verdict.Action {
	case policy.Hold:
		q.hold(now, j, action)
	case policy.Release:
		q.release(now, j, action)
	case policy.Remove:
		q.remove(now, j, action)
	case policy.Vacate:
		q.vacate(now, q.find(q.runnerOf(j.ID())), action)
	case policy.Edit:
		q.set(now, j, action)
	case policy.Skip:
		q.skip(now, j)
	case policy.Leave:
		q.archive(now, j)
	default:
		q.acquit(j, verdict)
	}
}

func (q *Queue) acquit(j *Job, verdict policy.Verdict) {
	if verdict.Waits && j.kind != nil {
		q.renew(j)
		return
	}
	q.alarms.set(j.ID(), verdict.Changes)
	if verdict.Timed && j.marks&timed == 0 {
		d := q.docketOf(j)
		d.timed, j.marks = append(d.timed, j), j.marks|timed
	}
	j.marks &^= waiting
	if verdict.Waits {
		j.marks |= waiting
	} else if j.kind == nil && j.marks&boarding == 0 {
		q.offer(j)
	}
}

func (q *Queue) summonDue(now time.Time) {
	for id, ok := q.alarms.pop(now); ok; id, ok = q.alarms.pop(now) {
		q.summon(q.find(id))
	}
	for _, d := range q.dockets {
		if !d.next.IsZero() && !now.Before(d.next) {
			d.round, d.timed, d.next = d.timed, nil, time.Time{}
		}
	}
}

func (q *Queue) nextSummons() time.Time {
	due := q.alarms.next()
	for _, d := range q.dockets {
		due = sooner(due, d.next)
	}
	return due
}

// aboutToBeReleased counts a cluster's held jobs that their policy may be releasing.
func (m *members) aboutToBeReleased() (count int) {
	for _, j := range m.jobs {
		if j != nil && j.Status == job.Held && j.marks&(summoned|waiting) != 0 {
			count++
		}
	}
	return count
}
