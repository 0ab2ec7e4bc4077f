package negotiator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

func unpack(format string, args ...any) *classad.Ad {
	ad, err := job.Packed(fmt.Sprintf(format, args...)).Unpack(nil)
	if err != nil {
		panic(err)
	}
	return ad
}

func offer(name string, cpus, speed int64, start string) *Offer {
	return &Offer{Machine: name, Free: match.Resources{Cpus: cpus, Memory: 1000, Disk: 1000}, Ad: unpack(`Machine = %q
Speed = %d
Fast = Speed > 1
Start = %s
Requirements = Start && TARGET.RequestCpus <= Cpus && TARGET.RequestMemory <= Memory
ConsumptionCpus = TARGET.RequestCpus
ConsumptionMemory = TARGET.RequestMemory
`, name, speed, start)}
}

func request(user string, wanted, cpus, memory int64, requirements, rank string) *Request {
	ad := unpack("Owner = %q\nRequestCpus = %d\nRequestMemory = %d\nRequirements = %s\nRank = %s\n", user, cpus, memory, requirements, rank)
	return &Request{User: user, Ad: ad, Wanted: wanted, Mentions: match.Follow(ad, match.JobRoots()).Target}
}

func TestCycle(t *testing.T) {
	machines := []*Offer{offer("big", 4, 2, "true"), offer("fast", 3, 3, "true"), offer("small", 2, 1, "true")}
	for name, c := range map[string]struct {
		requests []*Request
		inUse    map[string]int64
		want     string
	}{
		"the fullest machine goes first": {[]*Request{request("ann", 3, 1, 1, "true", "0")}, nil, "[ann:small:2 ann:fast:1]"},
		"rank comes before fullness":     {[]*Request{request("ann", 4, 1, 1, "true", "Speed")}, nil, "[ann:fast:3 ann:big:1]"},
		"rank sees what is left":         {[]*Request{request("ann", 2, 2, 1, "true", "Cpus")}, nil, "[ann:big:2 ann:fast:2]"},
		"a misfit blocks nobody": {
			[]*Request{request("ann", 1, 5, 1, "true", "0"), request("ann", 1, 4, 1, "true", "0")}, nil, "[ann:big:4]"},
		"cores in use count against a user": {
			[]*Request{request("ann", 9, 1, 1, `Machine == "big"`, "0"), request("bob", 9, 1, 1, `Machine == "big"`, "0")},
			map[string]int64{"ann": 2}, "[bob:big:3 ann:big:1]"},
	} {
		var got []string
		for _, grant := range Cycle(Snapshot{Requests: c.requests, Offers: machines, InUse: c.inUse}) {
			got = append(got, fmt.Sprintf("%s:%s:%d", grant.Request.User, grant.Offer.Machine, grant.Takes.Cpus))
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: cores granted are %v, want %s", name, got, c.want)
		}
	}
}

func drawSnapshot(t *rapid.T) Snapshot {
	number := func(label string, most int64) int64 { return rapid.Int64Range(1, most).Draw(t, label) }
	oneOf := func(label string, texts ...string) string { return rapid.SampledFrom(texts).Draw(t, label) }
	s := Snapshot{InUse: map[string]int64{"ann": number("in use", 3) - 1, "bob": 1}}
	for i := range number("machines", 5) {
		start := oneOf("start", "true", "true", `TARGET.Owner != "bob"`, "Speed < 3")
		s.Offers = append(s.Offers, offer(fmt.Sprint("m", i), number("cores", 3), number("speed", 3), start))
	}
	for i := range number("requests", 4) {
		r := request(oneOf("user", "ann", "bob"), number("wanted", 3), number("cpus", 2), 300*number("memory", 2),
			oneOf("requirements", "true", "Fast", `Machine != "m0"`, `eval("Speed") == 2`),
			oneOf("rank", "0", "Speed", "-Speed", "Cpus", `Machine == "m2"`))
		r.Priority, r.First, r.Avoid = number("priority", 2), -i, map[string]bool{oneOf("avoid", "", "m1"): true}
		s.Requests = append(s.Requests, r)
	}
	return s
}

// naive is the negotiator with no grouping: it tries every machine for every slot. Where machines tie it
// may take any, so it searches for choices that lead to given grants.
type naive struct {
	Snapshot
	free    map[*Offer]match.Resources
	wanted  map[*Request]int64
	pending map[pair]int64 // of the given grants
}

func (n naive) next() *Request {
	open := slices.DeleteFunc(slices.Clone(n.Requests), func(r *Request) bool { return n.wanted[r] == 0 })
	if len(open) == 0 {
		return nil
	}
	return slices.MinFunc(open, func(a, b *Request) int {
		return cmp.Or(cmp.Compare(n.InUse[a.User], n.InUse[b.User]), cmp.Compare(a.User, b.User),
			cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.First, b.First))
	})
}

func (n naive) best(r *Request) (best []*Offer) {
	var top []float64
	for _, o := range n.Offers {
		slot := n.free[o].Over(o.Ad)
		if r.Avoid[o.Machine] || !match.Fits(r.Ad, slot, n.Now) {
			continue
		}
		score := []float64{match.Rank(r.Ad, slot, n.Now), -float64(n.free[o].Cpus), -float64(n.free[o].Memory)}
		if order := slices.Compare(score, top); order > 0 {
			best, top = []*Offer{o}, score
		} else if order == 0 {
			best = append(best, o)
		}
	}
	return best
}

func (n naive) clone() naive {
	n.InUse, n.free, n.wanted, n.pending = maps.Clone(n.InUse), maps.Clone(n.free), maps.Clone(n.wanted), maps.Clone(n.pending)
	return n
}

func (n naive) canGrantJustThese() bool {
	r := n.next()
	if r == nil {
		return !slices.ContainsFunc(slices.Collect(maps.Values(n.pending)), func(count int64) bool { return count != 0 })
	}
	best := n.best(r)
	if best == nil {
		n.wanted[r] = 0
		return n.canGrantJustThese()
	}
	return slices.ContainsFunc(best, func(o *Offer) bool {
		after, takes := n.clone(), match.Consumption(r.Ad, n.free[o].Over(o.Ad), n.Now)
		after.free[o] = n.free[o].Minus(takes)
		after.InUse[r.User] += takes.Cpus
		after.wanted[r]--
		after.pending[pair{r, o}]--
		return n.pending[pair{r, o}] > 0 && after.canGrantJustThese()
	})
}

func TestGroupingChangesNoDecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSnapshot(t)
		n := naive{s, map[*Offer]match.Resources{}, map[*Request]int64{}, map[pair]int64{}}
		for _, o := range s.Offers {
			n.free[o] = o.Free
		}
		for _, r := range s.Requests {
			n.wanted[r] = r.Wanted
		}
		for _, grant := range Cycle(s) {
			t.Logf("request %d gets %d of %s", slices.Index(s.Requests, grant.Request), grant.Count, grant.Offer.Machine)
			n.pending[pair{grant.Request, grant.Offer}] += grant.Count
		}
		if !n.canGrantJustThese() {
			t.Fatal("the naive negotiator cannot arrive at these grants")
		}
	})
}
