// Package slots divides a machine among claims. It touches no disk, clock or network.
//
// A machine has root slots, by default a single partitionable one. A claim takes a static slot whole, or carves from a
// partitionable one a dynamic slot of the size that its first job asks for. A slot's ad is the machine's ad and a few
// differences.
//
//	shape.go      what SLOT_TYPE_<N> says; layout.go, the slots that come of it
//	inventory.go  custom resources
//	root.go       a root slot
//	phases.go     what the machine's policy adds to slots
//	advertise.go  what the manager is told
//	copied.go     attributes that slots take from jobs, and from each other
package slots

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/startd/policy"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Machine is not safe for concurrent use.
type Machine struct {
	name              string
	described, across job.Packed // what it was told of itself, and what its slots know of each other
	packed            job.Packed // both
	ad                *classad.Ad
	roots             []*root // by SlotID less one
	copied            Copied
	used              match.Resources
	overdrawn         int            // how many roots are
	lent              map[string]int // how many claims have, by user
	lastID            uint64
	asOf              time.Time // up to when slots' totals are advertised
	adStale           bool
	stale             map[place]bool // the slots that the manager has not seen as they are
}

// A Claim is a static or a dynamic slot, and the right of one user of one schedd to run jobs in it.
type Claim struct {
	ID           uint64
	User, Schedd string
	Name         string // the slot's, without the machine's
	Ad           *classad.Ad
	Recalled     bool // it ends with its run
	Outdated     bool // so does this, since its schedd knows its slot as that was
	Closed       bool // it takes no other job
	Lent         bool // its run is stuck, so others may have its cores, memory and disk

	root      *root
	number    int
	size      match.Resources
	mine, own job.Packed // how it differs from its root, and from the machine
	began     time.Time
	rank      float64    // of its latest job, by the machine
	activity  job.Packed // what job it runs
	notes     job.Packed // how that is getting on
	layer     job.Packed // a dynamic slot's own readings
	status    policy.Status
	before    policy.Status // as it began
}

// New returns a machine with no claims. Its ad describes it as one partitionable slot, which it is unless there is a layout.
func New(now time.Time, name string, ad job.Packed, layout ...Slot) (*Machine, error) {
	// Ids go on from the time, so that none of an earlier startd's comes again.
	m := &Machine{name: name, lastID: uint64(now.UnixMicro()), stale: map[place]bool{}, lent: map[string]int{}}
	if layout == nil {
		layout = Undivided()
	}
	for _, slot := range layout {
		m.roots = append(m.roots, &root{Slot: slot, status: policy.NewStatus(now, policy.Unclaimed)})
	}
	return m, m.Describe(ad)
}

// Describe replaces the machine's ad.
func (m *Machine) Describe(packed job.Packed) error {
	if err := m.derive(packed); err != nil {
		return err
	}
	for _, r := range m.roots {
		m.stale[place{r, 0}] = true
	}
	m.copyAcross()
	return nil
}

// derive makes every slot's ad anew.
func (m *Machine) derive(described job.Packed) error {
	packed := described.With(m.across.Changes())
	ad, err := packed.Unpack(nil)
	if err != nil {
		return err
	}
	m.described, m.packed, m.ad, m.adStale = described, packed, ad, true
	for _, r := range m.roots {
		err = cmp.Or(err, r.describe(m))
	}
	return err
}

// Configure is [Machine.Describe], and also gives the slots of the same layout their attributes anew. Claims on those that change are
// outdated. One that has a device which is now offline takes no other job.
func (m *Machine) Configure(ad job.Packed, layout []Slot, copied Copied) error {
	m.copied = copied
	online := match.Of(ad).Custom
	for i, r := range m.roots {
		if r.Attributes != layout[i].Attributes {
			r.Attributes = layout[i].Attributes
			m.Outdate(r.ID)
		}
		for _, c := range r.claims {
			if c != nil && c.size.Custom.Within(online) != c.size.Custom {
				c.Closed = true
			}
		}
	}
	return m.Describe(ad)
}

