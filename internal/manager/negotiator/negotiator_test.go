package negotiator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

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
	return &Request{User: user, Submitter: user, Ad: ad, Wanted: wanted, Mentions: match.FollowAll(ad).Target}
}

// plain is a request for single cores anywhere.
func plain(user string, wanted int64) *Request { return request(user, wanted, 1, 1, "true", "0") }

func (r *Request) with(attribute, expr string) *Request {
	r.Ad.Set(attribute, classad.MustParse(expr))
	r.Mentions = match.FollowAll(r.Ad).Target
	return r
}

func (o *Offer) with(attribute, expr string) *Offer {
	o.Ad.Set(attribute, classad.MustParse(expr))
	return o
}

// groups takes them with their parents first.
func groups(list ...Group) Groups {
	all := Groups{}
	for _, g := range list {
		g.Parent, all[g.Name] = all.Of(g.Name), &g
	}
	return all
}

func limits(bounds map[string]float64) func(string) (float64, bool) {
	return func(name string) (float64, bool) { bound, ok := bounds[name]; return bound, ok }
}

func holds(submitter string, cores int64) map[Charge]int64 {
	return map[Charge]int64{{Submitter: submitter, Weight: 1}: cores}
}

func TestWhichMachine(t *testing.T) {
	machines := []*Offer{offer("big", 4, 2, "true"), offer("fast", 3, 3, "true"), offer("small", 2, 1, "true")}
	for name, c := range map[string]struct {
		Snapshot
		want string
	}{
		"the fullest machine goes first": {Snapshot{Requests: []*Request{plain("ann", 3)}}, "[ann:small:2 ann:fast:1]"},
		"rank comes before fullness":     {Snapshot{Requests: []*Request{request("ann", 4, 1, 1, "true", "Speed")}}, "[ann:fast:3 ann:big:1]"},
		"rank sees what is left":         {Snapshot{Requests: []*Request{request("ann", 2, 2, 1, "true", "Cpus")}}, "[ann:big:2 ann:fast:2]"},
		"a misfit blocks nobody": {
			Snapshot{Requests: []*Request{request("ann", 1, 5, 1, "true", "0"), request("ann", 1, 4, 1, "true", "0")}}, "[ann:big:4]"},
		"the site's first rank beats the job's": {
			Snapshot{Requests: []*Request{request("ann", 1, 1, 1, "true", "Speed")}, Rules: Rules{PreJobRank: classad.MustParse("Speed < 3")}}, "[ann:big:1]"},
		"the site's last rank breaks the job's ties": {
			Snapshot{Requests: []*Request{request("ann", 1, 1, 1, "true", "Fast")}, Rules: Rules{PostJobRank: classad.MustParse("-Speed")}}, "[ann:big:1]"},
		"a limit may depend on the machine": {
			Snapshot{Requests: []*Request{plain("ann", 9).with("ConcurrencyLimits", "TARGET.Machine")}, Rules: Rules{Limit: limits(map[string]float64{"big": 1, "small": 0})}},
			"[ann:fast:3 ann:big:1]"},
		"a machine's favourite goes first there": {Snapshot{
			Requests: []*Request{plain("ann", 9), plain("bob", 2)}, Held: holds("bob", 9), Rules: Rules{Preempts: true},
			Offers: []*Offer{offer("anyone's", 2, 1, "true"), offer("bob's", 2, 1, "true").with("Rank", `TARGET.Owner == "bob"`)},
		}, "[bob:bob's:2 ann:anyone's:2]"},
	} {
		if c.Offers == nil {
			c.Offers = machines
		}
		var got []string
		for _, grant := range Cycle(c.Snapshot).Grants {
			got = append(got, fmt.Sprintf("%s:%s:%d", grant.Request.User, grant.Offer.Machine, grant.Takes.Cpus))
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: cores granted are %v, want %s", name, got, c.want)
		}
	}
}

