package manager

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/manager/rooster"
	"github.com/kuntur-htc/kuntur/internal/match"
)

const sleepersFormat = 1

// A dormitory is the machines that are offline. The manager's lock guards sleepers and edits.
type dormitory struct {
	settings atomic.Pointer[rooster.Settings]
	sleepers map[string]*rooster.Sleeper
	occupied atomic.Bool
	stir     chan struct{} // something has changed that may call for one of them
	edits    uint64

	saving sync.Mutex
	saved  uint64 // the edits that are stored
}

func (m *manager) openDormitory() error {
	d := &m.dormitory
	d.sleepers, d.stir = map[string]*rooster.Sleeper{}, make(chan struct{}, 1)
	prepare := func(cfg *config.Config) (func(), error) {
		settings, err := rooster.Load(cfg)
		return func() { d.settings.Store(settings); d.nudge() }, err
	}
	apply, err := prepare(m.env.Config)
	if err != nil {
		return err
	}
	apply()
	m.env.OnReconfigure(prepare)
	var records []rooster.Record
	if err := m.storage.read(sleepersDocument, &records); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, record := range records {
		if parsed, err := rooster.Parse(record); err != nil {
			m.logger.Warn("a sleeping machine is forgotten", "machine", record.Name, "error", err)
		} else {
			m.lodge(parsed)
		}
	}
	d.saved = d.edits
	return nil
}

// nudge costs a pool in which nothing sleeps one load.
func (d *dormitory) nudge() {
	if d.occupied.Load() {
		flow.Signal(d.stir)
	}
}

func (m *manager) lodge(parsed *rooster.Machine) {
	m.dormitory.sleepers[parsed.Name] = &rooster.Sleeper{Machine: parsed}
	m.signify(match.FollowAll(parsed.Ad).Target)
	for _, offer := range parsed.Offers {
		m.signify(match.FollowOwn(offer.Ad).Target)
	}
	m.noteSleepers()
}

// dislodge forgets some sleepers, and returns how many.
func (m *manager) dislodge(gone func(*rooster.Sleeper) bool) int {
	d := &m.dormitory
	before := len(d.sleepers)
	if maps.DeleteFunc(d.sleepers, func(_ string, s *rooster.Sleeper) bool { return gone(s) }); len(d.sleepers) < before {
		m.noteSleepers()
	}
	return before - len(d.sleepers)
}

func (m *manager) noteSleepers() {
	d := &m.dormitory
	d.edits, m.resized = d.edits+1, true
	d.occupied.Store(len(d.sleepers) > 0)
	flow.Signal(d.stir)
	flow.Signal(m.wake)
}

// welcomeBack drops the offline ad of a machine that has joined, under this name or another.
func (m *manager) welcomeBack(mc *machine) {
	m.dislodge(func(s *rooster.Sleeper) bool { return s.Name == mc.name || s.Member == mc.memberID() })
}

// expireSleepers drops those that are too old, or revoked.
func (m *manager) expireSleepers(now time.Time) {
	m.dislodge(func(s *rooster.Sleeper) bool {
		return now.Sub(s.Since) >= m.dormitory.settings.Load().Lifetime || slices.Contains(m.revoked, s.Member)
	})
}

// sleepingWeight is the sleepers' part of the size of the pool. Without it, a quota would shrink with each machine that falls asleep.
func (m *manager) sleepingWeight() (weight float64) {
	for _, s := range m.dormitory.sleepers {
		for _, offer := range s.Offers {
			weight += m.countedWeight(offer.Ad)
		}
	}
	return weight
}

// saveSleepers returns once all changes so far are stored. Those that gather during one write share the next.
func (m *manager) saveSleepers() error {
	d := &m.dormitory
	m.mu.Lock()
	wanted := d.edits
	m.mu.Unlock()
	d.saving.Lock()
	defer d.saving.Unlock()
	if d.saved >= wanted {
		return nil
	}
	m.mu.Lock()
	edits, records := d.edits, make([]rooster.Record, 0, len(d.sleepers))
	for _, s := range d.sleepers {
		records = append(records, s.Record)
	}
	m.mu.Unlock()
	if err := m.storage.write(sleepersDocument, records); err != nil {
		return status.Errorf(codes.ResourceExhausted, "the offline ads cannot be stored: %v", err)
	}
	d.saved = edits
	return nil
}

// listSleeper returns a sleeper as queries see it. It is called with the lock held.
func (m *manager) listSleeper(name string) (_ listedMachine, present bool) {
	s := m.dormitory.sleepers[name]
	if s == nil {
		return listedMachine{}, false
	}
	listed := listedMachine{packed: job.Packed(s.Shared), ad: s.Ad, heard: s.Since}
	for i, own := range s.Slots {
		listed.slots = append(listed.slots, &slot{own: job.Packed(own).With(s.Notes(i)), standing: standing{root: i + 1}})
	}
	return listed, true
}

func (m *manager) copySleepers() (copies []*rooster.Sleeper) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expireSleepers(time.Now())
	for _, s := range m.dormitory.sleepers {
		copies = append(copies, new(*s))
	}
	return copies
}
