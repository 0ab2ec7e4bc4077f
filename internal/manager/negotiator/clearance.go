package negotiator

import (
	"iter"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/match"
)

// mostSites bounds the search for a machine to gather on.
const mostSites = 16

// gather earmarks one machine for a submitter whose next job needs the room of several claims. Those would
// otherwise come back one by one, and each go to a smaller job.
func (c *cycle) gather(wants []*want, estates []*estate) {
	at := slices.IndexFunc(wants, func(w *want) bool {
		return slices.ContainsFunc(estates, func(e *estate) bool { return c.quoteWhole(w, e) != nil })
	})
	if at < 0 || !wants[at].MayGather || len(c.Earmarks[wants[at].Request]) > 0 {
		return
	}
	w := wants[at]
	var best *clearance
	for on := range c.sitesBehind(w, estates) {
		found := c.clear(w, on, on.claims, func(t *tenancy, mine Charge) bool { return c.precedes(mine, t.Charge, true) })
		if found != nil && len(found.claims) < 2 {
			return // the recalls see to it
		}
		if found != nil && (best == nil || len(found.claims) < len(best.claims)) {
			best = found
		}
	}
	if best != nil {
		c.bespeak(w, best, Earmark{}, func(*tenancy) Eviction { return NoEviction })
	}
}

// sitesBehind yields a few of the holdings that suit a request, and have claims of submitters who come after its own.
func (c *cycle) sitesBehind(w *want, estates []*estate) iter.Seq[*site] {
	return func(yield func(*site) bool) {
		seen, behind := map[*site]bool{}, map[*tenure]bool{}
		for _, e := range estates {
			for _, l := range e.lots {
				may, asked := behind[l.tenure]
				if !asked {
					may = c.mayPrecede(w.by, l.charge)
					behind[l.tenure] = may
				}
				if !may {
					continue
				}
				mine := c.chargeIn(w, e)
				if mine == nil {
					break
				}
				if !c.precedes(*mine, l.charge, true) {
					continue
				}
				for _, t := range l.claims {
					if seen[t.on] {
						continue
					}
					if seen[t.on] = true; !yield(t.on) || len(seen) == mostSites {
						return
					}
				}
			}
		}
	}
}

// A clearance is claims on one root slot whose end would make room for a request.
type clearance struct {
	on         *site
	claims     []*tenancy
	needsSpare bool
	charge     Charge
}

// clear takes from the candidates, in order, those that may go until a request has room. It returns nil if
// they are not enough. While yields is asked about a claim, the books count that and those before it as gone.
func (c *cycle) clear(w *want, on *site, candidates []*tenancy, yields func(t *tenancy, mine Charge) bool) *clearance {
	whole := c.quoteWhole(w, on.estate)
	if whole == nil {
		return nil
	}
	found := &clearance{on: on}
	defer func() {
		for _, t := range found.claims {
			c.post(t.Charge, 1)
		}
	}()
	var freed match.Resources
	for _, t := range candidates {
		if t.spoken {
			continue
		}
		if c.post(t.Charge, -1); !yields(t, whole.charge) {
			c.post(t.Charge, 1)
			continue
		}
		found.claims, freed = append(found.claims, t), freed.Plus(t.Has)
		for _, room := range slices.Compact([]match.Resources{freed, freed.Plus(on.spare)}) {
			if room.Cpus < whole.takes.Cpus && !varies(w.Ad.Get("RequestCpus")) {
				continue // which spares most of the asking
			}
			// A job that turned out not to suit the slot that is carved for it would have others evicted without end.
			if q, fits := c.quote(w.Request, room.Over(on.Ad)); fits && c.admits(q.charge) && match.Fits(w.Ad, q.takes.Over(on.Ad), c.Now) {
				found.charge, found.needsSpare = q.charge, room != freed
				return found
			}
		}
	}
	return nil
}

// bespeak recalls the claims of a clearance, and earmarks what they will free.
func (c *cycle) bespeak(w *want, found *clearance, e Earmark, eviction func(*tenancy) Eviction) {
	e.Machine, e.Slot, e.Charge, e.Gathers = found.on.Machine, found.on.Slot, found.charge, found.needsSpare || len(found.claims) > 1
	for _, t := range found.claims {
		t.spoken, e.Awaited = true, append(e.Awaited, t.Slot)
		if c.recall(t, eviction(t), w.Request); e.binds() {
			c.discount(t)
		}
	}
	if e.Gathers {
		found.on.spare = match.Resources{}
	}
	w.left--
	c.earmark(w, e)
}
