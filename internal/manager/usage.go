package manager

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/manager/accountant"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/manager/sharing"
	"github.com/kuntur-htc/kuntur/internal/match"
)

const (
	accountsFormat = 1
	// mostIdleAccounts bounds those that have neither a slot nor a setting.
	mostIdleAccounts = 10_000
	// savePace is the least time between two writes of the accounts that nobody waits for.
	savePace = 2 * time.Second
	// etcdSavePace takes its place with failover, since etcd keeps each version until it is compacted.
	etcdSavePace = 10 * time.Second
	// steadySave is the most, while slots are in use. A claim that outlasts the manager is charged in arrears,
	// so this matters only if its machine fails at the same time.
	steadySave = 5 * time.Minute
	// scheddPatience is how long a new manager waits for the schedds that the last one knew.
	scheddPatience = 30 * time.Second
)

// usage is who has how much of the pool, and has had. The manager's lock guards all but saving.
type usage struct {
	settings *sharing.Settings
	ledger   *accountant.Ledger
	size     float64 // see [manager.poolSize]
	resized  bool
	held     tally             // the claims on the machines that are connected
	promised tally             // the grants that their slots do not reflect yet
	served   map[string]uint64 // each submitter's latest grant

	loaded    time.Time            // up to when the stored accounts were charged
	uncharged map[string]time.Time // or for a machine that has left since, up to when its claims were
	expected  []string             // the schedds that have yet to come back, each of which may have claims
	departed  map[string]time.Time // those that left, perhaps because this manager is stopping
	patience  time.Time            // until when they are waited for

	evicting map[*machine]bool // those that may have an eviction to call off

	unsaved chan struct{}
	pace    time.Duration
	saving  sync.Mutex
}

// storedAccounts is what outlasts the manager.
type storedAccounts struct {
	accountant.State
	Schedds []string
}

func (m *manager) openAccounts() (err error) {
	if m.settings, err = sharing.Load(m.env.Config); err != nil {
		return err
	}
	var stored storedAccounts
	if err := m.storage.read(accountsDocument, &stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	m.ledger, m.loaded = accountant.Open(stored.State, m.settings.HalfLife), stored.AsOf
	m.held, m.promised, m.served, m.uncharged = tally{}, tally{}, map[string]uint64{}, map[string]time.Time{}
	m.evicting, m.unsaved = map[*machine]bool{}, make(chan struct{}, 1)
	m.expected, m.patience, m.departed = stored.Schedds, time.Now().Add(scheddPatience), map[string]time.Time{}
	if m.pace = savePace; m.term != nil {
		// The members have been waiting for this leader, and a schedd may have gone with the last one.
		m.pace, m.patience = etcdSavePace, time.Now().Add(m.term.lease/2)
	}
	m.significant.Add(m.settings.Mentions().Target)
	m.env.OnReconfigure(m.reshare)
	return nil
}

// reshare moves the claims to the groups and the weights of a new configuration.
func (m *manager) reshare(cfg *config.Config) (apply func(), _ error) {
	settings, err := sharing.Load(cfg)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		now := time.Now()
		for charge, count := range m.held {
			m.charge(now, charge, -count)
		}
		m.settings, m.resized = settings, true
		m.ledger.SetHalfLife(now, settings.HalfLife)
		for _, mc := range m.machines {
			m.weigh(now, mc)
		}
		m.significant.Add(settings.Mentions().Target)
		m.guide()
		flow.Signal(m.wake)
	}, err
}

// charge notes claims that have begun or, with a negative count, ended.
func (m *manager) charge(now time.Time, charge negotiator.Charge, count int64) {
	if charge.Submitter == "" {
		return // it is no claim
	}
	m.held.add(charge, count)
	for _, name := range m.payers(charge) {
		m.ledger.Charge(now, name, count, charge.Weight)
	}
	flow.Signal(m.unsaved)
}

func (m *manager) payers(charge negotiator.Charge) [2]string {
	return [2]string{charge.Submitter, m.settings.Groups.Of(charge.Submitter).String()}
}

// layered is a slot's ad, unparsed.
type layered struct {
	own     job.Packed
	machine *classad.Ad
}

func (l layered) Lookup(name classad.Name) *classad.Expr {
	if expr := l.own.Lookup(name); expr != nil {
		return expr
	}
	return l.machine.Lookup(name)
}

func (m *manager) chargeFor(mc *machine, s *slot) negotiator.Charge {
	if s.user == "" || !mc.serves(s.user) {
		return negotiator.Charge{}
	}
	submitter, limits := match.Charged(s.own)
	return negotiator.Charge{
		Submitter: detached(submitter), Schedd: detached(job.Of(s.own).Text("RemoteScheddName")), Limits: limits, Weight: m.settings.Weight(layered{s.own, mc.ad}),
	}
}

