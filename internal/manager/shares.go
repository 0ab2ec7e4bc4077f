package manager

import (
	"maps"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/accountant"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// addShares adds to a snapshot, which has its requests, who has how much and by what right.
func (m *manager) addShares(snapshot *negotiator.Snapshot) {
	snapshot.Rules, snapshot.Uncounted = m.settings.Rules, m.uncounted(snapshot.Now)
	snapshot.Held, snapshot.Room, snapshot.Standings = maps.Clone(m.held), map[string]int64{}, map[string]negotiator.Standing{}
	snapshot.Size = m.poolSize()
	m.promised.addTo(snapshot.Held)
	for name, s := range m.schedds {
		snapshot.Room[name] = s.room - s.promised
		s.unseen.addTo(snapshot.Held)
	}
	for charge := range snapshot.Held {
		m.addStanding(snapshot, charge.Submitter)
	}
	for _, request := range snapshot.Requests {
		m.addStanding(snapshot, request.Submitter)
	}
}

// memberOf returns the member id of a startd that a schedd knows by some key.
func (s *schedd) memberOf(startd string) string {
	if startd == wire.LocalStartd {
		return s.address.Member
	}
	return startd
}

func (m *manager) addStanding(snapshot *negotiator.Snapshot, submitter string) {
	if _, known := snapshot.Standings[submitter]; known {
		return
	}
	account := m.ledger.Look(snapshot.Now, submitter)
	standing := negotiator.Standing{Priority: account.Priority * factorOf(&account, m.settings.Factor(submitter)), Average: account.Priority, Served: m.served[submitter]}
	standing.Floor, _ = account.Get(accountant.Floor)
	standing.Ceiling, standing.HasCeiling = account.Get(accountant.Ceiling)
	snapshot.Standings[submitter] = standing
}

func factorOf(account *accountant.Account, usual float64) float64 {
	if factor, set := account.Get(accountant.Factor); set {
		return factor
	}
	return usual
}

// noteHeld takes what a schedd says of its runs.
func (m *manager) noteHeld(s *schedd, demand *wire.Demand) {
	if demand.Room != s.room && min(demand.Room, s.room) <= s.promised {
		flow.Signal(m.wake)
	}
	s.room = demand.Room
	for _, held := range demand.Held {
		unseen := len(m.members[s.memberOf(held.Startd)]) == 0
		if unseen {
			s.countUnseen(s.held[held.Startd], -1)
			s.countUnseen(held.Lots, 1)
			flow.Signal(m.wake)
		}
		if s.held[held.Startd] = held.Lots; len(held.Lots) == 0 {
			delete(s.held, held.Startd)
		}
	}
}

// countUnseen enters or, with -1, strikes out the claims on a machine that is out of the manager's reach. Their jobs
// go on, and until their lease ends only the schedd knows.
func (s *schedd) countUnseen(lots []*wire.HeldLot, sign int64) {
	for _, lot := range lots {
		s.unseen.add(negotiator.Charge{Submitter: lot.Submitter, Schedd: s.address.Name, Limits: match.Limits(lot.Limits), Weight: lot.Weight}, sign*lot.Count)
	}
}

// countMember does that for every schedd, when the last startd of a member has left or the first has joined.
func (m *manager) countMember(id string, sign int64) {
	for _, s := range m.schedds {
		s.countUnseen(s.held[id], sign)
		if s.address.Member == id {
			s.countUnseen(s.held[wire.LocalStartd], sign)
		}
	}
}

// A tally counts slots by what they are charged.
type tally map[negotiator.Charge]int64

func (t tally) add(charge negotiator.Charge, count int64) {
	if t[charge] += count; t[charge] == 0 {
		delete(t, charge)
	}
}

func (t tally) addTo(sum tally) {
	for charge, count := range t {
		sum.add(charge, count)
	}
}

// terms returns what the slots of a grant say of it.
func (m *manager) terms(g negotiator.Grant) job.Packed {
	var terms job.Changes
	if g.Charge.Submitter != g.Request.User {
		terms.Text(match.GrantedSubmitter, g.Charge.Submitter)
		terms.Text("AccountingGroup", g.Charge.Submitter)
	}
	if g.Charge.Limits != "" {
		terms.Text(match.GrantedLimits, string(g.Charge.Limits))
		terms.Text("ConcurrencyLimits", string(g.Charge.Limits))
	}
	if group := m.settings.Groups.Of(g.Charge.Submitter); len(m.settings.Groups) > 0 {
		if terms.Text("RemoteGroup", group.String()); g.Regrouped {
			group = nil
		}
		terms.Text("RemoteNegotiatingGroup", group.String())
		terms.Bool("RemoteAutoregroup", g.Regrouped)
	}
	return terms.Packed() + m.settings.MatchExprs
}

// nextDrift returns when the accounts will have changed enough to matter to someone who waits, or the zero time.
// Priorities change by about one part in a hundred in a hundredth of the half-life.
func (m *manager) nextDrift(now time.Time, contested bool) time.Time {
	expiry, drift := m.ledger.NextExpiry(now), now.Add(max(min(m.settings.HalfLife/100, m.settings.Interval), recheck))
	if contested && (expiry.IsZero() || drift.Before(expiry)) {
		return drift
	}
	return expiry
}
