package negotiator

import (
	"slices"

	"github.com/kuntur-htc/kuntur/internal/match"
)

// An Earmark keeps what some recalled claims will free for the request that they were recalled for.
// It lasts until that has its slot, or the claims are gone.
type Earmark struct {
	Machine    string
	Slot       int      // the root
	Awaited    []string // the slots of those claims; whoever makes the next snapshot leaves out those that have gone
	Charge     Charge
	Evicts     bool // their jobs have been told to go
	Gathers    bool // it needs what the root slot has free as well, so nobody else gets that
	Retirement bool // their jobs will be told to go when their retirement time is over
	Headroom   bool // it keeps only its charge's part of the bounds, and has no machine and no claims
}

// binds reports whether an earmark counts against its submitter's share and bounds.
func (e *Earmark) binds() bool { return !e.Retirement }

// Withholds reports whether others are kept from what its root slot has free.
func (e *Earmark) Withholds() bool { return e.Gathers && e.binds() }

type rootKey struct {
	machine string
	slot    int
}

// redeem grants the earmarks whose time has come. It returns the offers that are open to others, and what is left
// of those that it took from.
func (c *cycle) redeem(offers []*Offer) (open []*Offer, left map[*Offer]match.Resources) {
	if !slices.ContainsFunc(c.wants, func(w *want) bool { return len(w.Earmarks) > 0 }) {
		return offers, nil
	}
	byRoot, left := map[rootKey]*Offer{}, map[*Offer]match.Resources{}
	for _, offer := range offers {
		byRoot[rootKey{offer.Machine, offer.Slot}], left[offer] = offer, offer.Free
	}
	try := func(w *want, e Earmark) bool {
		offer := byRoot[rootKey{e.Machine, e.Slot}]
		if offer == nil || w.left <= 0 || left[offer].Exhausted() {
			return false
		}
		t, fits := c.quote(w.Request, left[offer].Over(offer.Ad))
		if fits = fits && c.admits(t.charge); fits {
			left[offer] = left[offer].Minus(t.takes)
			c.grant(w, offer, t)
		}
		return fits
	}
	for _, w := range c.wants {
		for _, e := range w.Earmarks {
			if len(e.Awaited) == 0 && !e.Headroom {
				try(w, e)
			}
		}
	}
	withheld := map[rootKey]bool{}
	for _, w := range c.wants {
		for _, e := range w.Earmarks {
			if len(e.Awaited) > 0 && int64(len(c.Earmarks[w.Request])) < w.left && (!e.Gathers || !try(w, e)) {
				c.earmark(w, e)
				root := rootKey{e.Machine, e.Slot}
				withheld[root] = withheld[root] || e.Withholds()
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(offers), func(o *Offer) bool { return withheld[rootKey{o.Machine, o.Slot}] }), left
}

func (c *cycle) earmark(w *want, e Earmark) {
	if c.Earmarks[w.Request] = append(c.Earmarks[w.Request], e); e.binds() {
		c.post(e.Charge, 1)
	}
}

// dropEarmarks removes those of a request for which drop is true.
func (c *cycle) dropEarmarks(w *want, drop func(at int, e Earmark) bool) {
	all := c.Earmarks[w.Request]
	delete(c.Earmarks, w.Request)
	for at, e := range all {
		if !drop(at, e) {
			c.Earmarks[w.Request] = append(c.Earmarks[w.Request], e)
		} else if e.binds() {
			c.post(e.Charge, -1)
		}
	}
}

// trimEarmarks drops those that the requests no longer need, having got other slots.
func (c *cycle) trimEarmarks() {
	for _, w := range c.wants {
		if len(w.Earmarks) > 0 {
			c.dropEarmarks(w, func(at int, _ Earmark) bool { return int64(at) >= w.left })
		}
	}
}
