package manager

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/manager/generic"
	"github.com/kuntur-htc/kuntur/internal/manager/rooster"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/power"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	sleepersFormat  = 1
	maxSleeperBytes = 1 << 20
)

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

// subnets returns those of the manager's own machine.
func subnets() (own []netip.Prefix) {
	for _, attachment := range power.Attachments() {
		if attachment.Broadcasts() {
			own = append(own, attachment.Address)
		}
	}
	return own
}

// vetSleeper refuses a machine that could not be woken. In the ad of one that could, the addresses become those that the
// manager goes by, since a site's command may pass them on.
func (m *manager) vetSleeper(record rooster.Record) (*rooster.Machine, error) {
	settings, ad := m.dormitory.settings.Load(), job.Of(job.Packed(record.Shared))
	if hardware, err := power.ParseHardware(ad.Text(power.HardwareAddress)); err == nil {
		record.Hardware = hardware.String()
	}
	subnet, err := settings.SubnetOf(record, subnets())
	if err != nil && len(settings.Command) == 0 {
		return nil, status.Errorf(codes.FailedPrecondition, "%s could not be woken: %v", record.Name, err)
	}
	var fixed job.Changes
	fixed.Bool(power.Offline, true)
	fixed.Text("MyAddress", power.MyAddress(record.Address))
	fixed.Text(power.HardwareAddress, record.Hardware)
	if err == nil {
		fixed.Text(power.SubnetMask, power.MaskOf(subnet))
	} else if claimed, err := power.SubnetOf(record.Address, ad.Text(power.SubnetMask)); err == nil && claimed.Bits() >= 16 {
		fixed.Text(power.SubnetMask, power.MaskOf(claimed))
	} else {
		fixed.Text(power.SubnetMask, "255.255.255.255")
	}
	record.Shared, record.Since = []byte(job.Packed(record.Shared).With(&fixed)), time.Now()
	size := len(record.Shared)
	for i, own := range record.Slots {
		record.Slots[i] = []byte(job.Packed(own).Filter(func(name string) bool {
			_, overruled := fixed.Packed().Text(name)
			return !overruled
		}))
		size += len(own)
	}
	if size > maxSleeperBytes {
		return nil, invalid("the offline ads of %s are past the limit of 1 MiB", record.Name)
	}
	parsed, err := rooster.Parse(record)
	if err != nil {
		return nil, invalid("the offline ad of %s: %v", record.Name, err)
	}
	return parsed, nil
}

// retire takes a machine out of the matching, and tells it once it is on record as offline.
func (m *manager) retire(mc *machine, from netip.Addr, notes job.Packed) error {
	if err := wire.CheckAds(mc.member, mc.name, string(notes)); err != nil {
		return err
	}
	if mc.member == nil {
		return refuse("the manager's own machine does not sleep")
	}
	record := rooster.Record{
		Name: mc.name, Member: mc.member.ID, Serves: mc.member.Serves, Shared: []byte(mc.packed.With(notes.Changes())),
		Address: from.Unmap(), Direct: from.Unmap() == power.HostOf(job.Of(notes).Text("MyAddress")),
	}
	for _, s := range mc.slots {
		if s.user != "" {
			return invalid("a machine with a claim does not sleep")
		}
	}
	for _, root := range mc.roots {
		if root.vacant != nil {
			record.Slots = append(record.Slots, []byte(root.vacant.own))
		}
	}
	parsed, err := m.vetSleeper(record)
	if err != nil {
		m.logger.Warn("a machine may not sleep", "why", status.Convert(err).Message())
		return err
	}
	m.mu.Lock()
	if m.machines[mc.name] != mc || len(m.members[record.Member]) > 1 {
		m.mu.Unlock()
		return refuse("another startd runs on %s", mc.member.Name)
	}
	m.leave(mc)
	m.lodge(parsed)
	m.mu.Unlock()
	if err := m.saveSleepers(); err != nil {
		return err // it stays awake, and so joins again
	}
	m.logger.Info("a machine is going to sleep", "machine", mc.name, "state", job.Of(notes).Text(power.SleepsIn))
	mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Sleep{Sleep: &wire.Empty{}}})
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

