package negotiator

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// occupy adds a machine to a snapshot, with a busy core for each of some submitters, which may have a limit after a colon.
func (s *Snapshot) occupy(machine *Offer, tenants string) *Holding {
	if s.Held == nil {
		s.Held = map[Charge]int64{}
	}
	holding, free := &Holding{Offer: machine}, *machine
	for i, tenant := range strings.Fields(tenants) {
		submitter, limits, _ := strings.Cut(tenant, ":")
		claim := Claim{
			Slot: fmt.Sprint(machine.Machine, i), Own: job.Packed(fmt.Sprintf("Cpus = 1\nJobStart = %d\n", i)), Busy: true,
			Has: match.Resources{Cpus: 1, Memory: 1, Disk: 1}, Charge: Charge{Submitter: submitter, Limits: match.Limits(limits), Weight: 1},
		}
		holding.Claims, free.Free = append(holding.Claims, claim), free.Free.Minus(claim.Has)
		s.Held[claim.Charge]++
	}
	s.Holdings, s.Offers, s.Size = append(s.Holdings, holding), append(s.Offers, &free), s.Size+float64(machine.Free.Cpus)
	return holding
}

// recalled lists the slots that an outcome takes back, with an r or a p for an eviction by rank or priority.
func recalled(outcome Outcome) string {
	var slots []string
	for _, r := range outcome.Recalls {
		slots = append(slots, r.Slot+[...]string{ByRank: "r", ByPriority: "p"}[r.Eviction])
	}
	slices.Sort(slots)
	return strings.Join(slots, " ")
}

func TestRecall(t *testing.T) {
	avoiding := plain("bob", 2)
	avoiding.Avoid = map[string]bool{"s": true}
	geo := groups(Group{Name: "geo", Quota: 2})
	for name, c := range map[string]struct {
		Snapshot
		waiting               *Request
		tenants, serves, want string // on a machine of 4 cores
	}{
		"all of a leader's claims":      {waiting: plain("bob", 2), tenants: "ann ann ann ann", want: "s0 s1 s2 s3"},
		"a turn for one who has none":   {waiting: plain("eve", 1), tenants: "ann bob cy cy", want: "s0 s1 s2 s3"},
		"two cores ahead":               {waiting: plain("bob", 2), tenants: "ann ann ann bob", want: "s0 s1 s2"},
		"not if they would swap places": {waiting: plain("bob", 2), tenants: "ann ann bob cy"},
		"this cycle's grants count":     {waiting: plain("bob", 3), tenants: "ann ann"},
		"not for the holder":            {waiting: plain("ann", 1), tenants: "ann ann ann ann"},
		"not for a misfit":              {waiting: request("bob", 1, 1, 1, "Fast", "0"), tenants: "ann ann ann ann"},
		"not where it is avoided":       {waiting: avoiding, tenants: "ann ann ann ann"},
		"not on a private machine":      {waiting: plain("bob", 2), tenants: "ann ann ann ann", serves: "ann"},
		"not for a far worse priority":  {waiting: plain("bob", 2), tenants: "ann ann ann ann", Snapshot: Snapshot{Standings: map[string]Standing{"bob": {Priority: 8}}}},
		"not for one at a ceiling":      {waiting: plain("bob", 2), tenants: "ann ann ann bob", Snapshot: Snapshot{Standings: map[string]Standing{"bob": {Ceiling: 1, HasCeiling: true}}}},
		"not from under a floor":        {waiting: plain("bob", 2), tenants: "ann ann ann ann", Snapshot: Snapshot{Standings: map[string]Standing{"ann": {Floor: 4}}}},
		"what is past a ceiling":        {waiting: plain("ann", 1), tenants: "ann ann bob", want: "s0 s1", Snapshot: Snapshot{Standings: map[string]Standing{"ann": {Ceiling: 1, HasCeiling: true}}}},
		"within a full quota":           {waiting: plain("geo.bob", 1), tenants: "geo.ann geo.ann cy", want: "s0 s1", Snapshot: Snapshot{Rules: Rules{Groups: geo}}},
		"for a group below its quota":   {waiting: plain("geo.bob", 1), tenants: "geo.bob cy di ed", want: "s1 s2 s3", Snapshot: Snapshot{Rules: Rules{Groups: geo}}},
		"for the schedd's room":         {waiting: plain("bob", 1), tenants: "ann ann", want: "s0 s1", Snapshot: Snapshot{Room: map[string]int64{"": 0}}},
		"for a limit": {waiting: plain("bob", 1).with("ConcurrencyLimits", `"db"`), tenants: "ann:db ann ann", want: "s0",
			Snapshot: Snapshot{Rules: Rules{Limit: limits(map[string]float64{"db": 1})}}},
	} {
		c.Requests = []*Request{c.waiting}
		c.occupy(offer("s", 4, 1, "true"), c.tenants).Serves = c.serves
		if got := recalled(Cycle(c.Snapshot)); got != c.want {
			t.Errorf("%s: recalled %q, want %q", name, got, c.want)
		}
	}
}

