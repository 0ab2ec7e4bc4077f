package slots

import (
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/policy"
)

// A Gate is how a root slot stands to new jobs. Its claims inherit that.
type Gate struct {
	Phase policy.Phase  // that it has while no claim goes by its name
	Shut  bool          // to all
	Start *classad.Expr // in place of its own, or nil
}

func (g Gate) describe(ad *job.Changes) {
	if g.Shut {
		ad.Bool("Requirements", false)
	} else if g.Start != nil {
		ad.Expr("Start", g.Start)
	}
}

// SetGate reports whether a root slot's gate is a new one.
func (m *Machine) SetGate(now time.Time, slotID int, gate Gate) bool {
	r := m.roots[slotID-1]
	if r.gate == gate {
		return false
	}
	if r.gate.Start != gate.Start {
		m.Outdate(slotID)
	}
	r.gate, m.adStale = gate, true
	r.status.Enter(now, gate.Phase)
	_ = r.describe(m) // it has been parsed before
	m.touchAll(r)
	m.touch()
	return true
}

func (m *Machine) touchAll(r *root) {
	m.stale[place{r, 0}] = true
	for _, c := range r.claims {
		if c != nil {
			m.stale[c.place()] = true
		}
	}
}

// Open reports whether the claim may take another job.
func (c *Claim) Open() bool { return !c.Closed && !c.root.gate.Shut }

// CloseClaims keeps the present claims from taking another job.
func (m *Machine) CloseClaims() {
	for p := range m.places {
		if c := p.claim(); c != nil {
			c.Closed = true
		}
	}
}

// Outdate notes that a root slot's own attributes have changed. A job that is on its way to one of its claims is still taken.
func (m *Machine) Outdate(slotID int) {
	for _, c := range m.roots[slotID-1].claims {
		if c != nil {
			c.Outdated, m.stale[c.place()] = true, true
		}
	}
}

// A Seat is a slot as it is advertised.
type Seat struct {
	SlotID int
	Root   bool
	Claim  *Claim // or nil
	Cpus   int64  // of a partitionable slot, those that are free
	place  place
}

// Seats returns every slot, starting with the first root.
func (m *Machine) Seats() (seats []Seat) {
	for p := range m.places {
		if c := p.claim(); c != nil {
			seats = append(seats, Seat{p.root.ID, p.number == 0, c, c.size.Cpus, p})
		} else if p.number == 0 {
			seats = append(seats, Seat{p.root.ID, true, nil, max(p.root.free().Cpus, 0), p})
		}
	}
	return seats
}

// Current returns a slot's whole ad.
func (m *Machine) Current(now time.Time, seat Seat) *classad.Ad {
	if seat.Claim != nil {
		return seat.Claim.Current(now)
	}
	return m.Vacant(now, seat.SlotID)
}

// Vacant returns a root slot's ad as it is, or would be, while no claim goes by its name.
func (m *Machine) Vacant(now time.Time, slotID int) *classad.Ad {
	m.asOf = now
	ad, _ := m.roots[slotID-1].unclaimed(m).Unpack(m.ad) // it was packed here
	return ad
}

// Annotate is [Machine.Describe], and also lays attributes over each of the seats.
func (m *Machine) Annotate(now time.Time, ad job.Packed, seats []Seat, layers []job.Packed) error {
	for i, seat := range seats {
		if m.stale[seat.place] = true; seat.Root {
			seat.place.root.layer = layers[i]
		} else {
			seat.Claim.layer = layers[i]
		}
	}
	m.asOf = now
	return m.Describe(ad)
}

// Show gives a claim that runs a job its phase, and attributes that follow the run. It reports whether the phase is a new one.
func (m *Machine) Show(now time.Time, c *Claim, phase policy.Phase, notes job.Packed, running job.Attributes) bool {
	c.notes, m.asOf, m.stale[c.place()] = notes, now, true
	c.notes += m.copied.ofJob(running, c.Ad, c.activity+notes)
	changed := c.status.Enter(now, phase)
	if changed {
		m.touch()
	}
	return changed
}

// Current returns the slot's ad, with what it is doing.
func (c *Claim) Current(now time.Time) *classad.Ad {
	ad, _ := c.doing(now).Unpack(c.Ad) // it was packed here
	return ad
}

// doing returns the attributes that say what the claim is doing, and has done.
func (c *Claim) doing(now time.Time) job.Packed {
	var ad job.Changes
	if c.status.Describe(now, &ad); c.rank != 0 {
		ad.Real("CurrentRank", c.rank)
	}
	since := func(phase policy.Phase) time.Duration {
		return c.status.Total(now, phase) - c.before.Total(c.began, phase)
	}
	if ran := since(policy.Busy) + since(policy.Retiring); ran >= time.Second {
		ad.Int("TotalClaimRunTime", int64(ran.Seconds()))
	}
	if still := since(policy.Suspended); still >= time.Second {
		ad.Int("TotalClaimSuspendTime", int64(still.Seconds()))
	}
	return (c.activity + c.notes).With(&ad)
}