func TestWhoGetsHowMuch(t *testing.T) {
	type standings = map[string]Standing
	geo, bio := Group{Name: "geo", Quota: 2}, Group{Name: "bio", Quota: 4}
	surplus := func(g Group) Group { g.Surplus = true; return g }
	for name, c := range map[string]struct {
		Snapshot
		asking, want string // each submitter wants the whole pool of 12
	}{
		"equals":                     {Snapshot{}, "a b c", "a=4 b=4 c=4"},
		"what is in use counts":      {Snapshot{Held: holds("a", 4)}, "a b", "a=4 b=8"},
		"in inverse proportion":      {Snapshot{Standings: standings{"a": {Priority: 5}, "b": {Priority: 10}, "c": {Priority: 30}}}, "a b c", "a=7 b=4 c=1"},
		"a nice user gets the rest":  {Snapshot{Standings: standings{"a": {Ceiling: 11, HasCeiling: true}, "b": {Priority: 1e7}}}, "a b", "a=11 b=1"},
		"the odd slot goes in turn":  {Snapshot{Standings: standings{"a": {Served: 3}, "b": {Served: 1}, "c": {Served: 2}, "d": {Served: 5}, "e": {Served: 4}}}, "a b c d e", "a=2 b=3 c=3 d=2 e=2"},
		"a floor comes first":        {Snapshot{Standings: standings{"b": {Priority: 1e7, Floor: 5}}}, "a b", "a=7 b=5"},
		"a ceiling of none":          {Snapshot{Standings: standings{"a": {HasCeiling: true}}}, "a", ""},
		"the schedd's room":          {Snapshot{Room: map[string]int64{"": 4}}, "a b", "a=2 b=2"},
		"quotas":                     {Snapshot{Rules: Rules{Groups: groups(geo, bio)}}, "geo.a bio.b bio.c", "bio.b=2 bio.c=2 geo.a=2"},
		"the rest is for no group":   {Snapshot{Rules: Rules{Groups: groups(geo, bio)}}, "GEO.a x.b", "GEO.a=2 x.b=10"},
		"surplus by quota":           {Snapshot{Rules: Rules{Groups: groups(surplus(geo), surplus(bio))}}, "geo.a bio.b", "bio.b=8 geo.a=4"},
		"quotas before surplus":      {Snapshot{Rules: Rules{Groups: groups(surplus(geo), bio)}}, "geo.a bio.b c", "bio.b=4 c=6 geo.a=2"},
		"dynamic, of what is left":   {Snapshot{Rules: Rules{Groups: groups(geo, Group{Name: "bio", Quota: 0.39, Dynamic: true})}}, "bio.b", "bio.b=3"},
		"scaled down":                {Snapshot{Rules: Rules{Groups: groups(Group{Name: "geo", Quota: 8}, Group{Name: "bio", Quota: 16})}}, "geo.a", "geo.a=4"},
		"strict priority":            {Snapshot{Rules: Rules{Oversubscribed: true, Groups: groups(Group{Name: "geo", Quota: 1e6}, Group{Name: "bio", Quota: 1e5})}}, "geo.a bio.b", "geo.a=12"},
		"a parent caps its children": {Snapshot{Rules: Rules{Groups: groups(bio, surplus(Group{Name: "bio.x", Quota: 1}), Group{Name: "bio.y", Quota: 1})}}, "bio.x.a bio.y.b", "bio.x.a=3 bio.y.b=1"},
		"surplus stays in the family": {Snapshot{Rules: Rules{Groups: groups(surplus(Group{Name: "geo", Quota: 6}), surplus(Group{Name: "bio", Quota: 6}),
			surplus(Group{Name: "bio.x", Quota: 1}), Group{Name: "bio.y", Quota: 5})}}, "bio.x.a geo.b", "bio.x.a=6 geo.b=6"},
		"autoregroup, by priority": {Snapshot{Rules: Rules{Groups: groups(Group{Name: "geo", Quota: 2, Autoregroup: true})}, Standings: standings{"b": {Priority: 3}}}, "geo.a b", "b=3 geo.a=9"},
		"the site's order of groups": {Snapshot{Rules: Rules{Oversubscribed: true, GroupSort: classad.MustParse(`AccountingGroup != "geo"`),
			Groups: groups(Group{Name: "geo", Quota: 10}, Group{Name: "bio", Quota: 10})}}, "geo.a bio.b", "bio.b=2 geo.a=10"},
		"nothing bounded until all is counted": {Snapshot{Uncounted: true, Rules: Rules{Groups: groups(geo)}}, "geo.a b", "b=12"},
	} {
		c.Size, c.Offers = 12, []*Offer{offer("one", 8, 1, "true"), offer("two", 4, 1, "true")}
		for submitter := range strings.FieldsSeq(c.asking) {
			c.Requests = append(c.Requests, plain(submitter, 12))
		}
		cores := map[string]int64{}
		for _, grant := range Cycle(c.Snapshot).Grants {
			cores[grant.Charge.Submitter] += grant.Takes.Cpus
		}
		var got []string
		for _, submitter := range slices.Sorted(maps.Keys(cores)) {
			got = append(got, fmt.Sprintf("%s=%d", submitter, cores[submitter]))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: cores granted are %v, want %s", name, got, c.want)
		}
	}
}
