package negotiator

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/match"
)

var submitters = []string{"ann", "bob", "geo.cy", "geo.di", "geo.deep.ed", "bio.flo"}

func drawSnapshot(t *rapid.T) Snapshot {
	number := func(label string, most int64) int64 { return rapid.Int64Range(1, most).Draw(t, label) }
	// In each pool only some things vary. If all did, no two slots would be alike, and few requests would get as far as to compete.
	varied := map[string]bool{}
	varies := func(label string) bool {
		if _, drawn := varied[label]; !drawn {
			varied[label] = rapid.Bool().Draw(t, label+" varies")
		}
		return varied[label]
	}
	oneOf := func(label string, texts ...string) string {
		if !varies(label) {
			return texts[0]
		}
		return rapid.SampledFrom(texts).Draw(t, label)
	}
	group := func(name string) Group {
		return Group{Name: name, Quota: float64(number("quota", 7) - 1), Surplus: number("surplus", 2) == 1}
	}
	s := Snapshot{Held: map[Charge]int64{}, Standings: map[string]Standing{}, Room: map[string]int64{"near": number("room", 6)}, Size: 12}
	s.Rules = Rules{
		Groups: groups(group("geo"), group("geo.deep"), group("bio")), Oversubscribed: true,
		Limit:      limits(map[string]float64{"db": float64(number("limit", 4)), "m0": 1}),
		PreJobRank: classad.MustParse(oneOf("pre", "0", "Fast", "Cpus > TARGET.RequestCpus")), PostJobRank: classad.MustParse(oneOf("post", "0", "-Speed", "Cpus")),
	}
	for _, name := range submitters {
		s.Held[Charge{Submitter: name, Weight: 1, Limits: match.Limits(oneOf("held", "", "", "", "db"))}] = number("in use", 3) / 3
		s.Standings[name] = Standing{
			Priority: float64(number("priority", 3)), Average: float64(number("average", 8)) / 2, Floor: float64(number("floor", 6) - 4), Served: uint64(number("served", 3)),
			Ceiling: float64(number("ceiling", 4)), HasCeiling: varies("ceiling") && number("has ceiling", 4) == 4,
		}
	}
	for i := range number("machines", 5) {
		start := oneOf("start", "true", "true", `TARGET.Owner != "bob"`, "Speed < 3")
		o := offer(fmt.Sprint("m", i), number("cores", 3), number("speed", 3), start).with("SlotWeight", oneOf("weight", "Cpus", "Cpus", "Cpus * Speed / 2.0"))
		o.Serves, s.Offers = oneOf("serves", "", "", "", "ann"), append(s.Offers, o)
	}
	for i := range number("requests", 6) {
		r := request(oneOf("user", submitters...), number("wanted", 3), number("cpus", 2), 300*number("memory", 2),
			oneOf("requirements", "true", "Fast", `Machine != "m0"`, `eval("Speed") == 2`),
			oneOf("rank", "0", "Speed", "-Speed", "Cpus", `Machine == "m2"`)).with("ConcurrencyLimits", oneOf("limits", `""`, `"db"`, `"db:2"`, "TARGET.Machine"))
		r.Priority, r.First, r.Avoid, r.Schedd = number("priority", 2), -i, map[string]bool{oneOf("avoid", "", "m1"): true}, oneOf("schedd", "far", "near")
		s.Requests = append(s.Requests, r)
	}
	return s
}

// naive is the manual's negotiator. It groups nothing and keeps no totals: for every slot it adds up all that has been
// given and tries every machine. Where machines tie it may take any, so it searches for choices that lead to given grants.
type naive struct {
	Snapshot
	given   []gift
	retired map[*Request]bool
	pending map[pairing]int64 // of the given grants
}

type pairing struct {
	request *Request
	offer   *Offer
}

type gift struct {
	pairing
	takes match.Resources
	Charge
}

