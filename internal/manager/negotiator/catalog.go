package negotiator

import (
	"cmp"
	"container/list"
	"maps"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/match"
)

// A Catalog keeps a pool's offers from one cycle to the next, so that a cycle need not look at them all. A request that has
// waited sees only the offers that have changed since it last found none, and one for a few jobs only the best few of each family.
//
// The zero value is empty. One goroutine uses it at a time.
type Catalog struct {
	entries map[rootKey]*entry
	order   list.List // of the entries, by serial
	serial  uint64

	sorter   *sorter // nil while the entries are not sorted into families
	families map[familyKey]*rack
	sorted   uint64 // the serial up to which they are
	wear     int    // the work since the sorter was made
}

type entry struct {
	*Offer
	listed *list.Element
	bin    *bin
	binned *list.Element
}

// A rack is one family's bins, the fullest first.
type rack struct {
	key  familyKey
	bins []*bin
}

// A bin is the entries of one class.
type bin struct {
	rack    *rack
	free    match.Resources
	entries list.List
}

// Len returns the number of offers.
func (c *Catalog) Len() int { return len(c.entries) }

// Put replaces a root slot's offer, or with nil withdraws it. Every request will look at it again.
func (c *Catalog) Put(machine string, slot int, offer *Offer) {
	key := rootKey{machine, slot}
	if e := c.entries[key]; e != nil {
		c.order.Remove(e.listed)
		c.unbin(e)
		delete(c.entries, key)
	}
	if offer == nil {
		return
	}
	if c.entries == nil {
		c.entries = map[rootKey]*entry{}
	}
	c.serial++
	e := &entry{Offer: offer}
	offer.serial, e.listed, c.entries[key] = c.serial, c.order.PushBack(e), e
}

// Cycle is the function [Cycle] with the catalog's offers in place of the snapshot's. It also moves on the [Request.Bookmark] of
// each request that none of them fits. The caller must [Catalog.Put] anew every root slot that was granted from or earmarked,
// since other requests have not seen it.
func (c *Catalog) Cycle(snapshot Snapshot) Outcome {
	var spared map[*Request]bool
	gangs := slices.ContainsFunc(snapshot.Requests, func(r *Request) bool { return r.Gang != nil })
	if gangs || len(snapshot.Holdings) > 0 {
		snapshot.Offers = c.since(0)
	} else {
		snapshot.Offers, spared = c.shortlist(&snapshot)
	}
	slices.SortFunc(snapshot.Offers, func(a, b *Offer) int {
		if a.Machine == b.Machine {
			return cmp.Compare(a.Slot, b.Slot)
		}
		return cmp.Compare(a.Machine, b.Machine)
	})
	snapshot.Offers = slices.Compact(snapshot.Offers)
	outcome := Cycle(snapshot)
	for _, request := range outcome.misfits {
		// Parallel jobs keep offers from the others.
		if !gangs && !spared[request] && len(request.Avoid) == 0 {
			request.Bookmark = Bookmark(c.serial + 1)
		}
	}
	return outcome
}

// A Bookmark says how many of a catalog's offers a request is known not to fit. The zero value says none.
type Bookmark uint64

// since returns the offers from a bookmark on.
func (c *Catalog) since(from Bookmark) (offers []*Offer) {
	for at := c.order.Back(); at != nil && at.Value.(*entry).serial >= uint64(from); at = at.Prev() {
		offers = append(offers, at.Value.(*entry).Offer)
	}
	slices.Reverse(offers)
	return offers
}

// fewOffers are quicker to hand to a cycle than to choose from.
const fewOffers = 64

