package manager

import (
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// grantPatience is how long a grant may go unanswered before its jobs are matched again.
	grantPatience = 5 * time.Second
	// A schedd that is behind with all its grants gets twice that lag on top, up to longestLag, for as long as it keeps settling some.
	longestLag = 30 * time.Second
	// avoidFor keeps a match that a startd or a schedd disagrees with from being made in a loop.
	avoidFor = time.Second
)

// A grant counts against its machine until the startd has seen it, and against its kind until the schedd has.
type grant struct {
	id      uint64
	kind    *kind
	machine *machine
	root    *root
	count   int64
	jobs    int64 // as many, but for a parallel job: 1 in its first grant and 0 in the others
	takes   match.Resources
	charge  negotiator.Charge // of each slot
	made    time.Time
}

// stands reports whether a grant's machine and kind are still there. If either has gone, that has asked for another cycle.
func (m *manager) stands(r *round, proposed negotiator.Grant) bool {
	k := r.kinds[proposed.Request]
	return m.still(r, proposed.Offer.Machine) != nil && k.schedd.kinds[k.id] == k && m.schedds[k.Schedd] == k.schedd
}

func (m *manager) sendGrant(r *round, proposed negotiator.Grant, jobs int64, share *wire.Share) {
	k, mc := r.kinds[proposed.Request], m.machines[proposed.Offer.Machine]
	ad, root := k.packed, mc.roots[proposed.Offer.Slot-1]
	if share != nil {
		ad = k.parts[share.Part].Ad
	}
	m.lastGrant++
	g := &grant{id: m.lastGrant, kind: k, machine: mc, root: root, count: proposed.Count, jobs: jobs, takes: proposed.Takes, charge: proposed.Charge, made: time.Now()}
	mc.unseen, root.promised = append(mc.unseen, g), root.promised.Plus(g.takes)
	m.promised.add(g.charge, g.count)
	m.stale[rootName{mc.name, root.id}] = true
	k.schedd.unsettled[g.id], mc.unsettled[g.id] = g, g
	k.promised, k.schedd.promised = k.promised+jobs, k.schedd.promised+jobs
	m.served[k.Submitter], r.unsteady = g.id, true
	mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Grant{Grant: &wire.Grant{
		Id: g.id, Schedd: k.schedd.addressFor(k.schedd.neighbours(mc)), User: k.User, Kind: k.id, Job: ad, Count: g.count, Slot: int32(root.id),
		Share: share, Terms: string(m.terms(proposed)),
	}}})
}

// seen notes that a machine's slots reflect its grants up to some id.
func (m *manager) seen(mc *machine, id uint64) {
	mc.unseen = slices.DeleteFunc(mc.unseen, func(g *grant) bool {
		if g.id > id {
			return false
		}
		g.root.promised = g.root.promised.Minus(g.takes)
		m.promised.add(g.charge, -g.count)
		m.stale[rootName{mc.name, g.root.id}] = true
		flow.Signal(m.wake)
		return true
	})
}

func (g *grant) settle(useful bool) {
	k := g.kind
	delete(k.schedd.unsettled, g.id)
	delete(g.machine.unsettled, g.id)
	k.promised, k.schedd.promised = k.promised-g.jobs, k.schedd.promised-g.jobs
	if !useful {
		if k.avoid == nil {
			k.avoid = map[string]time.Time{}
		}
		k.avoid[g.machine.name] = time.Now().Add(avoidFor)
	}
}

// sweep gives up on the grants that have gone unanswered, and reminds the startds that are waited for.
func (m *manager) sweep(now time.Time) {
	if now.Before(m.nextSweep) {
		return
	}
	m.nextSweep = now.Add(recallPace)
	for _, s := range m.schedds {
		if now.Sub(s.settled) > grantPatience {
			s.lag = 0
		}
		for _, g := range s.unsettled {
			if now.Sub(g.made) > grantPatience+2*s.lag {
				g.settle(false)
			}
		}
		if len(s.awaited) > 0 && now.Sub(s.contacted) > 4*recheck {
			m.recontact(s)
		}
	}
}
