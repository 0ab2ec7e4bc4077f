package negotiator

import "slices"

// idleBooks returns the books of the same pool with nothing in use, and with no bound on any schedd.
func (f *floor) idleBooks() *books {
	if f.idle == nil {
		f.idle = openBooks(&Snapshot{Now: f.Now, Rules: f.Rules, Size: f.Size, Standings: f.Standings})
	}
	return f.idle
}

// hopeless reports whether some nodes would pass a bound even if all else had ended.
func (f *floor) hopeless(grants Placement) (passed bool) {
	idle := f.idleBooks()
	for _, g := range grants {
		idle.post(g.Charge, g.Count-1)
		passed = passed || !idle.admits(g.Charge)
		idle.post(g.Charge, 1)
		defer idle.post(g.Charge, -g.Count)
	}
	schedd := grants[0].Charge.Schedd
	if room, bounded := f.Room[schedd]; passed || !bounded || room > 0 {
		return passed
	}
	for charge, count := range f.Held {
		if charge.Schedd == schedd && count > 0 {
			return false
		}
	}
	return true
}

// deprives reports whether nodes that are in the books take what a rival needs of a bound. A stream of parallel jobs would
// otherwise pass it from one to the next for ever. A rival counts if it suits one of some slots, or room is being made for it.
func (f *floor) deprives(rivals []*want, grants Placement, slots *sample) bool {
	return slices.ContainsFunc(rivals, func(rival *want) bool {
		theirs := slots.chargeFor(f, rival)
		if theirs == nil && len(rival.Earmarks) > 0 {
			theirs = &rival.Earmarks[0].Charge
		}
		if theirs == nil {
			return false
		}
		o := f.obstacle(*theirs)
		return slices.ContainsFunc(grants, func(g PartGrant) bool { return f.counts(g.Charge, o) }) && f.idleBooks().admits(*theirs)
	})
}

// A sample is one slot of each class among some.
type sample struct {
	of      []*Offer
	classes []*Offer
	charges map[*want]*Charge
}

func (p Placement) roots() *sample {
	s := &sample{}
	for _, g := range p {
		s.of = append(s.of, g.Offer)
	}
	return s
}

// chargeFor returns what a request would be charged in the first that suits it, or nil.
func (s *sample) chargeFor(f *floor, w *want) *Charge {
	if s.charges == nil {
		s.charges = map[*want]*Charge{}
		seen := map[classKey]bool{}
		for _, offer := range s.of {
			if key := (classKey{f.sorter().of(offer), offer.Free}); !seen[key] {
				seen[key], s.classes = true, append(s.classes, offer)
			}
		}
	}
	charge, asked := s.charges[w]
	for i := 0; !asked && charge == nil && i < len(s.classes); i++ {
		if t, fits := f.quote(w.Request, s.classes[i].Free.Over(s.classes[i].Ad)); fits && s.classes[i].opens(w.Request) {
			charge = &t.charge
		}
	}
	s.charges[w] = charge
	return charge
}
