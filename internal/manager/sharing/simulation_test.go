package sharing

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/accountant"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A department is a pool on a clock of its own, with the real configuration, accountant and negotiator.
// Its users always have more jobs, and its schedd feeds a claim until that is recalled.
type department struct {
	*Settings
	random   *rand.Rand
	now      time.Time
	ledger   *accountant.Ledger
	machines []*negotiator.Offer
	users    []*user
	claims   []*claim
	grants   uint64
	held     int // claims, after the last cycle
	cycled   time.Time
}

type user struct {
	negotiator.Request
	arrives time.Time
	typical time.Duration // of its jobs
	served  uint64
	used    float64 // core-seconds, counted apart from the accountant
}

type claim struct {
	negotiator.Claim
	user    *user
	machine string
	ends    time.Time
}

func ad(format string, args ...any) *classad.Ad {
	parsed, err := job.Packed(fmt.Sprintf(format, args...)).Unpack(nil)
	if err != nil {
		panic(err)
	}
	return parsed
}

// newDepartment has 32 cores. Users arrive within a day, with jobs of one to four cores that typically take from ten minutes to three hours.
func newDepartment(t *testing.T, seed uint64, configuration string, submitters ...string) *department {
	d := &department{Settings: load(t, configuration), random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0)}
	d.ledger = accountant.Open(accountant.State{}, d.HalfLife)
	for i, cores := range []int64{4, 4, 8, 16} {
		d.machines = append(d.machines, &negotiator.Offer{
			Machine: fmt.Sprint("m", i), Free: match.Resources{Cpus: cores, Memory: 1000, Disk: 1000},
			Ad: ad("Requirements = TARGET.RequestCpus <= Cpus\nConsumptionCpus = TARGET.RequestCpus\n"),
		})
	}
	for _, name := range submitters {
		d.users = append(d.users, &user{
			Request: negotiator.Request{User: name, Submitter: name, Wanted: 1000, MayGather: true, Ad: ad("Requirements = true\nRequestCpus = %d\n", 1<<d.random.IntN(3))},
			arrives: d.now.Add(time.Duration(d.random.Int64N(int64(24 * time.Hour)))), typical: time.Duration(10+d.random.IntN(170)) * time.Minute,
		})
	}
	return d
}

func (d *department) feed(c *claim) {
	c.ends = d.now.Add(time.Duration((0.2 + 1.6*d.random.Float64()) * float64(c.user.typical)))
}

func (d *department) snapshot() negotiator.Snapshot {
	s := negotiator.Snapshot{Now: d.now, Rules: d.Rules, Size: 32, Held: map[negotiator.Charge]int64{}, Standings: map[string]negotiator.Standing{}}
	for _, machine := range d.machines {
		holding, free := &negotiator.Holding{Offer: machine}, *machine
		for _, c := range d.claims {
			if c.machine == machine.Machine {
				holding.Claims, free.Free = append(holding.Claims, c.Claim), free.Free.Minus(c.Has)
				s.Held[c.Charge]++
			}
		}
		s.Offers, s.Holdings = append(s.Offers, &free), append(s.Holdings, holding)
	}
	for _, u := range d.users {
		if !d.now.Before(u.arrives) {
			s.Requests = append(s.Requests, &u.Request)
			average := d.ledger.Look(d.now, u.User).Priority
			s.Standings[u.User] = negotiator.Standing{Priority: average * d.Factor(u.User), Average: average, Served: u.served}
		}
	}
	return s
}

func (d *department) negotiate() {
	outcome := negotiator.Cycle(d.snapshot())
	for _, u := range d.users {
		u.Earmarks = outcome.Earmarks[&u.Request]
		for _, g := range outcome.Grants {
			for i := int64(0); i < g.Count && g.Request == &u.Request; i++ {
				d.grants++
				c := &claim{user: u, machine: g.Offer.Machine, Claim: negotiator.Claim{
					Slot: fmt.Sprint(d.grants), Has: match.Resources{Cpus: g.Takes.Cpus / g.Count, Memory: 1, Disk: 1}, Charge: g.Charge, Busy: true,
				}}
				d.feed(c)
				d.ledger.Charge(d.now, u.User, 1, g.Charge.Weight)
				d.claims, u.served = append(d.claims, c), d.grants
			}
		}
	}
	for _, r := range outcome.Recalls {
		d.claims[slices.IndexFunc(d.claims, func(c *claim) bool { return c.Slot == r.Slot })].Recalled = true
	}
}

