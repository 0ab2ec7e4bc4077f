package manager

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// recheck is the time between cycles while one could come out differently with nothing said.
	recheck = time.Second
	// grantPatience is how long a grant may go unanswered before its jobs are matched again.
	grantPatience = 5 * time.Second
	// avoidFor keeps a match that a startd or a schedd disagrees with from being made in a loop.
	avoidFor = time.Second
)

// A grant counts against its machine until the startd has seen it, and against its kind until the schedd has.
type grant struct {
	id      uint64
	kind    *kind
	machine *machine
	count   int64
	takes   match.Resources
	made    time.Time
}

func (g *grant) settle(useful bool) {
	k := g.kind
	delete(k.schedd.unsettled, g.id)
	k.promised -= g.count
	if !useful {
		if k.avoid == nil {
			k.avoid = map[string]time.Time{}
		}
		k.avoid[g.machine.name] = time.Now().Add(avoidFor)
	}
}

func (m *manager) forgetGrantsOf(mc *machine) {
	for _, s := range m.schedds {
		for _, g := range s.unsettled {
			if g.machine == mc {
				g.settle(true)
			}
		}
	}
	wire.Signal(m.wake)
}

// keepMatching runs a cycle whenever something has changed. The lock is free meanwhile, so a job with a
// costly expression delays no update and no query.
func (m *manager) keepMatching(ctx context.Context) {
	var later <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.wake:
		case <-later:
		}
		r := m.prepare(time.Now())
		if len(r.Requests) > 0 && len(r.Offers) > 0 {
			m.apply(r, negotiator.Cycle(r.Snapshot))
		}
		if later = nil; r.unsteady {
			later = time.After(recheck)
		}
	}
}

// A round is a snapshot, and what its parts stand for.
type round struct {
	negotiator.Snapshot
	kinds    map[*negotiator.Request]*kind
	machines map[*negotiator.Offer]*machine
	unsteady bool // time alone may change the outcome
}

func (m *manager) prepare(now time.Time) *round {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := &round{kinds: map[*negotiator.Request]*kind{}, machines: map[*negotiator.Offer]*machine{}}
	r.Now, r.InUse = now, map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(m.schedds)) {
		r.addRequests(m.schedds[name])
	}
	if len(r.Requests) == 0 {
		return r
	}
	for _, name := range slices.Sorted(maps.Keys(m.machines)) {
		r.addOffers(m.machines[name])
	}
	return r
}

func (r *round) addRequests(s *schedd) {
	for _, g := range s.unsettled {
		if r.unsteady = true; r.Now.Sub(g.made) > grantPatience {
			g.settle(false)
		}
	}
	for _, k := range s.kinds {
		request := k.Request
		if request.Wanted = k.idle - k.promised; request.Wanted <= 0 {
			continue
		}
		maps.DeleteFunc(k.avoid, func(_ string, until time.Time) bool { return !r.Now.Before(until) })
		if len(k.avoid) > 0 {
			request.Avoid = map[string]bool{}
			for name := range k.avoid {
				request.Avoid[name] = true
			}
		}
		r.unsteady = r.unsteady || k.volatile || len(k.avoid) > 0
		r.Requests, r.kinds[&request] = append(r.Requests, &request), k
	}
}

func (r *round) addOffers(mc *machine) {
	var free match.Resources
	var carvable *slot
	for _, s := range mc.slots {
		if s.user == "" {
			carvable, free = s, s.has
		} else {
			r.InUse[s.user] += s.has.Cpus
		}
	}
	for _, g := range mc.unseen {
		free = free.Minus(g.takes)
		r.InUse[g.kind.User] += g.takes.Cpus
	}
	if free.Exhausted() {
		return
	}
	if ad, err := carvable.own.Unpack(mc.ad); err == nil {
		offer := &negotiator.Offer{Machine: mc.name, Ad: ad, Free: free}
		r.Offers, r.machines[offer] = append(r.Offers, offer), mc
		r.unsteady = r.unsteady || mc.volatile
	}
}

func (m *manager) apply(r *round, grants []negotiator.Grant) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, proposed := range grants {
		k, mc := r.kinds[proposed.Request], r.machines[proposed.Offer]
		if m.machines[mc.name] != mc || k.schedd.kinds[k.id] != k {
			continue // it has gone meanwhile, which has asked for another cycle
		}
		m.lastGrant++
		g := &grant{id: m.lastGrant, kind: k, machine: mc, count: proposed.Count, takes: proposed.Takes, made: r.Now}
		mc.unseen, k.schedd.unsettled[g.id], k.promised, r.unsteady = append(mc.unseen, g), g, k.promised+g.count, true
		mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Grant{Grant: &wire.Grant{
			Id: g.id, Schedd: k.schedd.address, User: k.User, Kind: k.id, Job: k.packed, Count: g.count,
		}}})
	}
}
