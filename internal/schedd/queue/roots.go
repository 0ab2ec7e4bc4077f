package queue

import (
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A root is a static or partitionable slot as it would be with no claims.
type root struct {
	ad      *classad.Ad
	misfits map[uint64]bool // kinds that could not run there even so
	fit     uint64          // the last kind that could, until a claim turns it down
}

// rootOf returns the slot from which a claim was made, on its machine as that is now.
func (q *Queue) rootOf(w *worker, c *claim) *root {
	r := w.roots[c.root]
	if r == nil {
		ad, err := c.root.Unpack(w.machine)
		if err != nil {
			ad = c.slot.whole()
		}
		r = &root{ad: ad, misfits: map[uint64]bool{}}
		if w.roots[c.root] = r; c.root != "" {
			q.Signify(match.FollowOwn(ad).Target)
		}
	}
	if len(r.misfits) > 2*len(q.kinds.byID) {
		clear(r.misfits)
	}
	return r
}

func (r *root) couldRun(now time.Time, k *kind) bool {
	switch {
	case r.fit == k.id || r.misfits[k.id]:
	case match.Fits(k.ad, r.ad, now):
		r.fit = k.id
	default:
		r.misfits[k.id] = true
	}
	return !r.misfits[k.id]
}
