package negotiator

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// The next slot goes to the group that is furthest below its quota, and within that to the submitter who is
// furthest below their share. Nothing is divided up beforehand, so what one cannot use goes to the next.

// enlist returns the wants of the requests.
func (b *books) enlist(requests []*Request) []*want {
	all := make([]want, len(requests))
	wants := make([]*want, len(requests))
	for i, request := range requests {
		all[i] = want{Request: request, by: b.submitter(request.Submitter), left: request.Wanted}
		wants[i] = &all[i]
	}
	slices.SortStableFunc(wants, func(a, b *want) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.First, b.First))
	})
	for _, w := range wants {
		if s := w.by; !s.enlisted && !b.IgnoreWeighting {
			s.enlisted, s.step = true, max(s.step, job.Of(w.Ad).Real("RequestCpus"))
		}
	}
	return wants
}

// serve gives turns for as long as there is more to be had. A request leaves the line when it has all that it
// wants, or when its turn reports false.
func (c *cycle) serve(more func() bool, turn func(*want) bool) {
	if !more() {
		return
	}
	for _, w := range c.wants {
		if s := w.by; w.left > 0 {
			if s.wants = append(s.wants, w); s.seat == nil {
				c.seat(s, s.group)
			}
		}
	}
	for len(c.seats) > 0 && more() {
		s := slices.MinFunc(c.seats, func(a, b *group) int {
			order, tie := c.compareGroups(a, b)
			return cmp.Or(order, tie)
		}).line[0]
		if w := s.wants[0]; turn(w) && w.left > 0 {
			continue
		}
		s.wants[0].choices = choices{}
		if s.wants = s.wants[1:]; len(s.wants) == 0 {
			c.unseat(s)
		}
	}
	for len(c.seats) > 0 {
		c.unseat(c.seats[0].line[0])
	}
}

func (b *books) seat(s *submitter, g *group) {
	if len(g.line) == 0 {
		b.seats = append(b.seats, g)
	}
	s.seat = g
	heap.Push(&g.line, s)
}

func (b *books) unseat(s *submitter) {
	g := s.seat
	if heap.Remove(&g.line, s.at); len(g.line) == 0 {
		b.seats = slices.DeleteFunc(b.seats, func(other *group) bool { return other == g })
	}
	s.seat, s.wants, s.regrouped = nil, nil, false
}

// regroup moves a submitter to the line of those of no group.
func (b *books) regroup(s *submitter) {
	wants := s.wants
	b.unseat(s)
	b.seat(s, b.groups[nil])
	s.wants, s.regrouped = wants, true
}

// burden is lowest for the submitter who is next, so shares are in inverse proportion to the priorities.
//
// Slots are whole, so half of the next one is counted, which rounds a share to the nearest. A share that was always
// rounded up would favour wide jobs for good. So where the submitter's average use is within half of the widest
// slot in use, it takes the place of the middle, and rounds up and down in turn; further off, its say fades.
func (s *submitter) burden() float64 {
	middle := s.used + s.step/2
	off := math.Abs(s.Average - middle)
	return (middle + math.Copysign(max(min(off, max(s.step, *s.widest)-off), 0), s.Average-middle)) * s.Priority
}

func (s *submitter) belowFloor() bool { return s.used < s.Floor-slack }

// trueFirst orders by a condition.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// A line is a heap of one group's submitters.
type line []*submitter

func (l line) Len() int { return len(l) }

func (l line) Less(i, j int) bool {
	a, b := l[i], l[j]
	if order := cmp.Or(trueFirst(a.belowFloor(), b.belowFloor()), cmp.Compare(a.burden(), b.burden()), cmp.Compare(a.Served, b.Served)); order != 0 {
		return order < 0
	}
	return a.name < b.name
}

func (l line) Swap(i, j int) {
	l[i], l[j] = l[j], l[i]
	l[i].at, l[j].at = i, j
}

func (l *line) Push(s any) {
	s.(*submitter).at = len(*l)
	*l = append(*l, s.(*submitter))
}

func (l *line) Pop() any {
	last := len(*l) - 1
	s := (*l)[last]
	*l = (*l)[:last]
	return s
}

// The tiers of groups, in the order in which they are served.
const (
	regrouping = iota // it has used its quota, and its submitters need a turn to move to the root's line
	insatiable        // its quota is larger than the pool, which is how sites ask for strict priority
	belowQuota
	ungrouped // the root, within what the others' quotas leave
	onSurplus
)

func (b *books) tier(g *group) (tier int, key float64) {
	switch {
	case g.regroups(2 * slack):
		return regrouping, 0
	case g.own.used >= g.own.quota-slack:
		return onSurplus, 0
	case b.GroupSort != nil:
		return belowQuota, b.sortKey(g)
	case g.Group == nil:
		return ungrouped, 0
	case g.own.quota > b.Size:
		return insatiable, -g.own.quota
	}
	return belowQuota, g.own.used / g.own.quota
}

func (b *books) sortKey(g *group) float64 {
	if !g.sorted {
		ad := classad.NewAd()
		ad.SetValue("AccountingGroup", classad.String(g.own.name))
		ad.SetValue("GroupQuota", classad.Real(g.own.quota))
		ad.SetValue("GroupResourcesInUse", classad.Real(g.own.used))
		ad.SetValue("GroupResourcesAllocated", classad.Real(g.own.quota))
		if g.sorted, g.sortKey = true, score(b.GroupSort, ad, nil, b.Now); math.IsInf(g.sortKey, -1) {
			g.sortKey = math.MaxFloat64
		}
	}
	return g.sortKey
}

// compareGroups orders groups by their rights, and equals by who was served longer ago. Surplus is shared in
// proportion to the quotas where two groups' branches part, so it stays near the group that left it.
func (b *books) compareGroups(x, y *group) (order, tie int) {
	xTier, xKey := b.tier(x)
	yTier, yKey := b.tier(y)
	p, q := &x.own, &y.own
	if order = cmp.Or(cmp.Compare(xTier, yTier), cmp.Compare(xKey, yKey)); order == 0 && xTier == onSurplus && x != y {
		fork := 0
		for x.path[fork] == y.path[fork] {
			fork++
		}
		p, q = x.path[fork], y.path[fork]
		order = cmp.Or(trueFirst(p.quota > slack, q.quota > slack), cmp.Compare(p.load(), q.load()))
	}
	return order, cmp.Or(cmp.Compare(p.served, q.served), cmp.Compare(p.name, q.name))
}

func (p *part) load() float64 {
	if p.quota > slack {
		return (p.used + 0.5) / p.quota
	}
	return p.used
}

// margin is how much further behind a submitter must be to take a slot from another. Without it, slots
// would change hands at every step of the priorities.
const margin = 1.02

// precedes reports whether one submitter would get a slot before another. With turns, one that has nothing
// needs no margin.
func (b *books) precedes(mine, theirs Charge, turns bool) bool {
	seat := func(charge Charge) *group {
		if b.regroups(charge) {
			return b.groups[nil]
		}
		return b.submitter(charge.Submitter).group
	}
	me, them := b.submitter(mine.Submitter), b.submitter(theirs.Submitter)
	if x, y := seat(mine), seat(theirs); x != y {
		order, _ := b.compareGroups(x, y)
		return order < 0 || order == 0 && turns && x.own.used < slack
	}
	if order := trueFirst(me.belowFloor(), them.belowFloor()); order != 0 {
		return order < 0
	}
	return me != them && (me.burden()*margin < them.burden() || turns && me.used < slack && me.burden() <= them.burden())
}