func (n naive) sum(amount func(Charge) float64) (total float64) {
	for charge, count := range n.Held {
		total += amount(charge) * float64(count)
	}
	for _, g := range n.given {
		total += amount(g.Charge)
	}
	return total
}

func (n naive) weight(whose func(string) bool) float64 {
	return n.sum(func(c Charge) float64 { return map[bool]float64{true: c.Weight}[whose(c.Submitter)] })
}

// served returns the time of the latest grant to any of some submitters.
func (n naive) served(whose func(string) bool) (latest float64) {
	for name, standing := range n.Standings {
		if whose(name) {
			latest = max(latest, float64(standing.Served))
		}
	}
	for i, g := range n.given {
		if whose(g.Submitter) {
			latest = float64(100 + i)
		}
	}
	return latest
}

func groupOf(submitter string) string {
	return submitter[:max(strings.LastIndexByte(submitter, '.'), 0)]
}

func is(name string) func(string) bool  { return func(s string) bool { return s == name } }
func in(group string) func(string) bool { return func(s string) bool { return groupOf(s) == group } }
func under(group string) func(string) bool {
	return func(s string) bool { return strings.HasPrefix(s, group+".") }
}

// ownQuota is what a group's subgroups leave to its own submitters.
func (n naive) ownQuota(group string) float64 {
	quota := n.Size
	if group != "" {
		quota = n.Groups[group].Quota
	}
	for name, g := range n.Groups {
		if groupOf(name) == group {
			quota -= g.Quota
		}
	}
	return max(quota, 0)
}

// turn returns the place of a request in line, as numbers that are compared from the left.
func (n naive) turn(r *Request) (place []float64) {
	alphabetical := func(name string) float64 {
		return float64(slices.Index([]string{"", "ann", "bio", "bio.flo", "bob", "geo", "geo.cy", "geo.deep", "geo.deep.ed", "geo.di"}, name))
	}
	surplus := func(name string, quota float64, whose func(string) bool) []float64 {
		if quota == 0 {
			return []float64{1, n.weight(whose), n.served(whose), alphabetical(name)}
		}
		return []float64{0, (n.weight(whose) + 0.5) / quota, n.served(whose), alphabetical(name)}
	}
	group := groupOf(r.Submitter)
	switch used, quota := n.weight(in(group)), n.ownQuota(group); {
	case used < quota && group != "":
		place = []float64{0, used / quota, n.served(in(group)), alphabetical(group)}
	case used < quota:
		place = []float64{1}
	default:
		place = []float64{2}
		for _, above := range []string{groupOf(group), group} {
			if above != "" {
				place = append(place, surplus(above, n.Groups[above].Quota, under(above))...)
			}
		}
		place = append(place, surplus(group, quota, in(group))...)
	}
	standing, used := n.Standings[r.Submitter], n.weight(is(r.Submitter))
	step, load := n.step(r.Submitter), standing.Average
	if load < used {
		load = min(2*used-load, used+step/2)
	} else if load > used+step {
		load = max(2*(used+step)-load, used+step/2)
	}
	return append(place, map[bool]float64{false: 1}[used < standing.Floor], load*standing.Priority, n.served(is(r.Submitter)), alphabetical(r.Submitter),
		-float64(r.Priority), float64(r.First))
}

// step is the most that a submitter's slots weigh, or that its first request asks for.
func (n naive) step(submitter string) float64 {
	theirs := slices.DeleteFunc(slices.Clone(n.Requests), func(r *Request) bool { return r.Submitter != submitter })
	first := slices.MinFunc(theirs, func(a, b *Request) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.First, b.First))
	})
	step, _ := first.Ad.Eval("RequestCpus").AsReal()
	for _, g := range n.given {
		if g.Submitter == submitter {
			step = max(step, g.Weight)
		}
	}
	return step
}

func (n naive) count(such func(gift) bool) (count int64) {
	for _, g := range n.given {
		if such(g) {
			count++
		}
	}
	return count
}

