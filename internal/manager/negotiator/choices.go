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

// before puts the fullest first among equals, which keeps large machines whole for large jobs.
func (a *choice) before(b *choice) bool {
	switch order := compareLikings(a.liking, b.liking); {
	case order != 0:
		return order < 0
	case a.family.scarcity != b.family.scarcity: // slots with GPUs and the like are kept for the jobs that need them
		return a.family.scarcity < b.family.scarcity
	case a.resources.Cpus != b.resources.Cpus:
		return a.resources.Cpus < b.resources.Cpus
	}
	return cmp.Or(cmp.Compare(a.resources.Memory, b.resources.Memory), cmp.Compare(a.number, b.number)) < 0
}

func (a choice) soldOut() bool { return len(a.offers) == 0 }

// choices is a heap of the classes that a request has not ruled out.
type choices struct {
	heap []choice
	// Most new classes are what is left of a machine that others are carving, and sell out before the next turn.
	// So they wait here until then, the best first.
	fresh   []choice
	seen    int  // the number of the latest class
	pruned  int  // how long the heap was when it last had no class that is sold out
	bounded bool // one fits, and was ruled out by a bound
}

func (cs *choices) Len() int           { return len(cs.heap) }
func (cs *choices) Less(i, j int) bool { return cs.heap[i].before(&cs.heap[j]) }
func (cs *choices) Swap(i, j int)      { cs.heap[i], cs.heap[j] = cs.heap[j], cs.heap[i] }
func (cs *choices) Push(any)           {} // it is in place already, which spares an allocation

func (cs *choices) Pop() any {
	cs.heap = cs.heap[:len(cs.heap)-1]
	return nil
}

// settle moves the fresh choices that are left to the heap.
func (cs *choices) settle() {
	for _, c := range cs.fresh {
		if !c.soldOut() {
			cs.heap = append(cs.heap, c)
			heap.Push(cs, nil)
		}
	}
	cs.fresh = cs.fresh[:0]
}

// best returns the first choice that has not sold out, or nil.
func (cs *choices) best() *choice {
	for len(cs.heap) > 0 && cs.heap[0].soldOut() {
		heap.Pop(cs)
	}
	switch {
	case len(cs.fresh) > 0 && (len(cs.heap) == 0 || cs.fresh[0].before(&cs.heap[0])):
		return &cs.fresh[0]
	case len(cs.heap) > 0:
		return &cs.heap[0]
	}
	return nil
}

// choose returns the best class of which a request may have a slot, or nil. One that a bound rules out is
// not looked at again, since the books only fill up.
func (c *cycle) choose(w *want) *choice {
	cs := &w.choices
	if !c.admits(Charge{Submitter: w.Submitter, Schedd: w.Schedd}) {
		cs.bounded = true
		return nil
	}
	c.survey(w)
	for best := cs.best(); best != nil; best = cs.best() {
		if p := &w.prospects[best.family.number]; best.terms == nil {
			best.terms = c.requote(w.Request, best.ad(), p.terms)
			p.terms = cmp.Or(best.terms, p.terms)
		}
		if best.terms != nil && c.admits(best.terms.charge) {
			return best
		}
		cs.bounded = cs.bounded || best.terms != nil
		cs.settle()
		heap.Pop(cs)
	}
	return nil
}

// survey shows a request the classes that have come to the shelf since its last turn.
func (c *cycle) survey(w *want) {
	cs := &w.choices
	if cs.settle(); len(cs.heap) > 2*cs.pruned+fewOffers {
		cs.heap = slices.DeleteFunc(cs.heap, choice.soldOut)
		heap.Init(cs)
		cs.pruned = len(cs.heap)
	}
	for at := c.shelf.Back(); at != nil && at.Value.(*class).number > cs.seen; at = at.Prev() {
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
		cs.fresh = append(cs.fresh, choice{class: class, liking: p.liking})
		if last := len(cs.fresh) - 1; cs.fresh[last].before(&cs.fresh[0]) {
			cs.fresh[0], cs.fresh[last] = cs.fresh[last], cs.fresh[0]
		}
	}
	cs.seen = c.numbered
}

// invited reports whether the slot that a request would take ranks it above an ordinary job.
func (c *cycle) invited(w *want) bool {
	best := c.choose(w)
	return best != nil && match.Rank(best.ad(), w.Ad, c.Now) > 0
}
