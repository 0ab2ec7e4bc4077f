package negotiator

import (
	"container/list"
	"math"
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// The market is the free slots, by class.
type market struct {
	sorter   func() *sorter
	families map[familyKey]*family
	classes  map[classKey]*class // those that have offers
	shelf    *list.List          // the same, by number
	numbered int
	choosy   bool // some slot ranks jobs
}

// A family is the slots that no request can tell apart, but for their cores, memory and disk.
type family struct {
	number   int
	first    *Offer
	ad       *classad.Ad // that one's, with its resources
	scarcity int64       // how much it has of GPUs and the like
}

// A class is the offers of a family that have the same free resources. One that has sold out stays so.
type class struct {
	classKey
	family    *family
	number    int
	serial    uint64      // the lowest among its offers
	described *classad.Ad // once it has been needed
	offers    []*Offer
	shelved   *list.Element
}

func (c *class) ad() *classad.Ad {
	if c.described == nil {
		c.described = c.resources.Over(c.family.first.Ad)
	}
	return c.described
}

func newMarket(snapshot *Snapshot) market {
	return market{
		sorter: sync.OnceValue(func() *sorter {
			return newSorter(readBy(snapshot.Rules, snapshot.Requests), avoided(snapshot.Requests))
		}),
		families: map[familyKey]*family{}, classes: map[classKey]*class{}, shelf: list.New(),
	}
}

// stock shelves offers, of which some have less left than they say.
func (m *market) stock(offers []*Offer, left map[*Offer]match.Resources) {
	for _, offer := range offers {
		key, serial := classKey{unsorted, offer.Free}, offer.serial
		if len(offers) > 1 { // or there is nothing to tell apart
			key.signature = m.sorter().of(offer)
		}
		if rest, changed := left[offer]; changed && rest != offer.Free {
			key.resources, serial = rest, carved
		}
		m.shelve(offer, key, serial)
	}
}

// carved is the serial of what is left of an offer, which no request has seen.
const carved = math.MaxUint64

func (m *market) stocked() bool { return m.shelf.Len() > 0 }

func (m *market) familyOf(offer *Offer, key classKey) *family {
	name := familyKey{key.signature, key.resources.Custom}
	f := m.families[name]
	if f == nil {
		f = &family{number: len(m.families), first: offer, ad: key.resources.Over(offer.Ad), scarcity: name.custom.Total()}
		m.families[name], m.choosy = f, m.choosy || varies(offer.Ad.Get("Rank"))
	}
	return f
}

func (m *market) shelve(offer *Offer, key classKey, serial uint64) {
	if key.resources.Exhausted() {
		return
	}
	c := m.classes[key]
	if c == nil {
		m.numbered++
		c = &class{classKey: key, family: m.familyOf(offer, key), number: m.numbered, serial: serial}
		m.classes[key], c.shelved = c, m.shelf.PushBack(c)
	}
	c.offers, c.serial = append(c.offers, offer), min(c.serial, serial)
}

// take carves a slot from one offer of a class, and puts the rest back.
func (m *market) take(c *class, takes match.Resources) *Offer {
	offer := c.offers[0]
	if c.offers = c.offers[1:]; len(c.offers) == 0 {
		m.shelf.Remove(c.shelved)
		delete(m.classes, c.classKey)
	}
	m.shelve(offer, classKey{c.signature, c.resources.Minus(takes)}, carved)
	return offer
}
