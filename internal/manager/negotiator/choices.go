package negotiator

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/match"
)

// A prospect is a family as one request sees it.
type prospect struct {
	met    int // how many of its classes the request has looked at
	need   match.Need
	liking liking
	liked  bool   // that holds for them all
	terms  *terms // in the latest that it asked about
}

// mayFit reports false for most of the amounts that a request does not fit in a family. The pointer lasts until the next call.
func (b *books) mayFit(w *want, f *family, has match.Resources) (_ *prospect, may bool) {
	if missing := f.number + 1 - len(w.prospects); missing > 0 {
		w.prospects = append(w.prospects, make([]prospect, missing)...)
	}
	const worthAnalysis = 4
	p := &w.prospects[f.number]
	if p.met++; p.met == worthAnalysis {
		p.need = match.NeedOf(w.Ad, f.ad, b.Now)
	}
	return p, p.need.Allows(has) && f.first.opens(w.Request)
}

// A choice is a class as one request sees it.
type choice struct {
	*class
	liking liking
	terms  *terms // nil until it is the best, which alone is asked whether it fits
}

// choices is a heap of the classes that a request has not ruled out.
type choices struct {
	heap    []choice
	seen    int  // the restocks so far
	pruned  int  // how long the heap was when it last had no class that is sold out
	bounded bool // one fits, and was ruled out by a bound
}

func (cs *choices) Len() int      { return len(cs.heap) }
func (cs *choices) Swap(i, j int) { cs.heap[i], cs.heap[j] = cs.heap[j], cs.heap[i] }
func (cs *choices) Push(any)      {} // it is in place already, which spares an allocation

func (cs *choices) Pop() any {
	cs.heap = cs.heap[:len(cs.heap)-1]
	return nil
}

// Less puts the fullest first among equals, which keeps large machines whole for large jobs.
func (cs *choices) Less(i, j int) bool {
	a, b := &cs.heap[i], &cs.heap[j]
	switch {
	case a.liking != b.liking:
		return compareLikings(a.liking, b.liking) < 0
	case a.family.scarcity != b.family.scarcity: // slots with GPUs and the like are kept for the jobs that need them
		return a.family.scarcity < b.family.scarcity
	case a.resources.Cpus != b.resources.Cpus:
		return a.resources.Cpus < b.resources.Cpus
	}
	return cmp.Or(cmp.Compare(a.resources.Memory, b.resources.Memory), cmp.Compare(a.number, b.number)) < 0
}

// choose returns the best class of which a request may have a slot, or nil. One that a bound rules out is
// not looked at again, since the books only fill up.
func (c *cycle) choose(w *want) *choice {
	cs := &w.choices
	if !c.admits(Charge{Submitter: w.Submitter, Schedd: w.Schedd}) {
		cs.bounded = true
		return nil
	}
	for c.survey(w); len(cs.heap) > 0; heap.Pop(cs) {
		best := &cs.heap[0]
		if len(best.offers) == 0 {
			continue
		}
		if best.terms == nil {
			p := &w.prospects[best.family.number]
			if best.terms = c.requote(w.Request, best.ad(), p.terms); best.terms == nil {
				continue
			}
			p.terms = best.terms
		}
		if c.admits(best.terms.charge) {
			return best
		}
		cs.bounded = true
	}
	return nil
}

// survey shows a request the classes that have come to the shelf since its last turn.
func (c *cycle) survey(w *want) {
	cs := &w.choices
	if len(cs.heap) > 2*cs.pruned+fewOffers {
		cs.heap = slices.DeleteFunc(cs.heap, func(old choice) bool { return len(old.offers) == 0 || old.restocked > cs.seen })
		heap.Init(cs)
		cs.pruned = len(cs.heap)
	}
	for at := c.shelf.Back(); at != nil && at.Value.(*class).restocked > cs.seen; at = at.Prev() {
		class := at.Value.(*class)
		if class.serial < uint64(w.Bookmark) {
			continue
		}
		p, may := c.mayFit(w, class.family, class.resources)
		if !may {
			continue
		}
		if !p.liked {
			c.probe = match.Probe{Slot: class.ad()}
			p.liking = c.liking(w.Ad, &c.probe, c.Now)
			p.liked = !c.probe.Read
		}
		cs.heap = append(cs.heap, choice{class: class, liking: p.liking})
		heap.Push(cs, nil)
	}
	cs.seen = c.restocks
}

// invited reports whether the slot that a request would take ranks it above an ordinary job.
func (c *cycle) invited(w *want) bool {
	best := c.choose(w)
	return best != nil && match.Rank(best.ad(), w.Ad, c.Now) > 0
}