// Name returns the name by which the pool knows the machine.
func (m *Machine) Name() string { return m.name }

// Ad returns what the machine's slots share.
func (m *Machine) Ad() job.Packed { return m.packed }

// Carve makes a claim for a job on the root slot with this SlotID, or returns nil if what is free there does not suit it.
func (m *Machine) Carve(now time.Time, slotID int, jobAd classad.Scope, user, schedd string) *Claim {
	if slotID < 1 || slotID > len(m.roots) {
		return nil
	}
	r := m.roots[slotID-1]
	if r.free().Exhausted() || r.tenant != nil {
		return nil
	}
	slot := m.Vacant(now, slotID) // as the manager has it
	if !match.Fits(jobAd, slot, now) {
		return nil
	}
	c := m.claim(now, r, match.Consumption(jobAd, slot, now), user, schedd)
	c.rank = match.Rank(c.Ad, jobAd, now)
	return c
}

// Annex makes a claim that takes none of the machine's resources, and so sets no limit.
func (m *Machine) Annex(now time.Time, user, schedd string) *Claim {
	return m.claim(now, m.roots[0], match.Resources{}, user, schedd)
}

func (m *Machine) claim(now time.Time, r *root, size match.Resources, user, schedd string) *Claim {
	at := slices.Index(r.claims, nil)
	if at < 0 {
		at, r.claims = len(r.claims), append(r.claims, nil)
	}
	m.lastID++
	c := &Claim{ID: m.lastID, User: user, Schedd: schedd, Name: r.slotName(at + 1), root: r, number: at + 1, size: size, began: now}
	var own job.Changes
	if r.Partitionable {
		own.Text("Name", c.Name+"@"+m.name)
		own.Int("DSlotId", int64(c.number))
		own.Int("ParentSlotId", int64(r.ID))
		own.Text("SlotType", "Dynamic")
		own.Bool("DynamicSlot", true)
		own.Raw("PartitionableSlot", "undefined")
		size.AsWhole(&own, r.ad)
		c.status = policy.NewStatus(now, policy.ClaimedIdle)
	} else {
		c.Name, r.tenant, c.status = r.slotName(0), c, r.status
	}
	c.before = c.status
	own.Text("State", "Claimed")
	own.Int("EnteredCurrentState", now.Unix())
	own.Text("RemoteOwner", user)
	own.Text("RemoteUser", user)
	own.Text("RemoteScheddName", schedd)
	own.Text("ClientMachine", schedd[strings.LastIndexByte(schedd, '@')+1:])
	size.AsFree(&own, r.ad)
	c.mine = own.Packed()
	c.describe(m)
	r.claims[at] = c
	r.count++
	m.charge(r, size)
	m.Rest(now, c)
	return c
}

func (c *Claim) describe(m *Machine) {
	if c.own = c.mine; c.root.own != "" {
		c.own = c.root.own.With(c.mine.Changes())
	}
	c.own = c.own.With(c.layer.Changes())
	c.Ad, _ = c.own.Unpack(m.ad) // it was packed here
}

// charge adds to what is used of a root slot.
func (m *Machine) charge(r *root, amount match.Resources) {
	if r.overdrawn() {
		m.overdrawn--
	}
	r.used, m.used, m.stale[place{r, 0}] = r.used.Plus(amount), m.used.Plus(amount), true
	if r.overdrawn() {
		m.overdrawn++
	}
}

// Stipulate adds the terms of its grant to a new claim's ad.
func (m *Machine) Stipulate(c *Claim, terms job.Packed) {
	if terms != "" && terms.Check() == nil {
		c.mine = terms.With(c.mine.Changes())
		c.describe(m)
	}
}

// Message returns the claim as its schedd is told of it.
func (c *Claim) Message() *wire.Claim {
	return &wire.Claim{Id: c.ID, User: c.User, Slot: string(c.own), Root: string(c.root.own)}
}

// SlotID returns that of the root slot.
func (c *Claim) SlotID() int { return c.root.ID }