// run goes from one job's end to the next, and calls check after each cycle. There is one when a claim has ended, and as priorities drift.
func (d *department) run(span time.Duration, check func()) {
	for end := d.now.Add(span); d.now.Before(end); {
		if len(d.claims) != d.held || d.now.Sub(d.cycled) > d.HalfLife/50 {
			d.negotiate()
			d.held, d.cycled = len(d.claims), d.now
			check()
		}
		next := d.now.Add(time.Hour)
		for _, c := range d.claims {
			if c.ends.Before(next) {
				next = c.ends
			}
		}
		passed := next.Sub(d.now)
		d.now, d.claims = next, slices.DeleteFunc(d.claims, func(c *claim) bool {
			c.user.used += float64(c.Has.Cpus) * passed.Seconds()
			return c.Recalled && !c.ends.After(next) && d.release(next, c)
		})
		for _, c := range d.claims {
			if !c.ends.After(d.now) {
				d.feed(c)
			}
		}
	}
}

func (d *department) release(now time.Time, c *claim) bool {
	d.ledger.Charge(now, c.user.User, -1, c.Charge.Weight)
	for _, u := range d.users {
		for i := range u.Earmarks {
			u.Earmarks[i].Awaited = slices.DeleteFunc(u.Earmarks[i].Awaited, func(slot string) bool { return slot == c.Slot })
		}
	}
	return true
}

// checkEqual fails unless some users have used within 5% of their mean since an earlier reading.
func checkEqual(t *testing.T, seed uint64, users []*user, earlier map[*user]float64) {
	t.Helper()
	var mean, worst float64
	for _, u := range users {
		mean += (u.used - earlier[u]) / float64(len(users))
	}
	for _, u := range users {
		worst = max(worst, math.Abs((u.used-earlier[u])/mean-1))
	}
	if t.Logf("seed %d: usage is within %.1f%% of equal", seed, 100*worst); !(worst <= 0.05) {
		t.Errorf("seed %d: %d users of equal priority end %.1f%% from equal usage", seed, len(users), 100*worst)
	}
}

// settle lets all the users arrive, and returns what they have used by then.
func (d *department) settle(check func()) map[*user]float64 {
	d.run(2*24*time.Hour, check)
	used := map[*user]float64{}
	for _, u := range d.users {
		used[u] = u.used
	}
	return used
}

func TestEqualUsersEndWithEqualUsage(t *testing.T) {
	for seed := range uint64(6) {
		d := newDepartment(t, seed, "", []string{"a@x", "b@x", "c@x", "d@x", "e@x", "f@x", "g@x"}[:3+seed%5]...)
		earlier := d.settle(func() {})
		d.run(14*24*time.Hour, func() {})
		checkEqual(t, seed, d.users, earlier)
		var total float64
		for _, u := range d.users {
			if total += u.used - earlier[u]; math.Abs(d.ledger.Look(d.now, u.User).WeightedSeconds-u.used) > 1 {
				t.Errorf("seed %d: the accountant has %v for %s, who used %v", seed, d.ledger.Look(d.now, u.User).WeightedSeconds, u.User, u.used)
			}
		}
		if busy := total / (32 * 14 * 24 * 3600); busy < 0.9 {
			t.Errorf("seed %d: only %.0f%% of the pool was used", seed, 100*busy)
		}
	}
}

func TestGroupsNeverPassTheirQuotas(t *testing.T) {
	const configuration = `GROUP_NAMES = geo, geo.deep, geo.flat, bio
GROUP_QUOTA_geo = 12
GROUP_QUOTA_geo.deep = 4
GROUP_ACCEPT_SURPLUS_geo.deep = true
GROUP_QUOTA_DYNAMIC_geo.flat = 0.5
GROUP_QUOTA_DYNAMIC_bio = 0.42
`
	quotas := map[string]int64{"geo": 12, "geo.flat": 4, "bio": 8}
	for seed := range uint64(4) {
		d := newDepartment(t, seed, configuration, []string{"bio.a@x", "bio.b@x", "geo.deep.c@x", "geo.flat.d@x", "geo.e@x", "f@x"}[:5+seed%2]...)
		peaks := map[string]int64{}
		check := func() {
			cores := map[string]int64{}
			for _, c := range d.claims {
				for g := d.Groups.Of(c.user.User); g != nil; g = g.Parent {
					cores[g.Name] += c.Has.Cpus
				}
			}
			for name := range quotas {
				peaks[name] = max(peaks[name], cores[name])
			}
		}
		earlier := d.settle(check)
		d.run(14*24*time.Hour, check)
		if !maps.Equal(peaks, quotas) {
			t.Errorf("seed %d: the groups' peaks are %v, and their quotas %v", seed, peaks, quotas)
		}
		checkEqual(t, seed, d.users[:2], earlier)
	}
}
