package manager

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A quick cycle hands out free slots, and its cost follows what has changed. A thorough one also looks at every claim, for
// those to take back. It runs only while jobs are left waiting, and no more often than its cost allows.
const (
	// recheck is the time between cycles while one could come out differently with nothing said.
	recheck    = time.Second / 2
	recallPace = recheck / 2
	// Between two thorough cycles lies recallRest times as long as the last one took.
	recallRest = 30
	// After a cycle that took longer than briefCycle, changes gather for cycleRest times the excess, up to longestRest.
	briefCycle  = time.Millisecond
	cycleRest   = 8
	longestRest = 100 * time.Millisecond
	// Changes come all the time in a large pool, so there they gather after any cycle, for machineRest a machine.
	machineRest = 5 * time.Microsecond
)

// A trigger starts cycles, unless the negotiator is turned off. A candidate has it from its start, so an order that
// comes while it stands by or takes over holds when it leads.
type trigger struct {
	wake chan struct{} // something has changed that may allow a match
	idle atomic.Bool   // the negotiator is turned off
}

func newTrigger(env daemon.Env) *trigger {
	t := &trigger{wake: make(chan struct{}, 1)}
	t.idle.Store(env.NegotiatorOff)
	env.Handle(wire.VerbNegotiate, access.Administrator, func(_ context.Context, command *wire.Command) (*wire.Answer, error) {
		t.idle.Store(command.Arguments["negotiator"] == wire.VerbOff)
		flow.Signal(t.wake)
		return &wire.Answer{}, nil
	})
	return t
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
		r := m.negotiate(time.Now(), false)
		rest := min(max(cycleRest*(time.Since(r.Now)-briefCycle), time.Duration(r.machines)*machineRest), longestRest)
		if r.ripe {
			r = m.negotiate(time.Now(), true)
		}
		m.dormitory.nudge()
		if later = nil; r.unsteady {
			r.dueBy(time.Now().Add(recheck))
		}
		if !r.due.IsZero() {
			later = time.After(time.Until(r.due))
		}
		if rest >= briefCycle {
			flow.Pause(ctx, rest)
		}
	}
}

func (m *manager) negotiate(now time.Time, thorough bool) *round {
	r := m.prepare(now, thorough)
	var outcome negotiator.Outcome
	if len(r.Requests) > 0 {
		outcome = m.catalog.Cycle(r.Snapshot)
		metrics.Cycles.Observe(time.Since(now))
	}
	record := recordOf(r.Snapshot, m.catalog.Len(), outcome)
	m.lastCycle.Store(record)
	metrics.Matches.Add(record.matches)
	m.apply(r, outcome)
	m.tellOverflow(r)
	return r
}

// review asks for a thorough cycle, when the next is due.
func (m *manager) review() {
	if !m.unreviewed {
		m.unreviewed = true
		flow.Signal(m.wake)
	}
}

// A round is a snapshot, and what its parts stand for.
type round struct {
	negotiator.Snapshot
	thorough bool
	kinds    map[*negotiator.Request]*kind
	machines int       // how many there were
	joins    uint64    // and how many had ever joined
	ripe     bool      // a thorough cycle should follow at once
	unsteady bool      // time alone may change the outcome
	due      time.Time // or else it may by then, unless this is zero
}

func (r *round) dueBy(when time.Time) {
	if r.due.IsZero() || !when.IsZero() && when.Before(r.due) {
		r.due = when
	}
}

// still returns the machine that had a name when a round was prepared, or nil if that has left.
func (m *manager) still(r *round, name string) *machine {
	if mc := m.machines[name]; mc != nil && mc.number <= r.joins {
		return mc
	}
	return nil
}

