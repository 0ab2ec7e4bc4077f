package negotiator

import (
	"cmp"
	"container/heap"
	"container/list"
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// The market is the free slots, by class.
type market struct {
	sorter   func() *sorter
	classes  map[classKey]*class
	shelf    *list.List // the classes that have offers, the latest to get any last
	restocks int
	choosy   bool // some slot ranks jobs
}

// A class is the offers that no request can tell apart, and that have the same free resources.
type class struct {
	classKey
	number    int
	ad        *classad.Ad // with those resources
	offers    []*Offer
	shelved   *list.Element
	restocked int // the number of its latest return to the shelf
}

// A choice is a class as one request sees it.
type choice struct {
	*class
	liking liking
	queued bool

	// Whether it fits is asked only of the best.
	asked, fits bool
	terms
}

// choices is a heap of the classes that a request has not ruled out.
type choices struct {
	heap    []*choice
	byClass map[*class]*choice
	seen    int // the restocks so far
}

func (cs *choices) Len() int      { return len(cs.heap) }
func (cs *choices) Swap(i, j int) { cs.heap[i], cs.heap[j] = cs.heap[j], cs.heap[i] }
func (cs *choices) Push(c any)    { cs.heap = append(cs.heap, c.(*choice)) }

// Less puts the fullest first among equals, which keeps large machines whole for large jobs.
func (cs *choices) Less(i, j int) bool {
	a, b := cs.heap[i], cs.heap[j]
	if a.liking != b.liking {
		return compareLikings(a.liking, b.liking) < 0
	}
	// Slots with GPUs and the like are kept for the jobs that need them.
	scarcer := cmp.Compare(a.resources.Custom.Total(), b.resources.Custom.Total())
	return cmp.Or(scarcer, cmp.Compare(a.resources.Cpus, b.resources.Cpus), cmp.Compare(a.resources.Memory, b.resources.Memory), cmp.Compare(a.number, b.number)) < 0
}

func (cs *choices) Pop() any {
	last := len(cs.heap) - 1
	c := cs.heap[last]
	cs.heap, c.queued = cs.heap[:last], false
	return c
}

func newMarket(snapshot *Snapshot) market {
	return market{sorter: sync.OnceValue(func() *sorter { return newSorter(snapshot) }), classes: map[classKey]*class{}, shelf: list.New()}
}

// stock shelves offers, of which some have less left than they say.
func (m *market) stock(offers []*Offer, left map[*Offer]match.Resources) {
	for _, offer := range offers {
		key := classKey{resources: offer.Free}
		if len(offers) > 1 { // or there is nothing to tell apart
			key.signature = m.sorter().of(offer)
		}
		if rest, changed := left[offer]; changed {
			key.resources = rest
		}
		m.shelve(offer, key)
	}
}

func (m *market) stocked() bool { return m.shelf.Len() > 0 }

func (m *market) shelve(offer *Offer, key classKey) {
	if key.resources.Exhausted() {
		return
	}
	c := m.classes[key]
	if c == nil {
		c = &class{classKey: key, number: len(m.classes), ad: key.resources.Over(offer.Ad)}
		m.classes[key], m.choosy = c, m.choosy || varies(c.ad.Get("Rank"))
	}
	if c.offers = append(c.offers, offer); c.shelved == nil {
		m.restocks++
		c.shelved, c.restocked = m.shelf.PushBack(c), m.restocks
	}
}

// take carves a slot from one offer of a class, and puts the rest back.
func (m *market) take(c *choice) *Offer {
	offer := c.offers[0]
	if c.offers = c.offers[1:]; len(c.offers) == 0 {
		m.shelf.Remove(c.shelved)
		c.shelved = nil
	}
	m.shelve(offer, classKey{c.signature, c.resources.Minus(c.takes)})
	return offer
}

// choose returns the best class of which a request may have a slot, or nil. One that a bound rules out is
// not looked at again, since the books only fill up.
func (c *cycle) choose(w *want) *choice {
	if !c.admits(Charge{Submitter: w.Submitter, Schedd: w.Schedd}) {
		return nil
	}
	cs := c.survey(w)
	for ; len(cs.heap) > 0; heap.Pop(cs) {
		best := cs.heap[0]
		if len(best.offers) == 0 {
			continue
		}
		if !best.asked {
			best.asked = true
			best.terms, best.fits = c.quote(w.Request, best.ad)
		}
		if best.fits && c.admits(best.charge) {
			return best
		}
	}
	return nil
}

// survey shows a request the classes that have come to the shelf since its last turn.
func (c *cycle) survey(w *want) *choices {
	cs := &w.choices
	if cs.byClass == nil {
		cs.byClass = map[*class]*choice{}
	}
	for at := c.shelf.Back(); at != nil && at.Value.(*class).restocked > cs.seen; at = at.Prev() {
		class := at.Value.(*class)
		known := cs.byClass[class]
		if known == nil && class.offers[0].opens(w.Request) {
			known = &choice{class: class, liking: c.liking(w.Ad, class.ad, c.Now)}
			cs.byClass[class] = known
		}
		if known != nil && !known.queued && (known.fits || !known.asked) {
			known.queued = true
			heap.Push(cs, known)
		}
	}
	cs.seen = c.restocks
	return cs
}

// invited reports whether the slot that a request would take ranks it above an ordinary job.
func (c *cycle) invited(w *want) bool {
	best := c.choose(w)
	return best != nil && match.Rank(best.ad, w.Ad, c.Now) > 0
}
