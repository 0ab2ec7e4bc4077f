package manager

import (
	"maps"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A root is a static or partitionable slot.
type root struct {
	id       int             // its SlotID
	ad       *classad.Ad     // as it would be with no claims
	whole    match.Resources // likewise
	vacant   *slot           // nil while a claim has it all
	promised match.Resources // by grants that the machine has not seen
}

type rootName struct {
	machine string
	slot    int
}

// describe takes a machine's ad, and how each of its root slots would differ from it with no claims.
func (m *manager) describe(mc *machine, packed job.Packed, differences []string) error {
	ad, err := packed.Unpack(nil)
	if err != nil {
		return invalid("the machine's ad: %v", err)
	}
	if len(differences) > maxSlots {
		return invalid("a machine may have at most %d slots", maxSlots)
	}
	if mc.roots != nil && len(mc.roots) != max(len(differences), 1) {
		return invalid("a machine keeps its static and partitionable slots for as long as it is connected")
	}
	mentions, ads := match.FollowAll(ad), make([]*classad.Ad, max(len(differences), 1))
	ads[0] = ad
	for i, own := range differences {
		if ads[i], err = job.Packed(own).Unpack(ad); err != nil {
			return invalid("the ad of slot %d: %v", i+1, err)
		}
		more := match.FollowOwn(ads[i])
		mentions.Target.Add(more.Target)
		mentions.Volatile = mentions.Volatile || more.Volatile
	}
	for i, ad := range ads {
		if i == len(mc.roots) {
			mc.roots = append(mc.roots, &root{id: i + 1})
		}
		mc.roots[i].ad, mc.roots[i].whole = ad, match.Of(ad)
	}
	mc.packed, mc.ad = packed, ad
	if delete(m.volatile, mc); mentions.Volatile {
		m.volatile[mc] = true
	}
	m.signify(mentions.Target)
	return nil
}

// restate has the catalog take all of a machine's root slots anew.
func (m *manager) restate(mc *machine) {
	for _, root := range mc.roots {
		m.stale[rootName{mc.name, root.id}] = true
	}
}

// restateVolatile does that for the free slots that time alone may have changed, and reports whether there are any.
func (m *manager) restateVolatile() (found bool) {
	for mc := range m.volatile {
		for _, root := range mc.roots {
			if !root.free().Exhausted() {
				m.stale[rootName{mc.name, root.id}], found = true, true
			}
		}
	}
	return found
}

// restateEarmarked does it for slots that may have been kept from other requests.
func (m *manager) restateEarmarked(earmarks []negotiator.Earmark) {
	for _, e := range earmarks {
		if !e.Headroom {
			m.stale[rootName{e.Machine, e.Slot}] = true
		}
	}
}

// restock brings the catalog up to date.
func (m *manager) restock() {
	for name := range m.stale {
		m.catalog.Put(name.machine, name.slot, m.offerOf(name))
	}
	if len(m.stale) > 0 {
		m.stale = map[rootName]bool{} // a map that is only cleared stays as slow to walk as it ever was
	}
}

func (r *root) free() match.Resources {
	if r.vacant == nil {
		return match.Resources{}
	}
	return r.vacant.has.Minus(r.promised)
}

// offerOf returns what a root slot has free, or nil.
func (m *manager) offerOf(name rootName) *negotiator.Offer {
	mc := m.machines[name.machine]
	if mc == nil || name.slot > len(mc.roots) || mc.roots[name.slot-1].free().Exhausted() {
		return nil
	}
	root := mc.roots[name.slot-1]
	ad, err := root.vacant.own.Unpack(mc.ad)
	if err != nil {
		return nil
	}
	return mc.offer(root, ad, root.free())
}

func (mc *machine) offer(of *root, ad *classad.Ad, free match.Resources) *negotiator.Offer {
	offer := &negotiator.Offer{Machine: mc.name, Slot: of.id, Ad: ad, Free: free}
	if mc.member != nil {
		offer.Serves = mc.member.Serves
	}
	return offer
}

// addHoldings adds one for each root slot that has claims, or for all.
func (m *manager) addHoldings(r *round, all bool) {
	for _, name := range slices.Sorted(maps.Keys(m.machines)) {
		mc := m.machines[name]
		claims := make([][]negotiator.Claim, len(mc.roots))
		if len(mc.roots) == 1 {
			claims[0] = make([]negotiator.Claim, 0, len(mc.slots))
		}
		for s := range mc.claims {
			claims[s.root-1] = append(claims[s.root-1], mc.claim(r.Now, s))
		}
		for i, root := range mc.roots {
			if len(claims[i]) > 0 || all {
				r.Holdings = append(r.Holdings, &negotiator.Holding{Offer: mc.offer(root, root.ad, root.whole), Claims: claims[i]})
			}
		}
	}
}