// shortlist returns the offers that a cycle could grant, some more than once, and the requests that fit others too.
func (c *Catalog) shortlist(snapshot *Snapshot) (offers []*Offer, spared map[*Request]bool) {
	b, from := openBooks(snapshot), Bookmark(c.serial+1)
	var behind []*Request // with more than a few offers to look at
	var wanted int64
	spared = map[*Request]bool{}
	for _, request := range snapshot.Requests {
		switch {
		case len(request.Earmarks) == 0 && !b.admits(Charge{Submitter: request.Submitter, Schedd: request.Schedd}):
			spared[request] = true
		case c.Len() > fewOffers && request.Bookmark == 0 && len(request.Earmarks)+len(request.Avoid) == 0:
			behind, wanted = append(behind, request), wanted+request.Wanted
		default:
			from = min(from, request.Bookmark)
		}
	}
	if len(behind) == 0 {
		return c.since(from), spared
	}
	// Each of them may need as many offers of each family as they all take together.
	worthwhile := func() bool { return wanted*int64(len(behind)*max(len(c.families), 1)) < int64(c.Len()) }
	if from == 0 || wanted >= int64(c.Len()) {
		return c.since(0), spared
	}
	if c.sort(snapshot.Rules, behind); !worthwhile() {
		c.wear += c.Len()
		return c.since(0), spared
	}
	offers = c.since(from)
	for _, request := range behind {
		for _, r := range c.families {
			best, more := r.best(b, request, int(wanted), from)
			offers, spared[request] = append(offers, best...), spared[request] || more
		}
	}
	c.wear += len(offers)
	return offers, spared
}

// best returns the offers from before a bookmark that a request would take first, and whether it may fit more.
func (r *rack) best(b *books, request *Request, enough int, before Bookmark) (offers []*Offer, more bool) {
	first := r.bins[0].entries.Front().Value.(*entry)
	if !first.opens(request) {
		return nil, false
	}
	probe := match.Probe{Slot: first.Free.Over(first.Ad)}
	need := match.NeedOf(request.Ad, probe.Slot, b.Now)
	b.liking(request.Ad, &probe, b.Now)
	for _, bin := range r.bins {
		if len(offers) >= enough && !probe.Read { // or else the fullest may not be the best
			return offers, true
		}
		if !need.Allows(bin.free) || !probe.Read && !match.Fits(request.Ad, bin.free.Over(first.Ad), b.Now) {
			continue
		}
		at := bin.entries.Front()
		for left := enough; left > 0 && at != nil && at.Value.(*entry).serial < uint64(before); left, at = left-1, at.Next() {
			offers = append(offers, at.Value.(*entry).Offer)
		}
		more = more || at != nil
	}
	return offers, more
}

// sort puts every entry in its bin. It starts afresh if the requests read what the families do not tell apart, and otherwise
// now and then, since those may go by attributes that nobody reads any more.
func (c *Catalog) sort(rules Rules, requests []*Request) {
	const lifetime = 8 // in times that the work of starting afresh is done
	read := readBy(rules, requests)
	if c.sorter != nil && c.wear <= lifetime*c.Len() {
		read.Add(c.sorter.read)
	}
	if c.sorter == nil || c.wear > lifetime*c.Len() || !maps.Equal(read, c.sorter.read) {
		c.sorter, c.families, c.sorted, c.wear = newSorter(read, nil), map[familyKey]*rack{}, 0, 0
	}
	for _, offer := range c.since(Bookmark(c.sorted + 1)) {
		c.bin(c.entries[rootKey{offer.Machine, offer.Slot}])
		c.wear++
	}
	c.sorted = c.serial
}

func (r *rack) find(free match.Resources) (at int, found bool) {
	return slices.BinarySearchFunc(r.bins, free, func(b *bin, free match.Resources) int {
		return cmp.Or(cmp.Compare(b.free.Cpus, free.Cpus), cmp.Compare(b.free.Memory, free.Memory), cmp.Compare(b.free.Disk, free.Disk))
	})
}

func (c *Catalog) bin(e *entry) {
	key := familyKey{c.sorter.of(e.Offer), e.Free.Custom}
	r := c.families[key]
	if r == nil {
		r = &rack{key: key}
		c.families[key] = r
	}
	at, found := r.find(e.Free)
	if !found {
		r.bins = slices.Insert(r.bins, at, &bin{rack: r, free: e.Free})
	}
	e.bin, e.binned = r.bins[at], r.bins[at].entries.PushBack(e)
}

func (c *Catalog) unbin(e *entry) {
	if e.bin == nil {
		return
	}
	if e.bin.entries.Remove(e.binned); e.bin.entries.Len() > 0 {
		return
	}
	r := e.bin.rack
	at, _ := r.find(e.Free)
	if r.bins = slices.Delete(r.bins, at, at+1); len(r.bins) == 0 {
		delete(c.families, r.key)
	}
}
