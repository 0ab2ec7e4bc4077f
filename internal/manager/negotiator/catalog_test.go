package negotiator

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A shop is a catalog, and the same offers in a plain list.
type shop struct {
	Catalog
	offers map[string]*Offer
}

func (s *shop) put(o *Offer) {
	if s.offers[o.Machine] = o; o.Free.Exhausted() {
		s.Put(o.Machine, o.Slot, nil)
	} else {
		s.Put(o.Machine, o.Slot, o)
	}
}

// byModel counts grants by request and by model of machine, whose memory ends in the same digits whatever is carved from it.
func byModel(grants []Grant) map[string]int64 {
	counts := map[string]int64{}
	for _, g := range grants {
		counts[fmt.Sprintf("request %d on model %d", g.Request.First, g.Offer.Free.Memory%1000)] += g.Count
	}
	return counts
}

func TestACatalogGrantsWhatAllItsOffersWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		oneOf := func(texts ...string) string { return texts[random.IntN(len(texts))] }
		s := shop{offers: map[string]*Offer{}}
		renew := func(number int) {
			model := int64(number % 12)
			o := offer(fmt.Sprint("m", number), 1+random.Int64N(3), model%3, []string{"true", `TARGET.Owner != "bob"`}[model%2])
			o.Free.Memory = 1000*(1+random.Int64N(4)) + 1 + model
			s.put(o)
		}
		const machines = 2 * fewOffers
		for number := range machines {
			renew(number)
		}
		var requests []*Request
		for step := range int64(12) {
			if random.IntN(4) > 0 {
				r := request(oneOf("ann", "bob", "cy"), 1+random.Int64N(3), 1+random.Int64N(3), 1000*(1+random.Int64N(5)),
					oneOf("true", "Fast", "Speed == 7", "Memory >= 3000 && Speed < 2", "Memory > 3000 || Fast", `Machine != "m3"`), oneOf("0", "0", "Speed", "Memory"))
				r.First, requests = step, append(requests, r)
			}
			for range random.IntN(4) {
				renew(random.IntN(machines))
			}
			snapshot := Snapshot{Requests: requests, Standings: map[string]Standing{"cy": {Ceiling: float64(random.IntN(3)), HasCeiling: true}}}
			whole := snapshot
			whole.Offers, whole.Requests = slices.Collect(maps.Values(s.offers)), nil
			for _, r := range requests {
				unread := *r
				unread.Bookmark, whole.Requests = 0, append(whole.Requests, &unread)
			}
			grants := s.Cycle(snapshot).Grants
			if got, want := byModel(grants), byModel(Cycle(whole).Grants); !maps.Equal(got, want) {
				t.Fatalf("step %d grants %v, want %v", step, got, want)
			}
			for _, g := range grants {
				rest := *s.offers[g.Offer.Machine]
				rest.Free, g.Request.Wanted = rest.Free.Minus(g.Takes), g.Request.Wanted-g.Count
				s.put(&rest)
			}
			requests = slices.DeleteFunc(requests, func(r *Request) bool { return r.Wanted == 0 })
		}
	})
}

func TestAShortlistDoesNotGrowWithThePool(t *testing.T) {
	for _, machines := range []int{100, 1000} {
		s := shop{offers: map[string]*Offer{}}
		for i := range machines {
			o := offer(fmt.Sprint("m", i), 4, int64(i%3), "true")
			o.Free.Disk += int64(i)
			s.put(o)
		}
		misfit := request("bob", 5000, 8, 1, "true", "0")
		s.Cycle(Snapshot{Requests: []*Request{misfit}})
		s.put(offer("m7", 2, 1, "true"))
		if listed, _ := s.shortlist(&Snapshot{Requests: []*Request{misfit}}); len(listed) != 1 {
			t.Errorf("a job that has waited is shown %d of %d machines, after one has changed", len(listed), machines)
		}
		if listed, _ := s.shortlist(&Snapshot{Requests: []*Request{request("ann", 1, 1, 1, "true", "Speed")}}); len(listed) != 3 {
			t.Errorf("a new job is shown %d of %d machines of 3 speeds", len(listed), machines)
		}
	}
}
