package match

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// GroupAttribute names the group of machines, such as those on one switch, that a parallel job may ask to stay within.
const GroupAttribute = "ParallelSchedulingGroup"

// A Gang is the nodes of a parallel job, which need their slots at the same time.
type Gang struct {
	Parts   []Part
	Grouped bool // they must be within one group
}

// A Part is some nodes that no machine can tell apart.
type Part struct {
	Ad    *classad.Ad
	Nodes int64
}

// Nodes counts them all.
func (g Gang) Nodes() (nodes int64) {
	for _, part := range g.Parts {
		nodes += part.Nodes
	}
	return nodes
}

// Without returns the nodes that some seats leave standing.
func (g Gang) Without(seats []Seat) Gang {
	g.Parts = slices.Clone(g.Parts)
	for _, seat := range seats {
		g.Parts[seat.Part].Nodes -= seat.Nodes
	}
	return g
}

// A Room is a slot that was not carved from another, and what it has for a gang.
type Room struct {
	Ad  *classad.Ad
	Has Resources
	// Class, unless it is 0, is the same for rooms that the gang cannot tell apart but by what they have.
	Class int
	// Nearness puts a room before any that has less of it, even one that the gang ranks higher.
	Nearness int64
}

// A Seat puts some nodes of one part in one room.
type Seat struct {
	Room, Part int
	Nodes      int64
	Takes      Resources // in all
}

// Groups returns the sets of rooms, by their indices, of which a gang may use one. The smallest come first.
func (g Gang) Groups(rooms []Room) (groups [][]int) {
	byName := map[string][]int{}
	for i, room := range rooms {
		if !g.Grouped {
			byName[""] = append(byName[""], i)
		} else if name := job.Of(room.Ad).Text(GroupAttribute); name != "" {
			byName[name] = append(byName[name], i)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		groups = append(groups, byName[name])
	}
	slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(len(a), len(b)) })
	return groups
}

// Place seats as many nodes as it can in one group, and counts the rest.
func (g Gang) Place(rooms []Room, now time.Time) (seats []Seat, standing int64) {
	standing = g.Nodes()
	for _, group := range g.Groups(rooms) {
		if some, left := g.PlaceAmong(rooms, group, now); left < standing {
			seats, standing = some, left
		}
	}
	return seats, standing
}

// PlaceAmong does so in the given rooms. The part with the least choice goes first. It takes the rooms that it ranks
// highest, and as few as it can. If that leaves a node standing, each part first takes the rooms that the others want least.
func (g Gang) PlaceAmong(rooms []Room, among []int, now time.Time) (seats []Seat, standing int64) {
	p := &placing{Gang: g, now: now, rooms: rooms, among: among, fits: map[fitKey]*fit{}}
	seats, standing = p.try(false)
	if standing > 0 && len(g.Parts) > 1 {
		if others, left := p.try(true); left < standing {
			return others, left
		}
	}
	return seats, standing
}

// Suits returns the test of whether any node could run in a room.
func (g Gang) Suits(rooms []Room, now time.Time) func(room int) bool {
	p := &placing{Gang: g, now: now, rooms: rooms, fits: map[fitKey]*fit{}}
	return func(room int) bool {
		for part := range g.Parts {
			if p.fit(part, room, rooms[room].Has).nodes() > 0 {
				return true
			}
		}
		return false
	}
}

type placing struct {
	Gang
	now   time.Time
	rooms []Room
	among []int
	fits  map[fitKey]*fit
}

type fitKey struct {
	part, class int
	has         Resources
}

// A fit is how one part's nodes would fill a room.
type fit struct {
	rank  float64
	takes []Resources // by the first node, by the first two, and so on
}

func (f *fit) nodes() int64 { return int64(len(f.takes)) }

func (p *placing) fit(part, room int, has Resources) *fit {
	key := fitKey{part, cmp.Or(p.rooms[room].Class, -1-room), has}
	if f := p.fits[key]; f != nil {
		return f
	}
	f, ad := &fit{}, p.Parts[part].Ad
	for taken := (Resources{}); f.nodes() < p.Parts[part].Nodes && !has.Minus(taken).Exhausted(); f.takes = append(f.takes, taken) {
		slot := has.Minus(taken).Over(p.rooms[room].Ad)
		if !Fits(ad, slot, p.now) {
			break
		}
		if taken = taken.Plus(Consumption(ad, slot, p.now)); f.takes == nil {
			f.rank = Rank(ad, slot, p.now)
		}
	}
	p.fits[key] = f
	return f
}

type candidate struct {
	*fit
	room int
}

func (p *placing) try(considerate bool) (seats []Seat, standing int64) {
	order, choice := make([]int, len(p.Parts)), make([]int64, len(p.Parts))
	has, wanted := make([]Resources, len(p.rooms)), make([]int, len(p.rooms))
	for _, room := range p.among {
		has[room] = p.rooms[room].Has
	}
	for part := range p.Parts {
		order[part] = part
		for _, c := range p.candidates(part, has) {
			if choice[part] += c.nodes(); considerate {
				wanted[c.room]++
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(choice[a]-p.Parts[a].Nodes, choice[b]-p.Parts[b].Nodes) })
	for _, part := range order {
		left, candidates := p.Parts[part].Nodes, p.candidates(part, has)
		slices.SortStableFunc(candidates, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(wanted[a.room], wanted[b.room]), cmp.Compare(p.rooms[b.room].Nearness, p.rooms[a.room].Nearness),
				cmp.Compare(b.rank, a.rank), cmp.Compare(b.nodes(), a.nodes()), cmp.Compare(has[a.room].Cpus, has[b.room].Cpus))
		})
		for _, c := range candidates {
			if nodes := min(left, c.nodes()); nodes > 0 {
				seats = append(seats, Seat{c.room, part, nodes, c.takes[nodes-1]})
				has[c.room], left = has[c.room].Minus(c.takes[nodes-1]), left-nodes
			}
		}
		standing += left
	}
	return seats, standing
}

func (p *placing) candidates(part int, has []Resources) (list []candidate) {
	for _, room := range p.among {
		if f := p.fit(part, room, has[room]); f.nodes() > 0 {
			list = append(list, candidate{f, room})
		}
	}
	return list
}