var errNotOfSleepers = refuse("permission denied: a slot is advertised by its startd, or while it is offline by an administrator")

func isSlotAd(text string) bool {
	return strings.EqualFold(job.Of(job.Packed(text)).Text("MyType"), wire.MachineAd)
}

// publishSleepers takes an administrator's ads for machines that are not running. Those of one machine replace all that it had.
func (m *manager) publishSleepers(texts []string) error {
	records := map[string]*rooster.Record{}
	for i, text := range texts {
		ad := job.Of(job.Packed(text))
		_, name, _ := strings.Cut(ad.Text("Name"), "@")
		name = cmp.Or(name, ad.Text("Name"))
		if err := job.Packed(text).Check(); err != nil || !isSlotAd(text) || name == "" || !ad.Bool(power.Offline, false) {
			return invalid("ad %d: a slot is advertised by its startd, unless its ad has a Name and Offline = true and is sent with only such ads", i+1)
		}
		if records[name] == nil {
			records[name] = &rooster.Record{Name: name, Address: power.HostOf(ad.Text("MyAddress")), Direct: true}
			records[name].Shared = []byte(job.Packed(text).Filter(match.NamesOf(power.HardwareAddress, power.SubnetMask).Has))
		}
		own := job.Packed(text).Filter(func(name string) bool { return !ofManager.Has(name) })
		if _, has := own.Text(power.Unhibernate); !has {
			own += power.Unhibernate + " = " + power.LastMatch + " =!= undefined\n"
		}
		records[name].Slots = append(records[name].Slots, []byte(own))
	}
	var vetted []*rooster.Machine
	for _, record := range records {
		parsed, err := m.vetSleeper(*record)
		if err != nil {
			return err
		}
		vetted = append(vetted, parsed)
	}
	m.mu.Lock()
	awake := slices.IndexFunc(vetted, func(parsed *rooster.Machine) bool { return m.machines[parsed.Name] != nil })
	for i := 0; i < len(vetted) && awake < 0; i++ {
		m.lodge(vetted[i])
	}
	m.mu.Unlock()
	if awake >= 0 {
		return refuse("%s is running, so it cannot be offline", vetted[awake].Name)
	}
	return m.saveSleepers()
}

// ofManager are the attributes that an ad from condor_status must lose when it is advertised again.
var ofManager = match.NamesOf("LastHeardFrom", power.LastMatch, power.WakeProblem, "NextWakeTime")

// invalidateSleepers drops the machines of which an administrator's query picks any slot.
func (m *manager) invalidateSleepers(text string) (count int, _ error) {
	var untyped job.Changes
	untyped.Delete("TargetType")
	query, err := generic.ReadQuery(job.Packed(text).With(&untyped))
	if err != nil {
		return 0, invalid("%v", err)
	}
	var ads []*generic.Ad
	owners, picked := map[*generic.Ad]*rooster.Machine{}, map[*rooster.Machine]bool{}
	for _, s := range m.copySleepers() {
		for i, own := range s.Slots {
			whole := job.Packed(s.Shared).With(job.Packed(own).With(s.Notes(i)).Changes())
			for _, name := range []string{s.Name, cmp.Or(job.Of(whole).Text("Name"), fmt.Sprint(i))} {
				ads = append(ads, &generic.Ad{Name: name, Packed: whole})
				owners[ads[len(ads)-1]] = s.Machine
			}
		}
	}
	for _, ad := range generic.IndexOf(ads).Candidates(query) {
		picked[owners[ad]] = picked[owners[ad]] || query.Picks(ad)
	}
	m.mu.Lock()
	count = m.dislodge(func(s *rooster.Sleeper) bool { return picked[s.Machine] })
	m.mu.Unlock()
	return count, m.saveSleepers()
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
