package manager

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// recheck is the time between cycles while one could come out differently with nothing said.
	recheck    = time.Second / 2
	recallPace = recheck / 2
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
	slot    int
	count   int64
	jobs    int64 // as many, but for a parallel job: 1 in its first grant and 0 in the others
	takes   match.Resources
	charge  negotiator.Charge // of each slot
	made    time.Time
}

func (g *grant) settle(useful bool) {
	k := g.kind
	delete(k.schedd.unsettled, g.id)
	k.promised -= g.jobs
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
	flow.Signal(m.wake)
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
		outcome := negotiator.Cycle(r.Snapshot)
		m.apply(r, outcome)
		m.lastCycle.Store(recordOf(r.Snapshot, outcome))
		if later = nil; r.unsteady {
			later = time.After(recheck)
		} else if !r.due.IsZero() {
			later = time.After(time.Until(r.due))
		}
	}
}

// A round is a snapshot, and what its parts stand for.
type round struct {
	negotiator.Snapshot
	kinds    map[*negotiator.Request]*kind
	machines map[string]*machine
	unsteady bool      // time alone may change the outcome
	due      time.Time // or else it may by then, unless this is zero
}

func newRound(now time.Time) *round {
	return &round{Snapshot: negotiator.Snapshot{Now: now}, kinds: map[*negotiator.Request]*kind{}, machines: map[string]*machine{}}
}

func (m *manager) prepare(now time.Time) *round {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, waiting := newRound(now), false
	for _, s := range m.schedds {
		waiting = waiting || len(s.kinds) > 0
		r.unsteady = r.unsteady || len(s.unsettled)+len(s.awaited) > 0
		for _, g := range s.unsettled {
			if now.Sub(g.made) > grantPatience {
				g.settle(false)
			}
		}
		if len(s.awaited) > 0 && now.Sub(s.contacted) > 4*recheck {
			m.recontact(s)
		}
	}
	if !waiting || m.idle.Load() {
		m.reserved = nil
		return r
	}
	names := slices.Sorted(maps.Keys(m.machines))
	for _, name := range names {
		r.addOffers(m.machines[name])
	}
	// Taking claims back is looked at less often than handing them out, since it concerns every machine.
	if !now.Before(m.nextRecall) {
		m.nextRecall = now.Add(recallPace)
		for _, name := range names {
			r.addHoldings(m.machines[name], false)
		}
	} else {
		r.unsteady = true
	}
	if len(r.Offers)+len(r.Holdings) > 0 {
		for _, name := range slices.Sorted(maps.Keys(m.schedds)) {
			r.addRequests(m.schedds[name])
		}
		r.addRoots(names)
		m.addShares(&r.Snapshot)
		r.unsteady = r.unsteady || r.Uncounted
	}
	return r
}

// survey returns the whole pool and all who wait, for a question. It changes nothing that a cycle goes by.
func (m *manager) survey(now time.Time) *round {
	r := newRound(now)
	for _, name := range slices.Sorted(maps.Keys(m.machines)) {
		r.addHoldings(m.machines[name], true)
	}
	for _, s := range m.schedds {
		for _, k := range s.kinds {
			request := k.Request
			request.Wanted, r.Requests = k.idle-k.promised, append(r.Requests, &request)
		}
	}
	m.addShares(&r.Snapshot)
	return r
}

