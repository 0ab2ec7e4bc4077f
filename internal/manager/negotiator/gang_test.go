package negotiator

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/match"
)

// wide is a request for one parallel job, whose parts are given as requests for their nodes.
func wide(parts ...*Request) *Request {
	r := *parts[0]
	r.Wanted, r.Gang, r.Mentions = 1, &match.Gang{}, match.NamesOf(match.GroupAttribute)
	for _, part := range parts {
		r.Gang.Parts = append(r.Gang.Parts, match.Part{Ad: part.Ad, Nodes: part.Wanted})
		r.Mentions.Add(part.Mentions)
	}
	return &r
}

func (r *Request) but(change func(*Request)) *Request {
	change(r)
	return r
}

// A yard is machines, and the claims on each.
type yard struct {
	roots  []*Offer
	claims map[string][]Claim
	made   int
}

func (y *yard) claim(machine string, has match.Resources, charge Charge) {
	y.made++
	y.claims[machine] = append(y.claims[machine], Claim{Slot: fmt.Sprint(machine, "_", y.made), Has: has, Charge: charge})
}

func (y *yard) fill(s *Snapshot) {
	s.Roots, s.Offers, s.Holdings, s.Held, s.Size = y.roots, nil, nil, map[Charge]int64{}, 0
	for _, root := range y.roots {
		free := *root
		for _, claim := range y.claims[root.Machine] {
			free.Free = free.Free.Minus(claim.Has)
			s.Held[claim.Charge]++
		}
		if s.Size += float64(root.Free.Cpus); !free.Free.Exhausted() {
			s.Offers = append(s.Offers, &free)
		}
		if claims := y.claims[root.Machine]; len(claims) > 0 {
			s.Holdings = append(s.Holdings, &Holding{root, slices.Clone(claims)})
		}
	}
}

