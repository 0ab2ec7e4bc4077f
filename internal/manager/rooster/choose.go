package rooster

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
)

// Choose returns the sleepers to wake, at most so many, and notes in each which of its slots were matched.
//
// The snapshot has the waiting jobs, and the free slots of the machines that are awake. Those are handed out first, then
// the slots of machines that are being woken, and then one sleeper's after another's. The negotiator does that, so every
// quota and limit counts. A sleeper that is matched but is not to be woken leaves its jobs for the next.
func Choose(snapshot negotiator.Snapshot, settings *Settings, sleepers []*Sleeper, most int) (chosen []*Sleeper) {
	t := trial{Snapshot: snapshot}
	t.Held, t.Room = map[negotiator.Charge]int64{}, maps.Clone(snapshot.Room)
	maps.Copy(t.Held, snapshot.Held)
	var resting []*Sleeper
	var coming []*negotiator.Offer
	for _, s := range sleepers {
		if !s.Called.IsZero() {
			coming = append(coming, s.Offers...)
		} else if !t.Now.Before(s.rests) {
			resting = append(resting, s)
		}
	}
	order(t.Now, settings, resting)
	t.Offers, t.Roots = slices.Concat(t.Offers, coming), slices.Concat(t.Roots, coming)
	t.Requests = copies(t.Requests, func(*negotiator.Request) bool { return true })
	for s, slots := range t.forGangs(settings, resting) {
		s.Matched = s.matchedNow(t.Now, slots)
	}
	t.book(t.run(t.Offers))
	t.narrow(resting)
	for _, s := range resting {
		if len(chosen) >= most {
			break
		}
		grants := t.run(s.Offers)
		var slots []int
		for _, g := range grants {
			slots = append(slots, g.Offer.Slot)
		}
		if s.Matched = s.matchedNow(t.Now, slots); s.willing(t.Now, settings) {
			chosen = append(chosen, s)
			t.book(grants)
		}
	}
	return chosen
}

// order puts first those that have failed least, then those that the site ranks higher, and then the larger, of which fewer are needed.
func order(now time.Time, settings *Settings, sleepers []*Sleeper) {
	rank := map[*Sleeper]float64{}
	for i := 0; i < len(sleepers) && settings.Rank != nil; i++ {
		rank[sleepers[i]], _ = classad.Env{My: sleepers[i].SlotAd(0), Now: now}.Eval(settings.Rank).AsReal()
	}
	slices.SortFunc(sleepers, func(a, b *Sleeper) int {
		return cmp.Or(cmp.Compare(a.failures, b.failures), cmp.Compare(rank[b], rank[a]), cmp.Compare(b.cpus, a.cpus), cmp.Compare(a.Name, b.Name))
	})
}

// matchedNow returns the times of the sleeper's matches, with those of some SlotIDs renewed.
func (s *Sleeper) matchedNow(now time.Time, slots []int) []int64 {
	if len(slots) == 0 {
		return s.Matched
	}
	times := make([]int64, len(s.Offers))
	copy(times, s.Matched)
	for _, slot := range slots {
		times[slot-1] = now.Unix()
	}
	return times
}

// A trial is a snapshot in which grants are booked, and never sent.
type trial struct{ negotiator.Snapshot }

func copies(requests []*negotiator.Request, keep func(*negotiator.Request) bool) (kept []*negotiator.Request) {
	for _, request := range requests {
		if own := *request; keep(request) {
			own.Bookmark = 0 // it is a place in the manager's catalog, and would hide every offer that is not from there
			kept = append(kept, &own)
		}
	}
	return kept
}

// run returns what the jobs that are left, apart from parallel ones, would get of some offers.
func (t *trial) run(offers []*negotiator.Offer) []negotiator.Grant {
	if t.Requests = slices.DeleteFunc(t.Requests, func(r *negotiator.Request) bool { return r.Wanted <= 0 || r.Gang != nil }); len(t.Requests) == 0 {
		return nil
	}
	snapshot := t.Snapshot
	snapshot.Offers, snapshot.Roots = slices.Clone(offers), nil
	return negotiator.Cycle(snapshot).Grants
}

func (t *trial) book(grants []negotiator.Grant) {
	for _, g := range grants {
		g.Request.Wanted -= g.Count
		t.Held[g.Charge] += g.Count
		if _, bounded := t.Room[g.Request.Schedd]; bounded {
			t.Room[g.Request.Schedd] -= g.Count
		}
	}
}

// narrow drops the requests that all the sleepers together would not serve, so that they are not tried on each in turn.
func (t *trial) narrow(sleepers []*Sleeper) {
	for _, request := range t.Requests {
		request.Earmarks, request.MayGather = slices.DeleteFunc(slices.Clone(request.Earmarks), func(e negotiator.Earmark) bool { return !e.Headroom }), false
	}
	served := map[*negotiator.Request]bool{}
	for _, g := range t.run(offersOf(sleepers)) {
		served[g.Request] = true
	}
	t.Requests = slices.DeleteFunc(t.Requests, func(r *negotiator.Request) bool { return !served[r] })
}

func offersOf(sleepers []*Sleeper) (offers []*negotiator.Offer) {
	for _, s := range sleepers {
		offers = append(offers, s.Offers...)
	}
	return offers
}

// forGangs returns the SlotIDs that parallel jobs need of sleepers. Such a job may need several at once, so it is tried on the
// shortest run of the willing ones that lets as many start as all of them would.
func (t *trial) forGangs(settings *Settings, sleepers []*Sleeper) map[*Sleeper][]int {
	gangs := copies(t.Requests, func(r *negotiator.Request) bool { return r.Gang != nil })
	if len(gangs) == 0 {
		return nil
	}
	owners := map[*negotiator.Offer]*Sleeper{}
	sleepers = slices.DeleteFunc(slices.Clone(sleepers), func(s *Sleeper) bool {
		supposed := *s
		for _, offer := range s.Offers {
			owners[offer], supposed.Matched = s, supposed.matchedNow(t.Now, []int{offer.Slot})
		}
		return !supposed.willing(t.Now, settings)
	})
	place := func(count int) []negotiator.Placement {
		snapshot, more := t.Snapshot, offersOf(sleepers[:count])
		snapshot.Requests, snapshot.Offers, snapshot.Roots = gangs, slices.Concat(t.Offers, more), slices.Concat(t.Roots, more)
		return negotiator.Cycle(snapshot).Placements
	}
	best, needed := len(place(len(sleepers))), map[*Sleeper][]int{}
	for _, placement := range place(sort.Search(len(sleepers), func(count int) bool { return len(place(count)) >= best })) {
		for _, part := range placement {
			if s := owners[part.Offer]; s != nil {
				needed[s] = append(needed[s], part.Offer.Slot)
			}
		}
	}
	return needed
}
