package queue

import (
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// parkedFor is how long the claim of a workflow's node waits for the next node, which then starts in the very
// commit that queues it. DAGMan needs a few milliseconds.
const parkedFor = 50 * time.Millisecond

// A parkedClaim is free, and its user has no job waiting.
type parkedClaim struct {
	*claim
	worker *worker
	until  time.Time
}

// park reports whether it has kept a claim whose job has just ended.
func (q *Queue) park(now time.Time, w *worker, c *claim) bool {
	if c.cluster == nil || !awaitsNext(job.Of(c.cluster)) || q.foremost(now, w, c) != nil {
		return false
	}
	q.parked = append(q.parked, parkedClaim{c, w, now.Add(parkedFor)})
	return true
}

// awaitsNext reports whether a job is a workflow's node, or says with keep_claim_idle that another may follow.
func awaitsNext(has job.Attributes) bool {
	return has.Text("DAGRunId") != "" || has.Int("KeepClaimIdle") > 0
}

// unpark offers each parked claim to its user's next job, if there is one now, and gives up those whose time is over.
func (q *Queue) unpark(now time.Time) {
	q.parked = slices.DeleteFunc(q.parked, func(p parkedClaim) bool {
		next := q.foremost(now, p.worker, p.claim)
		switch {
		case next == nil && now.Before(p.until):
			return false
		// The manager has to choose the machine for a job that has preferences.
		case next == nil || ranksMachines(next):
			q.giveBack(p.worker, p.claim)
		default:
			q.feed(now, p.worker, p.claim, nil)
		}
		return true
	})
}

// Backlogged reports whether a job that is about to enter would wait behind many like it.
func (q *Queue) Backlogged(j *Job) bool {
	const many = 16
	b := q.kinds.byParty[q.kinds.partyOf(j)]
	return b != nil && len(b.kinds) > 0 && b.kinds[0].idle >= many
}

func ranksMachines(k *kind) bool {
	rank := k.ad.Get("Rank")
	_, constant := rank.Constant()
	return rank != nil && !constant
}

// dropParked forgets a startd's free claims, as the startd does when its connection ends.
func (q *Queue) dropParked(w *worker) {
	q.parked = slices.DeleteFunc(q.parked, func(p parkedClaim) bool { return p.worker == w })
}

func (q *Queue) nextUnparking() time.Time {
	if len(q.parked) == 0 {
		return time.Time{}
	}
	return q.parked[0].until
}