func (m *manager) prepare(now time.Time, thorough bool) *round {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := &round{Snapshot: negotiator.Snapshot{Now: now}, thorough: thorough, kinds: map[*negotiator.Request]*kind{}, machines: len(m.machines), joins: m.joins}
	m.sweep(now)
	for _, s := range m.schedds {
		r.unsteady = r.unsteady || len(s.unsettled)+len(s.awaited) > 0
		for _, k := range s.kinds {
			m.restateEarmarked(k.earmarks)
			if k.idle <= k.promised {
				k.keep(now, nil)
			}
		}
	}
	if !m.wanting() {
		m.reserved = nil
		m.restock()
		return r
	}
	if thorough {
		m.unreviewed, r.unsteady = false, m.restateVolatile() || r.unsteady
		m.addHoldings(r, false)
	}
	m.restock()
	if m.catalog.Len()+len(r.Holdings) > 0 {
		for _, name := range slices.Sorted(maps.Keys(m.schedds)) {
			m.addRequests(r, m.schedds[name])
		}
		m.addRoots(r)
		m.addShares(&r.Snapshot)
		r.unsteady = r.unsteady || r.Uncounted
	}
	return r
}

// wanting reports whether any job waits for a cycle to give it a slot.
func (m *manager) wanting() bool {
	for _, s := range m.schedds {
		for _, k := range s.kinds {
			if k.idle > k.promised {
				return !m.idle.Load()
			}
		}
	}
	return false
}

// survey returns the whole pool and all who wait, for a question. It changes nothing that a cycle goes by.
func (m *manager) survey(now time.Time) *round {
	r := &round{Snapshot: negotiator.Snapshot{Now: now}}
	m.addHoldings(r, true)
	for _, s := range m.schedds {
		for _, k := range s.kinds {
			request := k.Request
			request.Wanted, r.Requests = k.idle-k.promised, append(r.Requests, &request)
		}
	}
	m.addShares(&r.Snapshot)
	return r
}

func (m *manager) addRequests(r *round, s *schedd) {
	for _, k := range s.kinds {
		if k.idle <= k.promised {
			continue
		}
		request := k.Request
		request.Wanted = k.idle - k.promised
		request.Earmarks, request.MayGather = k.current(r.Now, m.machines)
		maps.DeleteFunc(k.avoid, func(_ string, until time.Time) bool { return !r.Now.Before(until) })
		if len(k.avoid) > 0 {
			request.Avoid = map[string]bool{}
			for name := range k.avoid {
				request.Avoid[name] = true
			}
		}
		if k.volatile && r.thorough {
			request.Bookmark = 0
		}
		r.unsteady = r.unsteady || k.volatile || len(k.avoid) > 0
		r.Requests, r.kinds[&request] = append(r.Requests, &request), k
	}
}

func (m *manager) apply(r *round, outcome negotiator.Outcome) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.leads() {
		return
	}
	for _, proposed := range outcome.Grants {
		if m.stands(r, proposed) {
			m.sendGrant(r, proposed, proposed.Count, nil)
		} else {
			m.stale[rootName{proposed.Offer.Machine, proposed.Offer.Slot}] = true
			flow.Signal(m.wake)
		}
	}
	m.sendPlacements(r, outcome.Placements)
	m.noteReservations(r, outcome.Reservations)
	m.sendRecalls(r, &outcome)
	for request, k := range r.kinds {
		m.restateEarmarked(request.Earmarks)
		k.keep(r.Now, outcome.Earmarks[request])
		k.Bookmark, r.unsteady = request.Bookmark, r.unsteady || !k.since.IsZero()
	}
	m.reprieve()
	switch {
	case r.thorough:
		m.nextRecall, r.unsteady = r.Now.Add(max(recallPace, recallRest*time.Since(r.Now))), r.unsteady || outcome.Timed
	case m.wanting():
		m.unreviewed, r.ripe = true, !time.Now().Before(m.nextRecall)
		r.dueBy(m.nextRecall)
	default:
		m.unreviewed = true // nobody needs to say so, since a job that comes to wait asks for a cycle
	}
	if len(r.Requests) > 0 {
		r.dueBy(m.nextDrift(r.Now, outcome.Contested))
	}
}
