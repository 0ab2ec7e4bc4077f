package negotiator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/match"
)

func (r *Request) taking(limits string) *Request {
	return r.with("ConcurrencyLimits", fmt.Sprintf("%q", limits))
}

// Users have endless streams of small, large or parallel jobs, under one bound of 4 in a pool of 12 cores.
// The bound is never passed, and all of them go on getting turns.
func TestNobodyStarvesUnderABound(t *testing.T) {
	for seed := uint64(200); seed < 230; seed++ {
		random := rand.New(rand.NewPCG(seed, 0))
		number := func(most int64) int64 { return 1 + random.Int64N(most) }
		y, s := &yard{claims: map[string][]Claim{}}, Snapshot{Standings: map[string]Standing{}}
		for i := range 3 {
			y.roots = append(y.roots, offer(fmt.Sprint("m", i), 4, 1, "true"))
		}
		byQuota := number(2) == 1
		if s.Limit = limits(map[string]float64{"db": 4}); byQuota {
			s.Groups = groups(Group{Name: "geo", Quota: 4})
			s.Oversubscribed = true
		}
		for i := range 1 + number(2) {
			user, size, nodes := fmt.Sprint("geo.", i), int64(1), int64(1)
			if number(2) == 1 {
				nodes = 1 + number(3)
			} else {
				size = number(4)
			}
			r := request(user, nodes, size, 1, []string{"true", `Machine == "m1"`, `Machine == "m2"`}[number(3)-1], "Cpus")
			if !byQuota {
				r.with("RequestCpus", "1").taking(fmt.Sprint("db:", size))
			}
			if nodes > 1 {
				r = wide(r)
			}
			r.Wanted, r.MayGather, s.Requests = 1000, true, append(s.Requests, r)
		}
		lastServed, served := map[string]int{}, uint64(0)
		for step := range 300 {
			y.fill(&s)
			o := Cycle(s)
			for _, placement := range o.Placements {
				for _, g := range placement {
					o.Grants = append(o.Grants, g.Grant)
				}
			}
			for _, g := range o.Grants {
				served++
				standing := s.Standings[g.Request.User]
				standing.Served, lastServed[g.Request.User] = served, step
				s.Standings[g.Request.User] = standing
				for range g.Count {
					y.claim(g.Offer.Machine, match.Resources{Cpus: g.Takes.Cpus / g.Count, Memory: 1, Disk: 1}, g.Charge)
					y.claims[g.Offer.Machine][len(y.claims[g.Offer.Machine])-1].Recalled = g.Request.Gang != nil
				}
			}
			weights, taken := map[string]float64{}, 0.0
			for _, claims := range y.claims {
				for _, claim := range claims {
					weights[claim.Charge.Submitter], lastServed[claim.Charge.Submitter] = weights[claim.Charge.Submitter]+claim.Charge.Weight, step
					for _, units := range claim.Charge.Limits.All() {
						taken += units
					}
					if byQuota {
						taken += claim.Charge.Weight
					}
				}
			}
			if taken > 4 {
				t.Fatalf("seed %d: %v of 4 are taken", seed, taken)
			}
			y.moveOn(t, step, o.Recalls)
			for _, r := range s.Requests {
				if step-lastServed[r.User] > 150 {
					t.Fatalf("seed %d: %s has had nothing since step %d", seed, r.User, lastServed[r.User])
				}
				standing := s.Standings[r.User]
				standing.Average = max(0.98*standing.Average+0.02*weights[r.User], 0.5)
				standing.Priority = standing.Average
				s.Standings[r.User] = standing
				r.Reserved = slices.ContainsFunc(o.Reservations, func(kept Reservation) bool { return kept.Request == r })
				r.Earmarks = o.Earmarks[r]
				for i, e := range r.Earmarks {
					r.Earmarks[i].Awaited = slices.DeleteFunc(e.Awaited, func(slot string) bool {
						return !slices.ContainsFunc(y.claims[e.Machine], func(c Claim) bool { return c.Slot == slot })
					})
				}
			}
		}
	}
}

func TestALimitIsKeptForAJobThatNeedsWhatSeveralMachinesHold(t *testing.T) {
	large, small := plain("bob", 1).taking("db:3"), plain("ann", 9).taking("db")
	large.MayGather = true
	for gone, want := range []string{"4 recalled", "3 recalled", "2 recalled", "bob"} {
		s := Snapshot{
			Rules: Rules{Limit: limits(map[string]float64{"db": 4})}, Requests: []*Request{small, large},
			Standings: map[string]Standing{"ann": {Priority: 4, Average: 4}},
		}
		for i := range 4 {
			s.occupy(offer(fmt.Sprint("m", i), 1, 1, "true"), map[bool]string{true: "ann:db"}[i >= gone])
		}
		s.Holdings = s.Holdings[gone:]
		o := Cycle(s)
		got := fmt.Sprint(len(o.Recalls), " recalled")
		if large.Earmarks = o.Earmarks[large]; len(o.Grants) > 0 {
			got = o.Grants[0].Request.User
		}
		if got != want {
			t.Fatalf("with %d claims gone: %s, want %s", gone, got, want)
		}
	}
}

func TestAParallelJobReservesOnlyWhatItCanComeToHave(t *testing.T) {
	cores := func(nodes, cpus int64) *Request { return request("geo.ann", nodes, cpus, 1, "true", "0") }
	db, geo := Rules{Limit: limits(map[string]float64{"db": 2})}, Rules{Groups: groups(Group{Name: "geo", Quota: 8})}
	for name, c := range map[string]struct {
		Snapshot
		tenants  string
		reserves bool
	}{
		"one part needs the limit":       {Snapshot{Rules: db, Requests: []*Request{wide(cores(1, 1).taking("db"), cores(3, 1))}}, "cat:db cat:db", true},
		"its parts pass a quota":         {Snapshot{Rules: geo, Requests: []*Request{wide(cores(2, 4), cores(1, 1))}}, "", false},
		"the second bound is hopeless":   {Snapshot{Rules: Rules{Groups: geo.Groups, Limit: db.Limit}, Requests: []*Request{wide(cores(4, 2).taking("db"))}}, "geo.cat geo.cat geo.cat geo.cat geo.cat", false},
		"its schedd may run none at all": {Snapshot{Room: map[string]int64{"ap": 0}, Requests: []*Request{wide(cores(2, 1)).but(func(r *Request) { r.Schedd = "ap" })}}, "", false},
	} {
		machine := offer("s", 16, 1, "true")
		c.Roots = []*Offer{machine}
		c.occupy(machine, c.tenants)
		if o := Cycle(c.Snapshot); len(o.Placements) > 0 || (len(o.Reservations) > 0) != c.reserves {
			t.Errorf("%s: %s", name, recount(o))
		}
	}
}
