package plan

import (
	"cmp"
	"time"
)

const (
	firstPause   = 2 * time.Second
	longestPause = 30 * time.Minute
	// MaxStrikes is how many times pilots may pass some jobs over before none is started for them.
	MaxStrikes = 3
)

// A Backoff is the failures since a pilot last got a job.
type Backoff struct {
	Failures int
	Cause    string    // of the latest
	Retry    time.Time // when the next pilot may be tried
	failed   time.Time
}

// Refused notes that a launch has failed.
func (b *Backoff) Refused(now time.Time, cause string) { b.fail(now, now, cause) }

// fail counts once for all the pilots that were there before the last failure: they have probably met the same.
func (b *Backoff) fail(now, launched time.Time, cause string) {
	b.Cause = cause
	if b.Failures == 0 || launched.After(b.failed) {
		b.Retry, b.failed = now.Add(min(firstPause<<min(b.Failures, 20), longestPause)), now
		b.Failures++
	}
}

// A history is what has been seen of some work.
type history struct {
	count   int64
	since   time.Time // when its count last fell, or it appeared
	strikes int
	struck  time.Time
}

func (p *Planner) noteWork(now time.Time, work []Work) {
	histories := make(map[string]*history, len(work))
	for _, w := range work {
		h := cmp.Or(p.work[w.Key], &history{since: now})
		if w.Count < h.count { // some have started
			*h = history{since: now}
		}
		h.count, histories[w.Key] = w.Count, h
	}
	p.work = histories
}

// notePassedOver counts a strike against the work that waited while a pilot with room for it stood idle and left.
// Nothing else shows that a job wants what the cluster's nodes lack, or that a limit holds it back.
func (p *Planner) notePassedOver(now time.Time, r *record, work []Work) {
	for _, w := range work {
		h := p.work[w.Key]
		beside := min(now.Sub(h.since), now.Sub(r.vacant))
		hadTime := beside >= p.Idle/2 && w.Runtime <= r.last.Deadline.Sub(now)
		// If a new pilot had too little time for them, as when the cluster shortens it, so will the next.
		wasNew := r.awaited && !r.worked && !h.since.After(r.vacant) && (beside >= p.Idle/2 || r.last.Deadline.Sub(r.vacant) < p.Idle)
		if (hadTime || wasNew) && r.seen.After(h.struck) && r.last.Free.holds(w.Size) > 0 {
			h.strikes, h.struck = h.strikes+1, now
		}
	}
}

// Strikes returns how many times in a row pilots have passed some work over.
func (p *Planner) Strikes(key string) int { return cmp.Or(p.work[key], &history{}).strikes }

// wanted returns the work to start pilots for. Of jobs that were passed over, that is one, after a while.
func (p *Planner) wanted(now time.Time, work []Work, plan *Plan) backlog {
	var wanted []Work
	for _, w := range work {
		if p.shuns(now, w.Key, plan) {
			continue
		}
		if h := p.work[w.Key]; h.strikes == 0 {
			wanted = append(wanted, w)
		} else if h.strikes < MaxStrikes && plan.reached(now, h.struck.Add(p.Idle<<(2*h.strikes-2))) {
			w.Count = 1
			wanted = append(wanted, w)
		}
	}
	return newBacklog(wanted)
}