func (n naive) allows(c Charge) bool {
	standing := n.Standings[c.Submitter]
	ok := !standing.HasCeiling || n.weight(is(c.Submitter))+c.Weight <= standing.Ceiling
	if room, bounded := n.Room[c.Schedd]; bounded {
		ok = ok && n.count(func(g gift) bool { return g.Schedd == c.Schedd }) < room
	}
	for group := groupOf(c.Submitter); group != ""; group = groupOf(group) {
		ok = ok && (n.Groups[group].Surplus || n.weight(under(group))+c.Weight <= n.Groups[group].Quota)
	}
	for name, amount := range c.Limits.All() {
		bound, bounded := n.Limit(name)
		ok = ok && (!bounded || amount+n.sum(func(other Charge) float64 { return maps.Collect(other.Limits.All())[name] }) <= bound)
	}
	return ok
}

func (n naive) best(r *Request) (best []gift) {
	top := []float64{math.Inf(-1)}
	for _, o := range n.Offers {
		free := o.Free
		for _, g := range n.given {
			if g.offer == o {
				free = free.Minus(g.takes)
			}
		}
		slot := free.Over(o.Ad)
		takes := match.Consumption(r.Ad, slot, n.Now)
		charge := Charge{r.Submitter, r.Schedd, match.LimitsOf(r.Ad, slot, n.Now), match.Weight(takes.Over(slot))}
		if r.Avoid[o.Machine] || cmp.Or(o.Serves, r.User) != r.User || !match.Fits(r.Ad, slot, n.Now) || !n.allows(charge) {
			continue
		}
		pre, _ := classad.Env{My: slot, Target: r.Ad}.Eval(n.PreJobRank).AsReal()
		post, _ := classad.Env{My: slot, Target: r.Ad}.Eval(n.PostJobRank).AsReal()
		score := []float64{pre, match.Rank(r.Ad, slot, n.Now), post, -float64(free.Custom.Total()), -float64(free.Cpus), -float64(free.Memory)}
		if order := slices.Compare(score, top); order > 0 {
			best, top = []gift{{pairing{r, o}, takes, charge}}, score
		} else if order == 0 {
			best = append(best, gift{pairing{r, o}, takes, charge})
		}
	}
	return best
}

func (n naive) canGrantJustThese() bool {
	open := slices.DeleteFunc(slices.Clone(n.Requests), func(r *Request) bool {
		return n.retired[r] || n.count(func(g gift) bool { return g.request == r }) == r.Wanted
	})
	if len(open) == 0 {
		return !slices.ContainsFunc(slices.Collect(maps.Values(n.pending)), func(count int64) bool { return count != 0 })
	}
	r := slices.MinFunc(open, func(a, b *Request) int { return slices.Compare(n.turn(a), n.turn(b)) })
	best := n.best(r)
	if best == nil {
		n.retired[r] = true
		return n.canGrantJustThese()
	}
	return slices.ContainsFunc(best, func(g gift) bool {
		after := naive{n.Snapshot, append(slices.Clip(n.given), g), maps.Clone(n.retired), maps.Clone(n.pending)}
		after.pending[g.pairing]--
		return n.pending[g.pairing] > 0 && after.canGrantJustThese()
	})
}

func TestAgreesWithANaiveNegotiator(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 15 {
			s := drawSnapshot(t)
			n := naive{s, nil, map[*Request]bool{}, map[pairing]int64{}}
			for _, grant := range Cycle(s).Grants {
				t.Logf("request %d gets %d of %s", slices.Index(s.Requests, grant.Request), grant.Count, grant.Offer.Machine)
				n.pending[pairing{grant.Request, grant.Offer}] += grant.Count
			}
			if !n.canGrantJustThese() {
				t.Fatal("the naive negotiator cannot arrive at these grants")
			}
		}
	})
}
