// Package slots divides a machine among claims. It touches no disk, clock or network.
//
// The machine is one partitionable slot, from which each claim carves a dynamic slot of the size that
// its first job asks for. A slot's ad is the machine's ad and a few differences.
package slots

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Machine is not safe for concurrent use.
type Machine struct {
	name    string
	packed  job.Packed
	ad      *classad.Ad // as it would be with no claims
	booted  time.Time
	used    match.Resources
	claims  []*Claim // by slot number less one; nil where that is free
	count   int
	lastID  uint64
	adStale bool
	stale   map[int]bool // the slots that the manager has not seen as they are; 0 is the partitionable one
}

// A Claim is a dynamic slot, and the right of one user of one schedd to run jobs in it.
type Claim struct {
	ID           uint64
	User, Schedd string
	Name         string // the slot's, without the machine's
	Ad           *classad.Ad
	Recalled     bool // it ends with its run
	Lent         bool // its run is stuck, so others may have its resources

	number   int
	size     match.Resources
	own      job.Packed
	began    time.Time
	activity job.Packed
}

// New returns a machine with no claims. Its ad gives its whole resources.
func New(now time.Time, name string, ad job.Packed) (*Machine, error) {
	// Ids go on from the time, so that none of an earlier startd's comes again.
	m := &Machine{name: name, booted: now, lastID: uint64(now.UnixMicro()), stale: map[int]bool{}}
	return m, m.Describe(ad)
}

// Describe replaces the machine's ad.
func (m *Machine) Describe(packed job.Packed) error {
	ad, err := packed.Unpack(nil)
	if err != nil {
		return err
	}
	m.packed, m.ad, m.adStale, m.stale[0] = packed, ad, true, true
	for _, c := range m.claims {
		if c != nil {
			c.Ad, _ = c.own.Unpack(ad) // it was packed here
		}
	}
	return nil
}

// Name returns the name by which the pool knows the machine.
func (m *Machine) Name() string { return m.name }

// Ad returns what the machine's slots share.
func (m *Machine) Ad() job.Packed { return m.packed }

func (m *Machine) free() match.Resources { return match.Of(m.ad).Minus(m.used) }

// Carve makes a claim for a job, or returns nil if what is free does not suit it.
func (m *Machine) Carve(now time.Time, jobAd classad.Scope, user, schedd string) *Claim {
	free := m.free()
	slot := free.Over(m.ad)
	if free.Exhausted() || !match.Fits(jobAd, slot, now) {
		return nil
	}
	return m.claim(now, match.Consumption(jobAd, slot, now), user, schedd)
}

// Annex makes a claim that takes none of the machine's resources, and so sets no limit.
func (m *Machine) Annex(now time.Time, user, schedd string) *Claim {
	return m.claim(now, match.Resources{}, user, schedd)
}

func (m *Machine) claim(now time.Time, size match.Resources, user, schedd string) *Claim {
	at := slices.Index(m.claims, nil)
	if at < 0 {
		at, m.claims = len(m.claims), append(m.claims, nil)
	}
	m.lastID++
	c := &Claim{ID: m.lastID, User: user, Schedd: schedd, Name: slotName(at + 1), number: at + 1, size: size, began: now}
	var own job.Changes
	own.Text("Name", c.Name+"@"+m.name)
	own.Int("DSlotId", int64(c.number))
	own.Int("ParentSlotId", 1)
	own.Text("SlotType", "Dynamic")
	own.Bool("DynamicSlot", true)
	own.Raw("PartitionableSlot", "undefined")
	own.Text("State", "Claimed")
	own.Int("EnteredCurrentState", now.Unix())
	own.Text("RemoteOwner", user)
	own.Text("RemoteUser", user)
	own.Text("RemoteScheddName", schedd)
	own.Text("ClientMachine", schedd[strings.LastIndexByte(schedd, '@')+1:])
	setResources(&own, "", c.size)
	setResources(&own, "TotalSlot", c.size)
	c.own = own.Packed()
	c.Ad, _ = c.own.Unpack(m.ad) // it was packed just above
	m.claims[at], m.used, m.count, m.stale[0] = c, m.used.Plus(c.size), m.count+1, true
	m.Rest(now, c)
	return c
}

func slotName(number int) string {
	if number == 0 {
		return "slot1"
	}
	return fmt.Sprintf("slot1_%d", number)
}

func setResources(ad *job.Changes, prefix string, resources match.Resources) {
	ad.Int(prefix+"Cpus", resources.Cpus)
	ad.Int(prefix+"Memory", resources.Memory)
	ad.Int(prefix+"Disk", resources.Disk)
}

// Message returns the claim as its schedd is told of it.
func (c *Claim) Message() *wire.Claim {
	return &wire.Claim{Id: c.ID, User: c.User, Slot: string(c.own)}
}