func TestParallelJobs(t *testing.T) {
	on := func(user, machine string, nodes int64) *Request {
		return request(user, nodes, 1, 1, fmt.Sprintf("Machine == %q", machine), "0")
	}
	grouped := func(r *Request) { r.Gang.Grouped = true }
	for name, c := range map[string]struct {
		Snapshot
		busy string // a machine's name for each core of it that cat has
		want string
	}{
		"on few machines":    {Snapshot{Requests: []*Request{wide(plain("ann", 5))}}, "", "ann{a:4 b:1}"},
		"the choosier first": {Snapshot{Requests: []*Request{wide(plain("ann", 4), on("ann", "a", 3))}}, "", "ann{a:3 b:2 c:2}"},
		"within a group":     {Snapshot{Requests: []*Request{wide(plain("ann", 4)).but(grouped)}}, "a", "ann{b:2 c:2}"},
		"too wide for any group, and so in nobody's way": {
			Snapshot{Requests: []*Request{wide(plain("ann", 5)).but(grouped), plain("bob", 8)}}, "", "bob:2 bob:2 bob:4"},
		"it keeps what is free, from its own user too": {
			Snapshot{Requests: []*Request{plain("ann", 9), wide(plain("ann", 7))}}, "aa", "ann reserves, 2 recalled"},
		"and no more than it can use": {
			Snapshot{Requests: []*Request{wide(on("ann", "a", 4)), plain("bob", 9)}}, "a", "bob:2 bob:2 ann reserves, 1 recalled"},
		"part of a machine for a large node": {
			Snapshot{Requests: []*Request{wide(request("ann", 1, 4, 1, "true", "0")), on("bob", "a", 9)}}, "a", "ann reserves, 1 recalled"},
		"one at a time": {
			Snapshot{Requests: []*Request{wide(plain("ann", 7)), wide(plain("bob", 7)).but(func(r *Request) { r.Reserved = true })}}, "aa", "bob reserves, 2 recalled"},
		"unless they do not compete": {
			Snapshot{Requests: []*Request{wide(on("ann", "a", 4)), wide(on("bob", "b", 2))}}, "ab", "ann reserves bob reserves, 2 recalled"},
		"its user's more urgent job": {
			Snapshot{Requests: []*Request{wide(plain("ann", 8)), on("ann", "c", 1).but(func(r *Request) { r.Priority = 1 })}}, "", "ann:1"},
		"a user who has had far less": {
			Snapshot{Requests: []*Request{wide(plain("ann", 8)), plain("cat", 9)}, Standings: map[string]Standing{"ann": {Priority: 3}}}, "aaaabbcc", ""},
		"a user who has had as much": {Snapshot{Requests: []*Request{wide(plain("ann", 8)), plain("cat", 9)}}, "aaaabbcc", "ann reserves, 8 recalled"},
		"past its ceiling for ever": {
			Snapshot{Requests: []*Request{wide(plain("ann", 3)), on("ann", "b", 1)}, Standings: map[string]Standing{"ann": {Ceiling: 2, HasCeiling: true}}}, "", "ann:1"},
		"past its ceiling for now": {
			Snapshot{Requests: []*Request{wide(plain("cat", 3)), plain("cat", 1), on("bob", "b", 2)}, Standings: map[string]Standing{"cat": {Ceiling: 3, HasCeiling: true}}},
			"a", "bob:2 cat reserves, 1 recalled"},
		"one job to its schedd": {Snapshot{Requests: []*Request{wide(plain("ann", 2)).but(func(r *Request) { r.Wanted, r.Schedd = 2, "ap" })}, Room: map[string]int64{"ap": 1}},
			"", "ann{b:2} ann reserves"},
	} {
		y := &yard{claims: map[string][]Claim{}, roots: []*Offer{
			offer("a", 4, 1, "true").with(match.GroupAttribute, `"east"`),
			offer("b", 2, 1, "true").with(match.GroupAttribute, `"west"`), offer("c", 2, 1, "true").with(match.GroupAttribute, `"west"`),
		}}
		for _, machine := range c.busy {
			y.claim(string(machine), match.Resources{Cpus: 1, Memory: 1, Disk: 1}, Charge{Submitter: "cat", Weight: 1})
		}
		y.fill(&c.Snapshot)
		if got := recount(Cycle(c.Snapshot)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func recount(o Outcome) string {
	var told []string
	for _, placement := range o.Placements {
		var seats []string
		for _, g := range placement {
			seats = append(seats, fmt.Sprint(g.Offer.Machine, ":", g.Count))
		}
		told = append(told, placement[0].Request.User+"{"+strings.Join(seats, " ")+"}")
	}
	for _, g := range o.Grants {
		told = append(told, fmt.Sprint(g.Request.User, ":", g.Count))
	}
	for _, r := range o.Reservations {
		told = append(told, r.Request.User+" reserves")
	}
	recalled := map[string]bool{}
	for _, r := range o.Recalls {
		recalled[r.Slot] = true
	}
	if len(recalled) > 0 {
		return fmt.Sprintf("%s, %d recalled", strings.Join(told, " "), len(recalled))
	}
	return strings.Join(told, " ")
}

// Streams of small jobs never end, and keep each claim that is not recalled. Still every parallel job that fits the pool starts, whole.
func TestNoParallelJobStarvesOrDeadlocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := func(label string, most int64) int64 { return rapid.Int64Range(1, most).Draw(t, label) }
		user := func() string { return rapid.SampledFrom([]string{"ann", "bob", "cat"}).Draw(t, "user") }
		y, s := &yard{claims: map[string][]Claim{}}, Snapshot{Standings: map[string]Standing{}}
		var rooms []match.Room
		for i := range number("machines", 4) {
			root := offer(fmt.Sprint("m", i), number("cores", 4), number("speed", 2), "true")
			y.roots, rooms = append(y.roots, root), append(rooms, match.Room{Ad: root.Ad, Has: root.Free})
		}
		for range number("streams", 3) {
			s.Requests = append(s.Requests, plain(user(), 1000))
		}
		waiting, served := map[*Request]bool{}, uint64(0)
		serve := func(g Grant) {
			served++
			s.Standings[g.Request.Submitter] = Standing{Served: served}
			for range g.Count {
				y.claim(g.Offer.Machine, match.Resources{Cpus: g.Takes.Cpus / g.Count, Memory: 1, Disk: 1}, g.Charge)
				y.claims[g.Offer.Machine][len(y.claims[g.Offer.Machine])-1].Recalled = g.Request.Gang != nil // so that it ends
			}
		}
		for step := 0; step < 2 || len(waiting) > 0; step++ {
			for i := int64(0); step == 1 && i < 4; i++ {
				by, parts := user(), []*Request(nil)
				for range number("parts", 2) {
					parts = append(parts, request(by, number("nodes", 4), number("cpus", 2), 1, rapid.SampledFrom([]string{"true", "Fast"}).Draw(t, "needs"), "0"))
				}
				r := wide(parts...)
				r.First, s.Requests = i, append(s.Requests, r)
				if _, standing := r.Gang.Place(rooms, s.Now); standing == 0 {
					waiting[r] = true
				}
			}
			if step > 400 {
				t.Fatalf("%d parallel jobs still wait", len(waiting))
			}
			y.fill(&s)
			o := Cycle(s)
			for _, g := range o.Grants {
				serve(g)
			}
			for _, r := range s.Requests {
				r.Reserved = slices.ContainsFunc(o.Reservations, func(kept Reservation) bool { return kept.Request == r })
			}
			for _, placement := range o.Placements {
				r, nodes := placement[0].Request, int64(0)
				for _, g := range placement {
					serve(g.Grant)
					nodes += g.Count
				}
				if nodes != r.Gang.Nodes() {
					t.Fatalf("a job of %d nodes got %d", r.Gang.Nodes(), nodes)
				}
				delete(waiting, r)
				s.Requests = slices.DeleteFunc(s.Requests, func(other *Request) bool { return other == r })
			}
			y.moveOn(t, step, o.Recalls)
		}
	})
}

