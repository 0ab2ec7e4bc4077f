package manager

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A recall is what the manager has asked of a claim. It lasts as long as the claim.
type recall struct {
	sent    time.Time
	shown   bool // the slot's ad has said so
	evicted bool
}

// noteRecall forgets the recall of a claim that has ended, which may be all that an update says of it.
func (mc *machine) noteRecall(name string, s *slot, changedHands bool) {
	switch r := mc.recalls[name]; {
	case r == nil:
	case changedHands || s == nil || r.shown && !s.recalled:
		delete(mc.recalls, name)
	default:
		r.shown = s.recalled
	}
}

// pending returns the recall of a slot's claim, or nil. One that its ad never showed met a claim that was just ending.
func (mc *machine) pending(now time.Time, name string) *recall {
	if r := mc.recalls[name]; r != nil && !r.shown && now.Sub(r.sent) > grantPatience {
		delete(mc.recalls, name)
	}
	return mc.recalls[name]
}

func (mc *machine) claim(now time.Time, s *slot) negotiator.Claim {
	r := mc.pending(now, s.name)
	return negotiator.Claim{
		Slot: s.name, Own: s.own, Has: s.has, Charge: s.charge, Rank: s.rank, Busy: s.busy,
		Recalled: s.recalled || r != nil, Evicted: s.leaving || r != nil && r.evicted,
	}
}

// occupancy is what a claimed slot's ad says of its job.
type occupancy struct {
	rank          float64
	busy, leaving bool
}

func occupancyOf(has job.Attributes) occupancy {
	activity := has.Text("Activity")
	if has.Int("JobUniverse") == job.Parallel {
		activity = "" // to evict one node would undo the work of all, so the negotiator is not told that it could
	}
	return occupancy{has.Real("CurrentRank"), activity == "Busy" || activity == "Suspended", activity == "Retiring" || has.Text("State") == "Preempting"}
}

// The time for which a kind may keep a machine's free resources from others doubles whenever it was not enough,
// so the job starts in the end. Between two tries lies a multiple of it, which bounds the waste.
const (
	firstGathering = 10 * time.Second
	gatheringRest  = 4
)

// bespoken is what a kind has had recalled.
type bespoken struct {
	earmarks []negotiator.Earmark
	since    time.Time     // when it began to gather, or zero
	patience time.Duration // beyond the first
	rested   time.Time
}

func gathering(e negotiator.Earmark) bool { return !e.Evicts && !e.Retirement }

// current returns the earmarks, without the claims that have gone, and whether the kind may gather.
func (b *bespoken) current(now time.Time, machines map[string]*machine) (earmarks []negotiator.Earmark, mayGather bool) {
	if held := firstGathering + b.patience; !b.since.IsZero() && now.Sub(b.since) > held {
		b.earmarks = slices.DeleteFunc(b.earmarks, gathering)
		b.since, b.rested, b.patience = time.Time{}, now.Add(gatheringRest*held), b.patience+held
	}
	for _, e := range b.earmarks {
		if mc := machines[e.Machine]; mc != nil || e.Headroom {
			e.Awaited = slices.DeleteFunc(slices.Clone(e.Awaited), func(slot string) bool { return mc.pending(now, slot) == nil })
			earmarks = append(earmarks, e)
		}
	}
	return earmarks, !now.Before(b.rested)
}

func (b *bespoken) keep(now time.Time, earmarks []negotiator.Earmark) {
	if b.earmarks = earmarks; !slices.ContainsFunc(earmarks, gathering) {
		b.since = time.Time{}
	} else if b.since.IsZero() {
		b.since = now
	}
}