// Size returns the slot's resources.
func (c *Claim) Size() match.Resources { return c.size }

// Age returns how long the claim has lasted.
func (c *Claim) Age(now time.Time) time.Duration { return now.Sub(c.began) }

// Occupy marks a claim as running a job.
func (m *Machine) Occupy(now time.Time, c *Claim, running job.Attributes) {
	var activity job.Changes
	activity.Int("JobStart", now.Unix())
	activity.Text("JobId", running.ID().String())
	activity.Text("GlobalJobId", running.Text("GlobalJobId"))
	activity.Int("JobUniverse", running.Int("JobUniverse"))
	c.activity, c.rank = activity.Packed(), match.Rank(c.Ad, running.My, now)
	c.notes = m.copied.ofJob(running, c.Ad, c.activity)
	c.status.Enter(now, policy.Busy)
	m.touch(c.place())
}

// Rest marks a claim as being between jobs.
func (m *Machine) Rest(now time.Time, c *Claim) {
	c.activity, c.notes = "", ""
	c.status.Enter(now, policy.ClaimedIdle)
	m.touch(c.place())
}

// Release gives a claim's resources back to the machine.
func (m *Machine) Release(now time.Time, c *Claim) {
	r, was := c.root, c.place()
	m.setLent(c, false)
	m.charge(r, match.Resources{}.Minus(c.size))
	if r.tenant == c {
		r.tenant, r.status = nil, c.status
		r.status.Enter(now, r.gate.Phase)
	}
	r.claims[c.number-1] = nil
	r.count--
	m.touch(was)
}

// Lend frees a claim's resources for other claims, while its run cannot use them. A static slot can then be claimed again.
func (m *Machine) Lend(c *Claim) {
	if m.setLent(c, true); c.root.tenant == c {
		c.root.tenant = nil
	}
	m.touch(c.place())
}

// Reclaim takes back what a claim lent. The machine may then be [Machine.Overdrawn].
func (m *Machine) Reclaim(c *Claim) {
	r, was := c.root, c.place()
	if m.setLent(c, false); !r.Partitionable && r.tenant == nil {
		r.tenant = c
	}
	c.Recalled = c.Recalled || !r.Partitionable && r.tenant != c
	m.touch(was)
}

func (m *Machine) setLent(c *Claim, lent bool) {
	if c.Lent == lent {
		return
	}
	amount := c.size
	amount.Custom = "" // the run has been told which devices are its own
	if c.Lent = lent; lent {
		m.lent[c.User]++
		amount = match.Resources{}.Minus(amount)
	} else if m.lent[c.User]--; m.lent[c.User] == 0 {
		delete(m.lent, c.User)
	}
	m.charge(c.root, amount)
}

// LentBy returns how many of a user's claims have lent their resources.
func (m *Machine) LentBy(user string) int { return m.lent[user] }

// Used returns what the claims add up to.
func (m *Machine) Used() match.Resources { return m.used }

// Overdrawn reports whether the claims on some root slot add up to more cores or memory than it has, so that some must end first.
func (m *Machine) Overdrawn() bool { return m.overdrawn > 0 }

// Find returns the claim on the slot with this full name, or nil.
func (m *Machine) Find(slot string) *Claim {
	name, ok := strings.CutSuffix(slot, "@"+m.name)
	id, number, _ := strings.Cut(strings.TrimPrefix(name, "slot"), "_")
	slotID, _ := strconv.Atoi(id)
	if !ok || slotID < 1 || slotID > len(m.roots) {
		return nil
	}
	p := place{root: m.roots[slotID-1]}
	if p.number, _ = strconv.Atoi(number); p.number < 0 || p.number > len(p.root.claims) || p.root.slotName(p.number) != name {
		return nil
	}
	return p.claim()
}

// Recall makes the claim on the slot with this full name, if there is one, end with its run.
func (m *Machine) Recall(slot string) {
	if c := m.Find(slot); c != nil {
		c.Recalled = true
		m.touch(c.place())
	}
}