func TestPreemption(t *testing.T) {
	by := func(requirements string) Rules {
		return Rules{Preempts: true, PreemptionRequirements: classad.MustParse(requirements), PreemptionRank: classad.MustParse("JobStart")}
	}
	several, early := by("true"), by("true")
	several.PreemptsSeveral, early.PreemptsEarly = true, true
	for name, c := range map[string]struct {
		Rules
		waiting         *Request
		rank, own, want string // on a machine whose 4 cores are ann's, who has the priority 2
		current         float64
	}{
		"up to a fair share, by PREEMPTION_RANK": {Rules: by("true"), waiting: plain("bob", 9), want: "s1p s2p s3p"},
		"no more than are wanted":                {Rules: by("true"), waiting: plain("bob", 1), want: "s3p"},
		"not by default":                         {Rules: by("false"), waiting: plain("bob", 1)},
		"not for a worse priority":               {Rules: by("true"), waiting: plain("cy", 1)},
		"the requirements see the cycle's own":   {Rules: by("SubmitterUserResourcesInUse < 2 && RemoteUserPrio > 1.2 * SubmitterUserPrio"), waiting: plain("bob", 9), want: "s2p s3p"},
		"they see the slot":                      {Rules: by("time() - JobStart > 99"), waiting: plain("bob", 9), want: "s0p"},
		"and how long its job has run":           {Rules: by("TotalJobRunTime >= 98"), waiting: plain("bob", 9), want: "s1p s2p"},
		"not from the machine's favourite":       {Rules: by("true"), waiting: plain("bob", 1), rank: `TARGET.Owner == "ann"`, current: 1},
		"by rank, whatever the priority":         {Rules: by("false"), waiting: plain("cy", 2), rank: `TARGET.Owner == "cy"`, want: "s2r s3r"},
		"by rank, of one's own":                  {Rules: by("false"), waiting: plain("ann", 1).with("Urgent", "3"), rank: "TARGET.Urgent", current: 2, want: "s3r"},
		"not if the site says so":                {waiting: plain("cy", 2), rank: `TARGET.Owner == "cy"`},
		"not several for one":                    {Rules: by("true"), waiting: request("bob", 1, 2, 1, "true", "0")},
		"unless that is allowed":                 {Rules: several, waiting: request("bob", 1, 2, 1, "true", "0"), want: "s2p s3p"},
		"not during retirement":                  {Rules: by("true"), waiting: plain("bob", 1), own: "RetirementTimeRemaining = 5\n"},
		"unless that is allowed too":             {Rules: early, waiting: plain("bob", 1), own: "RetirementTimeRemaining = 5\n", want: "s3p"},
	} {
		s := Snapshot{Now: time.Unix(100, 0), Rules: c.Rules, Requests: []*Request{c.waiting}, Standings: map[string]Standing{"ann": {Priority: 2}, "cy": {Priority: 3}}}
		holding := s.occupy(offer("s", 4, 1, "true").with("Rank", "0"+map[bool]string{true: " + (" + c.rank + ")"}[c.rank != ""]), "ann ann ann ann")
		for i := range holding.Claims {
			holding.Claims[i].Rank, holding.Claims[i].Own = c.current, holding.Claims[i].Own+job.Packed(c.own)
		}
		outcome := Cycle(s)
		outcome.Recalls = slices.DeleteFunc(outcome.Recalls, func(r Recall) bool { return r.Eviction == NoEviction })
		if got := recalled(outcome); got != c.want {
			t.Errorf("%s: evicted %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatIsFreedReachesTheJobThatItWasFreedFor(t *testing.T) {
	wide, rival := request("bob", 1, 2, 1, "true", "0"), plain("cy", 9)
	s := Snapshot{Rules: Rules{Preempts: true, PreemptsSeveral: true}, Requests: []*Request{wide}, Standings: map[string]Standing{"bob": {Priority: 1e6}}}
	machine := offer("s", 2, 1, "true").with("Rank", `TARGET.Owner == "bob"`)
	holding := s.occupy(machine, "ann ann")
	first := Cycle(s)
	if recalled(first) != "s0r s1r" {
		t.Fatalf("the first cycle recalls %q", recalled(first))
	}
	s.Requests, wide.Earmarks = append(s.Requests, rival), first.Earmarks[wide]
	for i := range holding.Claims {
		holding.Claims[i].Recalled, holding.Claims[i].Evicted = true, true
	}
	for range 2 {
		if waiting := Cycle(s); len(waiting.Grants)+len(waiting.Recalls) > 0 || len(waiting.Earmarks[wide]) != 1 {
			t.Fatalf("with %d jobs yet to go, the outcome is %+v", len(holding.Claims), waiting)
		}
		s.Held[holding.Claims[0].Charge]--
		s.Offers[0].Free = s.Offers[0].Free.Plus(holding.Claims[0].Has)
		holding.Claims, wide.Earmarks[0].Awaited = holding.Claims[1:], wide.Earmarks[0].Awaited[1:]
	}
	if last := Cycle(s); len(last.Grants) != 1 || last.Grants[0].Request != wide || len(last.Earmarks) > 0 {
		t.Errorf("once they have gone, the outcome is %+v", last)
	}
}

func TestNoJobIsEvictedForALimitThatIsStillTaken(t *testing.T) {
	s := Snapshot{
		Rules:    Rules{Preempts: true, Limit: limits(map[string]float64{"db": 1})},
		Requests: []*Request{plain("bob", 1).with("ConcurrencyLimits", `"db"`)},
	}
	s.occupy(offer("s", 2, 1, "true").with("Rank", `TARGET.Owner == "bob"`), "ann:db ann").Claims[0].Evicted = true // and retiring
	if got := recalled(Cycle(s)); got != "" {
		t.Errorf("recalled %q", got)
	}
}

func TestHinder(t *testing.T) {
	s := Snapshot{
		Rules:     Rules{Groups: groups(Group{Name: "geo", Quota: 1}), Limit: limits(map[string]float64{"db": 1})},
		Standings: map[string]Standing{"bob": {Priority: 100}, "cy": {HasCeiling: true}}, Room: map[string]int64{"full": 0},
		Requests: []*Request{plain("ann", 5)},
	}
	s.occupy(offer("s", 3, 1, "true"), "ann:db ann geo.di")
	crowded := plain("ed", 1)
	crowded.Schedd = "full"
	for r, want := range map[*Request]Obstacle{
		plain("ed", 1): {}, plain("bob", 1): {}, crowded: {Bound: ScheddRoom, Name: "full"},
		plain("cy", 1): {Ceiling, "cy", 0, 1, 0}, plain("geo.ed", 1): {GroupQuota, "geo", 1, 1, 1},
		plain("ed", 1).with("ConcurrencyLimits", `"DB:0.5"`): {ConcurrencyLimit, "db", 1, 0.5, 1},
	} {
		if got := Hinder(s, r, 1); got.Obstacle != want || (got.Rival != nil) != (r.Submitter == "bob") {
			t.Errorf("%s is hindered by %+v and %+v, want %+v", r.Submitter, got.Obstacle, got.Rival, want)
		}
	}
}

func TestHinderCountsAllTheNodesOfAParallelJob(t *testing.T) {
	s := Snapshot{Standings: map[string]Standing{"ann": {Ceiling: 3, HasCeiling: true}}}
	s.occupy(offer("s", 8, 1, "true"), "ann")
	if got, want := Hinder(s, plain("ann", 1), 3).Obstacle, (Obstacle{Ceiling, "ann", 1, 3, 3}); got != want {
		t.Errorf("it is hindered by %+v, want %+v", got, want)
	}
}

// BenchmarkRecall weighs 100,000 claims of 100 submitters, on 50 kinds of machine, against 1,000 kinds of waiting job.
func BenchmarkRecall(b *testing.B) {
	for name, requirements := range map[string]string{"recalling": "false", "preempting": "RemoteUserPrio > 1.2 * SubmitterUserPrio"} {
		b.Run(name, func(b *testing.B) {
			s := Snapshot{Rules: Rules{Preempts: true, PreemptionRequirements: classad.MustParse(requirements)}, Standings: map[string]Standing{}}
			for i := range 2000 {
				var tenants []string
				for core := range 50 {
					tenants = append(tenants, fmt.Sprint("u", (i/50+7*core)%100))
				}
				s.occupy(offer(fmt.Sprint("m", i, "_"), 50, int64(i%50), "true"), strings.Join(tenants, " "))
			}
			for i := range 1000 {
				r := request(fmt.Sprint("u", i%100), 1000, 1, 1, fmt.Sprintf("Speed != %d", i%43), "0")
				r.MayGather, s.Requests, s.Standings[r.User] = true, append(s.Requests, r), Standing{Priority: 1 + float64(i%100)/200}
			}
			for b.Loop() {
				if len(Cycle(s).Recalls) == 0 {
					b.Fatal("nothing was recalled")
				}
			}
		})
	}
}
