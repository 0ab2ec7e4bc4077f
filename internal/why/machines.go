package why

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Undivided is the constraint that picks the slots of which machines are made.
const Undivided = "DynamicSlot =!= true"

// A Pool is the machines, or why they are not known.
type Pool struct {
	Machines []*Machine
	Trouble  string
	Fleets   []*wire.Fleet // which may bring more
}

// A Machine is a slot that was not carved from another. Any number of goroutines may use it.
type Machine struct {
	Name        string
	free, whole *classad.Ad // with what it has left, and as if it ran nothing
	divisible   bool
	partial     bool   // its computer has other such slots
	slumber     string // its Activity, if it is offline
	clauses     func() []Clause
}

// NewMachine takes the ad of a slot that meets [Undivided].
func NewMachine(slot *classad.Ad) *Machine {
	slot, slumber := asIfAwake(slot)
	has := job.Of(slot)
	m := &Machine{Name: has.Text("Name"), slumber: slumber, free: slot, whole: slot, divisible: has.Bool("PartitionableSlot", false)}
	if m.partial = has.Int("TotalSlots")-has.Int("NumDynamicSlots") > 1; !m.partial {
		m.Name = strings.TrimPrefix(m.Name, "slot1@")
	}
	// A stuck run may still have the devices of a static slot that is free.
	if claimed := has.Text("RemoteUser") != ""; m.divisible || !claimed && match.CustomNames(slot) != nil {
		m.whole = match.Whole(slot).Over(slot)
	} else if claimed {
		m.whole = slot.Child()
		m.whole.SetValue("State", classad.String("Unclaimed"))
		m.whole.SetValue("Activity", classad.String("Idle"))
	}
	m.clauses = sync.OnceValue(func() []Clause { return Split(m.whole, "Requirements") })
	return m
}

// Whole returns the machine's ad as if it ran nothing.
func (m *Machine) Whole() *classad.Ad { return m.whole }

// carve returns the slot that a job would get. It must suit the job too, or the schedd gives it back.
func (m *Machine) carve(ad, from *classad.Ad, now time.Time) *classad.Ad {
	if !m.divisible || from.Get("ConsumptionMemory") == nil {
		return from
	}
	takes := match.Consumption(ad, from, now)
	var totals job.Changes
	takes.AsWhole(&totals, from)
	slot, _ := totals.Packed().Unpack(takes.Over(from)) // it was packed just above
	slot.SetValue("SlotType", classad.String("Dynamic"))
	slot.SetValue("DynamicSlot", classad.Bool(true))
	slot.Delete("PartitionableSlot")
	return slot
}

func (m *Machine) runs(ad, slot *classad.Ad, now time.Time) bool {
	return match.Fits(ad, slot, now) && match.Fits(ad, m.carve(ad, slot, now), now)
}

func (m *Machine) diskFull() bool {
	kb, known := job.Of(m.whole).Value("Disk").AsInt()
	return known && kb <= 0
}

// A Verdict is how a machine stands to a job.
type Verdict int

// The verdicts, from the furthest from a start to the nearest.
const (
	Rejected Verdict = iota // by the job's requirements
	DiskFull                // and so it runs nothing
	Refuses                 // by its own requirements
	Misfit                  // the two suit each other, but not once the job has the slot that it asks for
	Busy
	Free
)

// Judge says how a machine stands to a job.
func (m *Machine) Judge(ad *classad.Ad, now time.Time) Verdict {
	switch {
	case job.Of(m.free).Text("RemoteUser") == "" && m.runs(ad, m.free, now):
		return Free
	case m.diskFull():
		return DiskFull
	case m.runs(ad, m.whole, now):
		return Busy
	case !job.Attributes{My: ad, Target: m.whole, Now: now}.Bool("Requirements", false):
		return Rejected
	case !match.Fits(ad, m.whole, now):
		return Refuses
	}
	return Misfit
}

// Users returns how many cores each user has on the machine.
func (m *Machine) Users() map[string]int64 {
	has, cores := job.Of(m.free), map[string]int64{}
	if user := has.Text("RemoteUser"); user != "" {
		cores[user] = has.Int("Cpus")
	}
	users, _ := has.Value("ChildRemoteUser").AsList()
	sizes, _ := has.Value("ChildCpus").AsList()
	for i := range min(len(users), len(sizes)) {
		user, _ := users[i].AsString()
		size, _ := sizes[i].AsInt()
		cores[user] += size
	}
	return cores
}

// passing lists the attributes of a machine that change while nobody does anything about it.
var passing = []string{
	"loadavg", "totalloadavg", "condorloadavg", "totalcondorloadavg", "cpuisbusy", "cpubusytime", "cpubusyvalue", "keyboardidle", "consoleidle", "clockmin", "clockday",
	"mycurrenttime", "lastheardfrom", "state", "activity", "enteredcurrentstate", "enteredcurrentactivity",
	"numdynamicslots", "totalslots", "scratchdirspending",
}

// mayPass reports whether a clause depends on time or on what the machine is doing. Mine says that the clause is the machine's.
func (p pair) mayPass(c Clause, mine bool) bool {
	uses, volatile := p.uses(c.Expr)
	return volatile || slices.ContainsFunc(uses, func(u use) bool {
		return u.own == mine && (slices.Contains(passing, strings.ToLower(u.name)) || strings.HasPrefix(u.name, "Child"))
	})
}

// obstacles returns the clauses of the job, and of the machine, that stand between the two.
func (m *Machine) obstacles(ad *classad.Ad, clauses []Clause, slot *classad.Ad, now time.Time) (jobs, machines []Clause) {
	return pair{ad, slot, now}.failing(clauses), pair{slot, ad, now}.failing(m.clauses())
}

// Could reports whether the machine may come to run a job with neither of them being changed.
func (m *Machine) Could(ad *classad.Ad, now time.Time) bool {
	verdict, slot := m.Judge(ad, now), m.whole
	switch verdict {
	case Free, Busy, DiskFull:
		return true
	case Refuses:
		if m.draining() {
			return true
		}
	case Misfit:
		slot = m.carve(ad, slot, now)
	}
	jobs, machines := m.obstacles(ad, Split(ad, "Requirements"), slot, now)
	return !slices.ContainsFunc(jobs, func(c Clause) bool { return !pair{ad, slot, now}.mayPass(c, false) }) &&
		!slices.ContainsFunc(machines, func(c Clause) bool { return !pair{slot, ad, now}.mayPass(c, true) })
}

// A survey is the pool's machines by their verdicts on one job.
type survey [Free + 1][]*Machine

// suitable counts the machines that could run the job, now or once they have room.
func (s *survey) suitable() int { return len(s[Free]) + len(s[Busy]) }

func surveyPool(ad *classad.Ad, machines []*Machine, now time.Time) *survey {
	var s survey
	for _, m := range machines {
		verdict := m.Judge(ad, now)
		s[verdict] = append(s[verdict], m)
	}
	return &s
}

func names(machines []*Machine) string {
	all := make([]string, len(machines))
	for i, m := range machines {
		all[i] = m.Name
	}
	return phrase.List(all)
}
