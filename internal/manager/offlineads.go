package manager

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/generic"
	"github.com/kuntur-htc/kuntur/internal/manager/rooster"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/power"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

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