func (m *manager) sendRecalls(r *round, outcome *negotiator.Outcome) {
	plain := map[*machine][]string{}
	for _, proposed := range outcome.Recalls {
		mc := m.still(r, proposed.Machine)
		if mc == nil || !mc.slots[proposed.Slot].charged() {
			continue // it has ended meanwhile
		}
		mc.recalls[proposed.Slot] = &recall{sent: r.Now, shown: mc.slots[proposed.Slot].recalled, evicted: proposed.Eviction != negotiator.NoEviction}
		if proposed.Eviction == negotiator.NoEviction {
			plain[mc] = append(plain[mc], proposed.Slot)
		} else {
			m.evict(r, mc, proposed)
		}
	}
	for mc, slots := range plain {
		mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Recall{Recall: &wire.Recall{Slots: slots}}})
	}
	// A claim that was recalled before it was earmarked has no record yet, if an earlier manager did that.
	for _, earmarks := range outcome.Earmarks {
		for _, e := range earmarks {
			for _, name := range e.Awaited {
				if mc := m.still(r, e.Machine); mc != nil && mc.recalls[name] == nil && mc.slots[name] != nil && mc.slots[name].recalled {
					mc.recalls[name] = &recall{shown: true}
				}
			}
		}
	}
}

func (m *manager) evict(r *round, mc *machine, proposed negotiator.Recall) {
	order := &wire.Recall{Slots: []string{proposed.Slot}, Evict: true, PreemptingUser: proposed.For.Submitter}
	order.PreemptingRank = match.Rank(layered{mc.slots[proposed.Slot].own, mc.ad}, proposed.For.Ad, r.Now)
	if proposed.Eviction == negotiator.ByRank {
		order.VacateCode, order.Reason = int32(job.VacateForRank), fmt.Sprintf("The RANK of %s prefers a job of %s", proposed.Slot, proposed.For.Submitter)
	} else {
		order.VacateCode, order.Reason = int32(job.VacateForPriority), fmt.Sprintf("Preempted for a job of %s, who has a better priority", proposed.For.Submitter)
	}
	m.logger.Info("preempting a job", "slot", proposed.Slot, "why", order.Reason)
	m.evicting[mc] = true
	mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Recall{Recall: order}})
}

// reprieve calls off the evictions that nobody waits for any more.
func (m *manager) reprieve() {
	if len(m.evicting) == 0 {
		return
	}
	awaited := map[string]bool{}
	for _, s := range m.schedds {
		for _, k := range s.kinds {
			for _, e := range k.earmarks {
				for _, slot := range e.Awaited {
					awaited[slot] = true
				}
			}
		}
	}
	maps.DeleteFunc(m.evicting, func(mc *machine, _ bool) bool {
		done := true
		for name, r := range mc.recalls {
			if r.evicted && !awaited[name] {
				r.evicted = false
				mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Recall{Recall: &wire.Recall{Slots: []string{name}, Withdrawn: true}}})
			}
			done = done && !r.evicted
		}
		return done
	})
}

// kept returns the root slots whose free resources nobody gets but a submitter for whom they are being gathered.
func (m *manager) kept() map[string]string {
	kept := map[string]string{}
	for _, s := range m.schedds {
		for _, k := range s.kinds {
			for _, e := range k.earmarks {
				if mc := m.machines[e.Machine]; mc != nil && e.Withholds() && e.Slot <= len(mc.roots) {
					kept[job.Of(mc.roots[e.Slot-1].ad).Text("Name")] = k.Submitter
				}
			}
		}
	}
	return kept
}

// booked returns what jobs that have not started count against, but for one of them.
func (m *manager) booked(user string, except job.ID) (booked []negotiator.Grant) {
	for _, s := range m.schedds {
		for _, k := range s.kinds {
			if k.User == user && k.First == except.Key() {
				continue
			}
			for _, e := range k.earmarks {
				if e.Headroom {
					booked = append(booked, negotiator.Grant{Charge: e.Charge, Count: 1})
				}
			}
			for _, g := range k.booked {
				booked = append(booked, negotiator.Grant{Charge: g.Charge, Count: g.Count})
			}
		}
	}
	return booked
}
