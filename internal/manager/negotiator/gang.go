package negotiator

import (
	"cmp"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A parallel job gets all its slots in one cycle, or none. Slots come free one by one, so a job that does not fit now, and
// would in an idle pool, reserves: it keeps the free slots that it needs from others, and has the claims that suit it
// come back. No later job reserves a slot that suits an earlier one, so no two can each hold what the other lacks.

// A Placement is the grants for all the nodes of one parallel job.
type Placement []PartGrant

// A PartGrant is for nodes of one part.
type PartGrant struct {
	Grant
	Part int
}

// A Reservation is the root slots whose free resources are kept, in whole or in part, for a request's next job.
type Reservation struct {
	Request *Request
	Roots   []*Offer
	Booked  Placement // what its nodes count against meanwhile
}

// A floor is the root slots as the parallel jobs of a cycle see them. Its lists are in the order of [Snapshot.Roots].
type floor struct {
	*cycle
	offers      []*Offer // nil where nothing is free
	free, whole []match.Room
	contested   []bool // it suits a job that has reserved

	idle            *books // see [floor.idleBooks]
	offered, rooted sample // of the free slots, and of all
}

// serveGangs takes the parallel jobs out of the line and serves them. It leaves in the snapshot's offers what they have not taken or kept.
func (c *cycle) serveGangs() {
	gangs := slices.DeleteFunc(slices.Clone(c.wants), func(w *want) bool { return w.Gang == nil })
	if len(gangs) == 0 {
		return
	}
	c.wants = slices.DeleteFunc(c.wants, func(w *want) bool { return w.Gang != nil })
	f, reserving := c.layFloor(), map[*submitter]bool{}
	for _, w := range gangs {
		w.reserved, reserving[w.by] = w.Reserved, reserving[w.by] || w.Reserved
	}
	for len(gangs) > 0 {
		w := slices.MinFunc(gangs, func(a, b *want) int {
			x, y := Charge{Submitter: a.Submitter}, Charge{Submitter: b.Submitter}
			return cmp.Or(trueFirst(reserving[a.by], reserving[b.by]), trueFirst(c.precedes(x, y, false), c.precedes(y, x, false)), cmp.Compare(a.by.Served, b.by.Served))
		})
		if f.serve(w) {
			w.left--
			reserving[w.by], w.reserved = false, false
		} else {
			w.left = 0
		}
		gangs = slices.DeleteFunc(gangs, func(w *want) bool { return w.left <= 0 })
	}
	c.Offers = nil
	for i, offer := range f.offers {
		if offer != nil && !f.free[i].Has.Exhausted() {
			rest := *offer
			rest.Free, c.Offers = f.free[i].Has, append(c.Offers, &rest)
		}
	}
}

func (c *cycle) layFloor() *floor {
	n := len(c.Roots)
	f := &floor{cycle: c, offers: make([]*Offer, n), free: make([]match.Room, n), whole: make([]match.Room, n), contested: make([]bool, n)}
	f.offered.of, f.rooted.of = c.Offers, c.Roots
	offers := make(map[rootKey]*Offer, len(c.Offers))
	for _, offer := range c.Offers {
		offers[rootKey{offer.Machine, offer.Slot}] = offer
	}
	for i, root := range c.Roots {
		f.offers[i] = offers[rootKey{root.Machine, root.Slot}]
		now := cmp.Or(f.offers[i], root) // an offer's ad also says whether the machine's owner wants it back
		f.whole[i] = match.Room{Ad: now.Ad, Has: root.Free, Class: max(int(c.sorter().of(now))+1, 0)}
		if f.free[i] = f.whole[i]; f.offers[i] == nil {
			f.free[i].Has = match.Resources{}
		} else {
			f.free[i].Has = now.Free
		}
	}
	return f
}

// serve places one job of a request, and reports whether it could. If not, it reserves for it if it may.
func (f *floor) serve(w *want) bool {
	rivals := f.rivalsOf(w)
	free, whole := f.openTo(w, rivals)
	seats, standing := w.Gang.Place(free, f.Now)
	if standing == 0 {
		grants, obstacle := f.book(w, free, seats)
		if obstacle.Bound == Unbounded && !f.deprives(rivals, grants, &f.offered) && !f.deprives(rivals, grants, grants.roots()) {
			f.take(seats)
			f.noteServed(w.by)
			f.Placements = append(f.Placements, grants)
			return true
		}
		f.unbook(grants)
	}
	for i := range whole {
		if f.contested[i] {
			free[i].Has, whole[i].Has = match.Resources{}, match.Resources{}
		}
	}
	f.reserve(w, rivals, free, whole)
	return false
}

// openTo returns the rooms, with nothing in those that a request may not have or that others have a better right to.
func (f *floor) openTo(w *want, rivals []*want) (free, whole []match.Room) {
	vacated := map[rootKey]bool{}
	for _, other := range f.wants {
		for _, e := range other.Earmarks {
			vacated[rootKey{e.Machine, e.Slot}] = vacated[rootKey{e.Machine, e.Slot}] || e.Evicts
		}
	}
	f.Contested = f.Contested || len(rivals) > 0
	free, whole = slices.Clone(f.free), slices.Clone(f.whole)
	wanted := map[classKey]bool{}
	for i, root := range f.Roots {
		key := classKey{signature(cmp.Or(whole[i].Class, -1-i)), root.Free}
		if _, asked := wanted[key]; !asked && rivals != nil {
			slot := root.Free.Over(whole[i].Ad)
			wanted[key] = slices.ContainsFunc(rivals, func(rival *want) bool {
				t, fits := f.quote(rival.Request, slot)
				return fits && root.opens(rival.Request) && f.admits(t.charge)
			})
		}
		if wanted[key] || !root.opens(w.Request) {
			whole[i].Has = match.Resources{}
		}
		if whole[i].Has.Exhausted() || vacated[rootKey{root.Machine, root.Slot}] {
			free[i].Has = match.Resources{}
		}
	}
	return free, whole
}

// rivalsOf returns the requests for ordinary jobs that come before a parallel one.
func (f *floor) rivalsOf(w *want) (rivals []*want) {
	ahead := map[*submitter]bool{}
	// The job would take the place of its submitter's stream of ordinary ones, so what those have does not count against it.
	if slices.ContainsFunc(f.wants, func(other *want) bool { return other.by == w.by }) {
		replaced := Charge{Submitter: w.Submitter, Weight: min(cores(w.Gang), w.by.used)}
		f.post(replaced, -1)
		defer f.post(replaced, 1)
	}
	for _, other := range f.wants {
		if _, asked := ahead[other.by]; !asked {
			ahead[other.by] = other.by != w.by && !w.reserved && f.outranks(other.by, w)
		}
		if ahead[other.by] || other.by == w.by && other.Priority > w.Priority {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

// outranks reports whether another submitter's ordinary jobs come before a parallel job. They do if it is their turn.
// But a parallel job may take more than its user's share for a while, so they also do if they have used the pool less of
// late, and would be behind with half of its slots taken from them. Over time, the two then get their shares by turns.
func (b *books) outranks(them *submitter, w *want) bool {
	theirs, mine := Charge{Submitter: them.name}, Charge{Submitter: w.Submitter}
	if b.precedes(theirs, mine, them.Served < w.by.Served) {
		return true
	}
	if them.Priority*margin >= w.by.Priority {
		return false
	}
	mine.Weight = cores(w.Gang) / 2
	theirs.Weight = -min(mine.Weight, them.used/2)
	b.post(mine, 1)
	b.post(theirs, 1)
	defer b.post(mine, -1)
	defer b.post(theirs, -1)
	return b.precedes(theirs, mine, false)
}

// cores stands in for a job's weight while it is not known which slots it gets.
func cores(gang *match.Gang) (all float64) {
	for _, part := range gang.Parts {
		all += float64(part.Nodes * max(job.Of(part.Ad).Int("RequestCpus"), 1))
	}
	return all
}

// book enters seats in the books, and returns their grants and the first bound that they pass.
func (f *floor) book(w *want, rooms []match.Room, seats []match.Seat) (grants Placement, first Obstacle) {
	for _, seat := range seats {
		part := *w.Request
		part.Ad = w.Gang.Parts[seat.Part].Ad
		t, _ := f.quote(&part, rooms[seat.Room].Has.Over(rooms[seat.Room].Ad))
		grant := Grant{Request: w.Request, Offer: f.Roots[seat.Room], Count: seat.Nodes, Takes: seat.Takes, Charge: t.charge, Regrouped: f.regroups(t.charge)}
		for node := range seat.Nodes {
			if len(grants) > 0 || node > 0 {
				t.charge.Schedd = "" // to its schedd they are one job
			}
			first = cmp.Or(first, f.obstacle(t.charge))
			f.post(t.charge, 1)
		}
		grants = append(grants, PartGrant{grant, seat.Part})
	}
	return grants, first
}

func (f *floor) unbook(grants Placement) {
	f.post(Charge{Submitter: grants[0].Charge.Submitter, Schedd: grants[0].Charge.Schedd}, -1)
	for _, g := range grants {
		g.Charge.Schedd = ""
		f.post(g.Charge, -g.Count)
	}
}

func (f *floor) take(seats []match.Seat) {
	for _, seat := range seats {
		f.free[seat.Room].Has = f.free[seat.Room].Has.Minus(seat.Takes)
	}
}

// reserve keeps for a job what is free in the group that comes nearest to having room for it. Its nodes stay in the books,
// so that they count against their bounds: while one of those is in its way, that alone is kept for it.
func (f *floor) reserve(w *want, rivals []*want, free, whole []match.Room) {
	var group []int
	var plan, ready []match.Seat
	fewest := w.Gang.Nodes() + 1
	for _, among := range w.Gang.Groups(whole) {
		if seats, standing := w.Gang.PlaceAmong(whole, among, f.Now); standing == 0 {
			if now, standing := w.Gang.PlaceAmong(free, among, f.Now); standing < fewest {
				group, plan, ready, fewest = among, seats, now, standing
			}
		}
	}
	if group == nil {
		return
	}
	grants, obstacle := f.book(w, whole, plan)
	if obstacle.Bound == Recounting || obstacle.Bound != Unbounded && f.hopeless(grants) || f.deprives(rivals, grants, &f.rooted) {
		f.unbook(grants)
		return
	}
	reservation := Reservation{Request: w.Request, Booked: grants}
	if obstacle.Bound == Unbounded {
		f.drain(w, whole, group)
		f.displace(w, free, whole, group)
		for _, room := range f.withhold(w, free, whole, group, plan, ready) {
			reservation.Roots = append(reservation.Roots, f.Roots[room])
		}
	}
	f.Reservations = append(f.Reservations, reservation)
}

// withhold takes the seats that are ready, and for the other nodes, all that is free in the rooms that have most.
func (f *floor) withhold(w *want, free, whole []match.Room, group []int, plan, ready []match.Seat) (rooms []int) {
	rest := slices.Clone(whole)
	for _, seat := range ready {
		rest[seat.Room].Has, free[seat.Room].Has = rest[seat.Room].Has.Minus(seat.Takes), free[seat.Room].Has.Minus(seat.Takes)
	}
	for i := range rest {
		rest[i].Nearness = free[i].Has.Cpus
	}
	later, standing := w.Gang.Without(ready).PlaceAmong(rest, group, f.Now)
	if standing > 0 { // one part has taken what only another can use
		ready, later = nil, plan
	}
	f.take(ready)
	for _, seat := range later {
		f.free[seat.Room].Has = match.Resources{}
	}
	for _, seat := range slices.Concat(ready, later) {
		rooms = append(rooms, seat.Room)
	}
	return rooms
}

// drain recalls every claim in the rooms that suit a job, since nobody knows which will be free first.
func (f *floor) drain(w *want, whole []match.Room, group []int) {
	suits, suited := w.Gang.Suits(whole, f.Now), map[rootKey]bool{}
	for _, room := range group {
		if root := f.Roots[room]; suits(room) {
			f.contested[room], suited[rootKey{root.Machine, root.Slot}] = true, true
		}
	}
	for _, holding := range f.Holdings {
		for _, claim := range holding.Claims {
			if suited[rootKey{holding.Machine, holding.Slot}] && !claim.Recalled {
				f.Recalls = append(f.Recalls, Recall{Machine: holding.Machine, Slot: claim.Slot})
			}
		}
	}
}