// weigh finds the size of a machine, and charges its claims, when none of them is charged.
func (m *manager) weigh(now time.Time, mc *machine) {
	var weight float64
	for _, root := range mc.roots {
		weight += m.countedWeight(root.ad)
	}
	mc.weight, m.resized = weight, m.resized || weight != mc.weight
	for s := range mc.claims {
		s.charge = m.chargeFor(mc, s)
		m.charge(now, s.charge, 1)
	}
}

func (m *manager) countedWeight(root *classad.Ad) float64 {
	if m.settings.Counted != nil && !classad.Eval(m.settings.Counted, root).IsTrue() {
		return 0
	}
	return m.settings.Weight(root)
}

// poolSize returns the weight of the machines. It is added up afresh after a change, since a running sum would gather rounding.
func (m *manager) poolSize() float64 {
	if m.resized {
		m.size, m.resized = m.sleepingWeight(), false
		for _, mc := range m.machines {
			m.size += mc.weight
		}
	}
	return m.size
}

// reweigh is for a machine whose ad has changed.
func (m *manager) reweigh(now time.Time, mc *machine) {
	for s := range mc.claims {
		m.charge(now, s.charge, -1)
	}
	m.weigh(now, mc)
}

// chargeArrears charges the claims of a machine that has just joined for the time that they went unseen.
func (m *manager) chargeArrears(now time.Time, mc *machine) {
	since, left := m.uncharged[mc.name]
	if delete(m.uncharged, mc.name); !left {
		since = m.loaded
	}
	for s := range mc.claims {
		began := job.Of(s.own).Int("EnteredCurrentState")
		if unseen := min(now.Sub(since), now.Sub(time.Unix(began, 0))); began > 0 && unseen > 0 {
			for _, payer := range m.payers(s.charge) {
				m.ledger.Arrears(now, payer, unseen, s.charge.Weight)
			}
		}
	}
}

// discharge stops charging for the claims of a machine whose stream has ended.
func (m *manager) discharge(now time.Time, mc *machine) {
	for s := range mc.claims {
		if m.machines[mc.name] == mc {
			m.uncharged[mc.name] = now
		}
		m.charge(now, s.charge, -1)
		s.charge = negotiator.Charge{}
	}
}

// greet notes a schedd that has joined.
func (m *manager) greet(name string) {
	if m.expected = slices.DeleteFunc(m.expected, func(other string) bool { return other == name }); len(m.schedds) > 1 {
		flow.Signal(m.unsaved)
	}
}

// uncounted reports whether there may be claims that the manager has not heard of.
func (m *manager) uncounted(now time.Time) bool {
	if len(m.expected) > 0 && now.After(m.patience) {
		m.logger.Warn("limits and quotas no longer wait for schedds that have not come back", "schedds", m.expected)
		m.expected = nil
	}
	return len(m.expected) > 0
}

func (m *manager) stored(now time.Time) storedAccounts {
	maps.DeleteFunc(m.departed, func(_ string, left time.Time) bool { return now.Sub(left) > scheddPatience })
	schedds := slices.AppendSeq(slices.AppendSeq(slices.Clone(m.expected), maps.Keys(m.schedds)), maps.Keys(m.departed))
	slices.Sort(schedds)
	return storedAccounts{m.ledger.State(now), slices.Compact(schedds)}
}

func (m *manager) saveAccounts() error {
	m.saving.Lock()
	defer m.saving.Unlock()
	m.mu.Lock()
	for _, name := range m.ledger.Forget(time.Now(), mostIdleAccounts) {
		delete(m.served, name)
	}
	stored := m.stored(time.Now())
	m.mu.Unlock()
	return m.storage.write(accountsDocument, stored)
}

// keepAccounts stores them soon after a claim begins or ends, and a last time when the context does.
func (m *manager) keepAccounts(ctx context.Context) {
	var steady <-chan time.Time
	for pause, failed := m.pace, false; ctx.Err() == nil; {
		select {
		case <-m.unsaved:
			flow.Pause(ctx, pause)
		case <-steady:
		case <-ctx.Done():
			if steady == nil && len(m.unsaved) == 0 {
				return
			}
		}
		began := time.Now()
		err := m.saveAccounts()
		if err != nil {
			if flow.Signal(m.unsaved); !failed {
				m.logger.Warn("usage is not being stored, and a restart would lose it", "error", err)
			}
		}
		const timeslice = 50 // so many times as long as a write takes lie between two
		pause, failed, steady = max(m.pace, timeslice*time.Since(began)), err != nil, nil
		m.mu.Lock()
		if len(m.held) > 0 {
			steady = time.After(steadySave)
		}
		m.mu.Unlock()
	}
}