func (r *round) addRequests(s *schedd) {
	for _, k := range s.kinds {
		request := k.Request
		if request.Wanted = k.idle - k.promised; request.Wanted <= 0 {
			k.keep(r.Now, nil)
			continue
		}
		request.Earmarks, request.MayGather = k.current(r.Now, r.machines)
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

// addOffers adds one for each of a machine's static and partitionable slots that has anything free.
func (r *round) addOffers(mc *machine) {
	unclaimed, promised := make([]*slot, len(mc.roots)), make([]match.Resources, len(mc.roots))
	for _, s := range mc.slots {
		if s.user == "" {
			unclaimed[s.root-1] = s
		}
	}
	for _, g := range mc.unseen {
		promised[g.slot-1] = promised[g.slot-1].Plus(g.takes)
	}
	r.machines[mc.name] = mc
	for i, s := range unclaimed {
		if s == nil || s.has.Minus(promised[i]).Exhausted() {
			continue
		}
		if ad, err := s.own.Unpack(mc.ad); err == nil {
			r.Offers = append(r.Offers, mc.offer(s.root, ad, s.has.Minus(promised[i])))
			r.unsteady = r.unsteady || mc.volatile
		}
	}
}

func (mc *machine) offer(slotID int, ad *classad.Ad, free match.Resources) *negotiator.Offer {
	offer := &negotiator.Offer{Machine: mc.name, Slot: slotID, Ad: ad, Free: free}
	if mc.member != nil {
		offer.Serves = mc.member.Serves
	}
	return offer
}

// addHoldings adds one for each of those slots that has claims, or for all.
func (r *round) addHoldings(mc *machine, all bool) {
	claims := make([][]negotiator.Claim, len(mc.roots))
	for name := range mc.charges {
		s := mc.slots[name]
		claims[s.root-1] = append(claims[s.root-1], mc.claim(r.Now, s))
	}
	for i, root := range mc.roots {
		if claims[i] != nil || all {
			r.Holdings = append(r.Holdings, &negotiator.Holding{Offer: mc.offer(i+1, root, match.Of(root)), Claims: claims[i]})
		}
	}
}

func (m *manager) apply(r *round, outcome negotiator.Outcome) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, proposed := range outcome.Grants {
		if m.stands(r, proposed) {
			m.sendGrant(r, proposed, proposed.Count, nil)
		}
	}
	m.sendPlacements(r, outcome.Placements)
	m.noteReservations(r, outcome.Reservations)
	m.sendRecalls(r, &outcome)
	for request, k := range r.kinds {
		k.keep(r.Now, outcome.Earmarks[request])
		r.unsteady = r.unsteady || !k.since.IsZero()
	}
	m.reprieve()
	if len(r.Holdings) > 0 {
		const timeslice = 10 // so many times as long as it took
		m.nextRecall, r.unsteady = r.Now.Add(max(recallPace, timeslice*time.Since(r.Now))), r.unsteady || outcome.Timed
	}
	if len(r.Requests) > 0 {
		r.due = m.nextDrift(r.Now, outcome.Contested)
	}
}

// stands reports whether a grant's machine and kind are still there. If either has gone, that has asked for another cycle.
func (m *manager) stands(r *round, proposed negotiator.Grant) bool {
	k, mc := r.kinds[proposed.Request], r.machines[proposed.Offer.Machine]
	return m.machines[mc.name] == mc && k.schedd.kinds[k.id] == k
}

func (m *manager) sendGrant(r *round, proposed negotiator.Grant, jobs int64, share *wire.Share) {
	k, mc := r.kinds[proposed.Request], r.machines[proposed.Offer.Machine]
	ad := k.packed
	if share != nil {
		ad = k.parts[share.Part].Ad
	}
	m.lastGrant++
	g := &grant{id: m.lastGrant, kind: k, machine: mc, slot: proposed.Offer.Slot, count: proposed.Count, jobs: jobs, takes: proposed.Takes, charge: proposed.Charge, made: r.Now}
	mc.unseen, k.schedd.unsettled[g.id], k.promised, r.unsteady = append(mc.unseen, g), g, k.promised+jobs, true
	m.served[k.Submitter] = g.id
	mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Grant{Grant: &wire.Grant{
		Id: g.id, Schedd: k.schedd.addressFor(mc.member == nil), User: k.User, Kind: k.id, Job: ad, Count: g.count, Slot: int32(g.slot),
		Share: share, Terms: string(m.terms(proposed)),
	}}})
}
