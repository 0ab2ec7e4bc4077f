package negotiator

import (
	"cmp"
	"container/heap"
	"maps"

	"github.com/kuntur-htc/kuntur/internal/match"
)

// A Charge is what one slot counts against.
type Charge struct {
	Submitter, Schedd string
	Limits            match.Limits
	Weight            float64
}

// A Bound is a kind of limit on what may be granted.
type Bound int

// The bounds.
const (
	Unbounded        Bound = iota
	ScheddRoom             // MAX_JOBS_RUNNING
	Ceiling                // of a submitter
	GroupQuota             // of the submitter's group, or of one above it
	ConcurrencyLimit       // of the pool
	Recounting             // one of the last three applies, and what is in use is not known yet
)

// An Obstacle is the bound that one more slot would pass. The zero value is none.
type Obstacle struct {
	Bound              Bound
	Name               string
	Used, Needed, Most float64
}

// slack absorbs the rounding of fractional quotas and weights.
const slack = 1e-6

func (o Obstacle) passed() bool { return o.Used+o.Needed > o.Most+slack }

// The books say who has how much, as a cycle goes on.
type books struct {
	*Snapshot
	submitters map[string]*submitter
	groups     map[*Group]*group
	limits     map[string]*limit
	room       map[string]int64
	lastServed uint64
	widest     float64  // the most that a slot weighed when the cycle began
	seats      []*group // those that have a line
}

type submitter struct {
	name string
	Standing
	used   float64
	step   float64  // what its next slot may weigh
	widest *float64 // the books'
	group  *group

	enlisted, regrouped bool
	wants               []*want // those that are still in line
	seat                *group  // in whose line it is, or nil
	at                  int     // in that
}

type group struct {
	*Group
	parent     *group
	whole, own part    // with its subgroups, and without
	path       []*part // from below the root to own
	line       line
	sortKey    float64 // by GROUP_SORT_EXPR
	sorted     bool    // that is up to date
}

// A part is one of those among which a group's quota is divided.
type part struct {
	name        string
	quota, used float64
	served      uint64
}

type limit struct {
	used, most float64
	bounded    bool
}

func openBooks(snapshot *Snapshot) *books {
	b := &books{Snapshot: snapshot, submitters: map[string]*submitter{}, groups: map[*Group]*group{}, limits: map[string]*limit{}}
	quotas := b.Quotas(b.Size)
	for _, config := range b.Groups.Sorted() {
		name, quota := config.String(), quotas[config]
		g := &group{Group: config, whole: part{name: name, quota: quota.Subtree}, own: part{name: name, quota: quota.Own}}
		if config != nil {
			g.parent = b.groups[config.Parent]
			g.path = append(append(g.path, g.parent.path[:len(g.parent.path)-1]...), &g.whole)
		}
		g.path, b.groups[config] = append(g.path, &g.own), g
	}
	for charge, count := range b.Held {
		if b.post(charge, count); count > 0 {
			b.widest = max(b.widest, charge.Weight)
		}
	}
	b.room = maps.Clone(b.Room) // which allows for what is held
	return b
}

func (b *books) submitter(name string) *submitter {
	s := b.submitters[name]
	if s == nil {
		s = &submitter{name: name, Standing: b.Standings[name], step: 1, widest: &b.widest, group: b.groups[b.Groups.Of(name)]}
		if s.Priority <= 0 {
			s.Priority = 1
		}
		s.Average = cmp.Or(s.Average, 0.5)
		b.submitters[name], b.lastServed = s, max(b.lastServed, s.Served)
		s.group.noteServed(s.Served)
	}
	return s
}

func (b *books) limit(name string) *limit {
	l := b.limits[name]
	if l == nil {
		if l = new(limit); b.Limit != nil {
			l.most, l.bounded = b.Limit(name)
		}
		b.limits[name] = l
	}
	return l
}

// post enters slots in the books or, with a negative count, strikes them out.
func (b *books) post(charge Charge, count int64) {
	s, weight := b.submitter(charge.Submitter), charge.Weight*float64(count)
	if s.used += weight; count > 0 {
		s.step = max(s.step, charge.Weight)
	}
	if s.seat != nil {
		heap.Fix(&s.seat.line, s.at)
	}
	s.group.own.used, s.group.sorted = s.group.own.used+weight, false
	for g := s.group; g != nil; g = g.parent {
		g.whole.used += weight
	}
	for name, amount := range charge.Limits.All() {
		b.limit(name).used += amount * float64(count)
	}
	if _, bounded := b.room[charge.Schedd]; bounded {
		b.room[charge.Schedd] -= count
	}
}

func (b *books) noteServed(s *submitter) {
	b.lastServed++
	s.Served = b.lastServed
	s.group.noteServed(s.Served)
}

func (g *group) noteServed(when uint64) {
	for _, p := range g.path {
		p.served = max(p.served, when)
	}
}

// obstacle returns the first bound that one more slot would pass.
func (b *books) obstacle(charge Charge) Obstacle {
	if room, bounded := b.room[charge.Schedd]; bounded && room <= 0 {
		return Obstacle{Bound: ScheddRoom, Name: charge.Schedd}
	}
	s := b.submitter(charge.Submitter)
	if o := (Obstacle{Ceiling, s.name, s.used, charge.Weight, s.Ceiling}); s.HasCeiling && o.passed() {
		return o
	}
	quota, bounded := s.group.obstacle(charge.Weight)
	if s.group.autoregroups() {
		bounded = false
	} else if quota.Bound != Unbounded {
		return quota
	}
	for name, amount := range charge.Limits.All() {
		l := b.limit(name)
		if o := (Obstacle{ConcurrencyLimit, name, l.used, amount, l.most}); l.bounded && o.passed() {
			return o
		}
		bounded = bounded || l.bounded
	}
	if b.Uncounted && (bounded || s.HasCeiling) {
		return Obstacle{Bound: Recounting}
	}
	return Obstacle{}
}

func (b *books) admits(charge Charge) bool { return b.obstacle(charge).Bound == Unbounded }

// counts reports whether a charge counts against the bound of an obstacle.
func (b *books) counts(charge Charge, o Obstacle) bool {
	switch o.Bound {
	case ScheddRoom:
		return charge.Schedd == o.Name
	case Ceiling:
		return charge.Submitter == o.Name
	case GroupQuota:
		for g := b.submitter(charge.Submitter).group.Group; g != nil; g = g.Parent {
			if g.Name == o.Name {
				return true
			}
		}
	case ConcurrencyLimit:
		for name := range charge.Limits.All() {
			if name == o.Name {
				return true
			}
		}
	}
	return false
}

// obstacle returns the quota that more weight would pass, and whether any bounds the group at all.
func (g *group) obstacle(weight float64) (_ Obstacle, bounded bool) {
	for ; g.Group != nil; g = g.parent {
		if o := (Obstacle{GroupQuota, g.Name, g.whole.used, weight, g.whole.quota}); !g.Surplus && o.passed() {
			return o, true
		}
		bounded = bounded || !g.Surplus
	}
	return Obstacle{}, bounded
}

func (g *group) autoregroups() bool { return g.Group != nil && g.Autoregroup }

// regroups reports whether one more slot would be past a quota, and have to be won among the submitters of no group.
func (b *books) regroups(charge Charge) bool {
	return b.submitter(charge.Submitter).group.regroups(charge.Weight)
}

func (g *group) regroups(weight float64) bool {
	if !g.autoregroups() {
		return false
	}
	quota, _ := g.obstacle(weight)
	return quota.Bound != Unbounded
}