// moveOn ends the oldest recalled claim of one machine.
func (y *yard) moveOn(t rapid.TB, step int, recalls []Recall) {
	for i, root := range y.roots {
		claims, cores := y.claims[root.Machine], int64(0)
		for at, claim := range claims {
			claims[at].Recalled = claim.Recalled || slices.ContainsFunc(recalls, func(r Recall) bool { return r.Slot == claim.Slot })
			cores += claim.Has.Cpus
		}
		if cores > root.Free.Cpus {
			t.Fatalf("%s has given out %d of its %d cores", root.Machine, cores, root.Free.Cpus)
		}
		if at := slices.IndexFunc(claims, func(c Claim) bool { return c.Recalled }); at >= 0 && i == step%len(y.roots) {
			y.claims[root.Machine] = slices.Delete(claims, at, at+1)
		}
	}
}

func TestAMachinesRankEvictsForAParallelJobOnlyIfAllOfItThenFits(t *testing.T) {
	for nodes, want := range map[int64]int{1: 0, 3: 2, 4: 3, 5: 0} {
		y := &yard{claims: map[string][]Claim{}, roots: []*Offer{offer("dedicated", 4, 1, "true").with("Rank", `TARGET.Owner == "ann"`), offer("other", 2, 1, "true")}}
		for _, machine := range []string{"dedicated", "dedicated", "dedicated", "other", "other"} {
			y.claim(machine, match.Resources{Cpus: 1, Memory: 1, Disk: 1}, Charge{Submitter: "cat", Weight: 1})
			y.claims[machine][len(y.claims[machine])-1].Busy = true
		}
		s := Snapshot{Requests: []*Request{wide(plain("ann", nodes))}, Rules: Rules{Preempts: true}}
		y.fill(&s)
		if got := slices.DeleteFunc(Cycle(s).Recalls, func(r Recall) bool { return r.Eviction != ByRank }); len(got) != want {
			t.Errorf("for %d nodes it evicts %v, want %d claims", nodes, got, want)
		}
	}
}