// Size returns the slot's resources.
func (c *Claim) Size() match.Resources { return c.size }

// Age returns how long the claim has lasted.
func (c *Claim) Age(now time.Time) time.Duration { return now.Sub(c.began) }

// Occupy marks a claim as running a job.
func (m *Machine) Occupy(now time.Time, c *Claim, running job.Attributes) {
	var activity job.Changes
	activity.Text("Activity", "Busy")
	activity.Int("EnteredCurrentActivity", now.Unix())
	activity.Int("JobStart", now.Unix())
	activity.Text("JobId", running.ID().String())
	activity.Text("GlobalJobId", running.Text("GlobalJobId"))
	activity.Int("JobUniverse", running.Int("JobUniverse"))
	c.activity, m.stale[c.number] = activity.Packed(), true
}

// Current returns the slot's ad, with what it is doing.
func (c *Claim) Current() *classad.Ad {
	ad, _ := c.activity.Unpack(c.Ad) // it was packed here
	return ad
}

// Suspend marks a claim's job as suspended, or as busy again.
func (m *Machine) Suspend(now time.Time, c *Claim, suspended bool) {
	var activity job.Changes
	activity.Text("Activity", map[bool]string{false: "Busy", true: "Suspended"}[suspended])
	activity.Int("EnteredCurrentActivity", now.Unix())
	c.activity, m.stale[c.number] = c.activity.With(&activity), true
}

// Rest marks a claim as being between jobs.
func (m *Machine) Rest(now time.Time, c *Claim) {
	var activity job.Changes
	activity.Int("EnteredCurrentActivity", now.Unix())
	c.activity, m.stale[c.number] = activity.Packed(), true
}

// Release gives a claim's resources back to the machine.
func (m *Machine) Release(c *Claim) {
	m.Lend(c)
	m.claims[c.number-1], m.count = nil, m.count-1
}

// Lend frees a claim's resources for other claims, while its run cannot use them.
func (m *Machine) Lend(c *Claim) {
	if !c.Lent {
		c.Lent, m.used = true, m.used.Minus(c.size)
	}
	m.stale[0], m.stale[c.number] = true, true
}

// Reclaim takes back what a claim lent. The machine may then be [Machine.Overdrawn].
func (m *Machine) Reclaim(c *Claim) {
	if c.Lent {
		c.Lent, m.used = false, m.used.Plus(c.size)
	}
	m.stale[0], m.stale[c.number] = true, true
}

// LentBy returns how many of a user's claims have lent their resources.
func (m *Machine) LentBy(user string) (count int) {
	for _, c := range m.claims {
		if c != nil && c.Lent && c.User == user {
			count++
		}
	}
	return count
}

// Used returns what the claims add up to.
func (m *Machine) Used() match.Resources { return m.used }

// Overdrawn reports whether the claims add up to more cores or memory than there are, so that some must end first.
func (m *Machine) Overdrawn() bool { free := m.free(); return free.Cpus < 0 || free.Memory < 0 }

// Recall makes the claim on the slot with this full name, if there is one, end with its run.
func (m *Machine) Recall(slot string) {
	for _, c := range m.claims {
		if c != nil && c.Name+"@"+m.name == slot {
			c.Recalled, m.stale[c.number] = true, true
		}
	}
}

// Update returns what the manager has not seen, or everything for one that has just connected.
func (m *Machine) Update(everything bool) *wire.MachineUpdate {
	update := &wire.MachineUpdate{Name: m.name, Slots: map[string]string{}}
	if everything {
		for number := range len(m.claims) + 1 {
			m.stale[number] = true
		}
	}
	if everything || m.adStale {
		update.Ad = string(m.packed)
	}
	for number := range m.stale {
		var ad job.Packed
		if number == 0 {
			ad = m.partitionable()
		} else if c := m.claims[number-1]; c != nil {
			if ad = c.own + c.activity; c.Lent {
				ad += "ResourcesLent = true\n"
			}
			if c.Recalled {
				ad += "Recalled = true\n"
			}
		}
		update.Slots[slotName(number)+"@"+m.name] = string(ad)
	}
	m.adStale = false
	clear(m.stale)
	return update
}

func (m *Machine) partitionable() job.Packed {
	var own job.Changes
	free := m.free()
	setResources(&own, "", match.Resources{Cpus: max(free.Cpus, 0), Memory: max(free.Memory, 0), Disk: max(free.Disk, 0)})
	own.Int("NumDynamicSlots", int64(m.count))
	own.Int("TotalSlots", int64(m.count)+1)
	own.Int("EnteredCurrentState", m.booted.Unix())
	own.Int("EnteredCurrentActivity", m.booted.Unix())
	return own.Packed()
}
