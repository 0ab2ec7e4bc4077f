package slots

import (
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A place is a name under which the manager may know a slot. Number 0 is the root's own.
type place struct {
	root   *root
	number int
}

// place returns where a claim is advertised.
func (c *Claim) place() place {
	if c.root.tenant == c {
		return place{c.root, 0}
	}
	return place{c.root, c.number}
}

// claim returns the one that is advertised there, or nil.
func (p place) claim() *Claim {
	if p.number == 0 {
		return p.root.tenant
	}
	if c := p.root.claims[p.number-1]; c != p.root.tenant {
		return c
	}
	return nil
}

// places yields every place, whether or not a slot is there.
func (m *Machine) places(yield func(place) bool) {
	for _, r := range m.roots {
		for number := range len(r.claims) + 1 {
			if !yield(place{r, number}) {
				return
			}
		}
	}
}

// touch notes that the manager has not seen some slots as they are.
func (m *Machine) touch(places ...place) {
	for _, p := range places {
		m.stale[p] = true
	}
	m.copyAcross()
}

// Update returns what the manager has not seen, or everything for one that has just connected.
func (m *Machine) Update(everything bool) *wire.MachineUpdate {
	update := &wire.MachineUpdate{Name: m.name, Slots: map[string]string{}}
	if everything {
		for p := range m.places {
			m.stale[p] = true
		}
	}
	if everything || m.adStale {
		update.Ad = string(m.packed)
		for _, r := range m.roots {
			update.Roots = append(update.Roots, string(r.own))
		}
	}
	for p := range m.stale {
		update.Slots[p.root.slotName(p.number)+"@"+m.name] = string(m.differences(p))
	}
	m.adStale = false
	clear(m.stale)
	return update
}

// differences returns how the slot at a place differs from the machine, or "" if there is none.
func (m *Machine) differences(p place) job.Packed {
	c := p.claim()
	switch {
	case c == nil && p.number == 0:
		return p.root.unclaimed(m)
	case c == nil:
		return ""
	}
	ad := c.own.With(c.doing(m.asOf).Changes())
	if c.Lent {
		ad += "ResourcesLent = true\n"
	}
	if c.Recalled {
		ad += "Recalled = true\n"
	}
	if !p.root.Partitionable && p.number > 0 { // it has made way for another claim
		var aside job.Changes
		aside.Text("Name", p.root.slotName(p.number)+"@"+m.name)
		aside.Bool("DynamicSlot", true)
		ad = ad.With(&aside)
	}
	return ad
}
