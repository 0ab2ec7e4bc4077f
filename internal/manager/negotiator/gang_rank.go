package negotiator

import (
	"slices"

	"github.com/kuntur-htc/kuntur/internal/match"
)

// displace evicts for a parallel job that has reserved, where machines rank it above what they run, as the classic set-up of a
// dedicated machine does. It evicts only if that makes room for every node. The reservation then keeps what comes free.
func (f *floor) displace(w *want, free, whole []match.Room, group []int) {
	if !f.Preempts || len(f.Holdings) == 0 {
		f.Earmarks[w.Request] = w.Earmarks // they stand until claims are next looked at
		return
	}
	claimsAt := map[rootKey][]Claim{}
	for _, holding := range f.Holdings {
		claimsAt[rootKey{holding.Machine, holding.Slot}] = holding.Claims
	}
	rooms, victims := slices.Clone(free), map[int][]Claim{}
	for _, room := range group {
		if whole[room].Has.Exhausted() || !varies(whole[room].Ad.Get("Rank")) {
			continue
		}
		rank := match.Rank(whole[room].Ad, w.Ad, f.Now)
		for _, claim := range claimsAt[rootKey{f.Roots[room].Machine, f.Roots[room].Slot}] {
			if rank > claim.Rank && (claim.Busy || claim.Evicted) {
				rooms[room].Has, victims[room] = rooms[room].Has.Plus(claim.Has), append(victims[room], claim)
				if !claim.Evicted {
					rooms[room].Nearness--
				}
			}
		}
	}
	if len(victims) == 0 {
		return
	}
	seats, standing := w.Gang.PlaceAmong(rooms, group, f.Now)
	if standing > 0 {
		return
	}
	needs := map[int]match.Resources{}
	for _, seat := range seats {
		needs[seat.Room] = needs[seat.Room].Plus(seat.Takes)
	}
	for _, room := range group {
		if need, seated := needs[room]; seated {
			f.evictFrom(w, f.Roots[room], victims[room], need, free[room].Has)
		}
	}
}

// evictFrom takes claims, first those that are already going, until a root slot has what is needed of it.
func (f *floor) evictFrom(w *want, root *Offer, victims []Claim, need, has match.Resources) {
	slices.SortStableFunc(victims, func(a, b Claim) int { return trueFirst(a.Evicted, b.Evicted) })
	earmark := Earmark{Machine: root.Machine, Slot: root.Slot, Evicts: true}
	for _, claim := range victims {
		enough := has.Cpus >= need.Cpus && has.Memory >= need.Memory && has.Disk >= need.Disk
		if enough && (need.Custom == "" || claim.Has.Custom == "") {
			continue
		}
		if has, earmark.Awaited = has.Plus(claim.Has), append(earmark.Awaited, claim.Slot); !claim.Evicted {
			f.Recalls = append(f.Recalls, Recall{root.Machine, claim.Slot, ByRank, w.Request})
		}
	}
	if earmark.Awaited != nil {
		f.Earmarks[w.Request] = append(f.Earmarks[w.Request], earmark)
	}
}
