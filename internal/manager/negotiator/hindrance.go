package negotiator

import (
	"cmp"
	"slices"
)

// A Hindrance is what the sharing of the pool has to do with a request's wait.
type Hindrance struct {
	// Obstacle keeps it from every slot that it suits.
	Obstacle
	KeptFor string // the submitter for whose larger job the rest of that bound is kept, if it is not all in use
	Own     Share
	Rival   *Share // the foremost other submitter who waits for the same slots, and gets them first
}

// A Share is where a submitter stands.
type Share struct {
	Submitter             string
	Priority, Used, Floor float64
	Group                 *Group
	GroupUsed, Quota      float64
}

func (s *submitter) share() Share {
	return Share{s.name, s.Priority, s.used, s.Floor, s.group.Group, s.group.own.used, s.group.own.quota}
}

// Hinder explains the wait of a request that is not in the snapshot, whose holdings are all the root slots.
// Its job needs as many slots at once as it has nodes. Kept is what other jobs count against though they have not started.
func Hinder(snapshot Snapshot, request *Request, nodes int64, kept ...Grant) Hindrance {
	snapshot.Requests = append(slices.Clip(snapshot.Requests), request)
	c := newCycle(&snapshot)
	w := c.wants[slices.IndexFunc(c.wants, func(w *want) bool { return w.Request == request })]
	h := Hindrance{Own: w.by.share()}
	var open []*estate
	for _, e := range c.surveyHoldings() {
		if mine := c.chargeIn(w, e); mine != nil {
			obstacle := c.obstacleToAll(*mine, nodes)
			if h.Obstacle = cmp.Or(h.Obstacle, obstacle); obstacle.Bound == Unbounded {
				open = append(open, e)
			}
		}
	}
	if len(open) == 0 {
		return h
	}
	h.Obstacle, h.KeptFor = c.keptFrom(*c.chargeIn(w, open[0]), nodes, kept)
	for _, wants := range c.waiting() {
		if s := wants[0].by; s != w.by && slices.ContainsFunc(open, func(e *estate) bool { return c.outdoes(wants, w, e) }) {
			rival := s.share()
			h.Rival = &rival
			break
		}
	}
	return h
}

// keptFrom returns the bound that some slots would pass only because a part of it is kept, and for whom.
func (b *books) keptFrom(each Charge, slots int64, kept []Grant) (_ Obstacle, submitter string) {
	for _, g := range kept {
		g.Charge.Schedd = "" // only the schedd speaks of its room
		b.post(g.Charge, g.Count)
		defer b.post(g.Charge, -g.Count)
		if o := b.obstacleToAll(each, slots); o.Bound != Unbounded {
			return o, g.Charge.Submitter
		}
	}
	return Obstacle{}, ""
}

// obstacleToAll returns the first bound that some slots together would pass.
func (b *books) obstacleToAll(each Charge, slots int64) Obstacle {
	b.post(each, slots-1)
	defer b.post(each, 1-slots)
	o := b.obstacle(each)
	o.Used, o.Needed = o.Used-o.Needed*float64(slots-1), o.Needed*float64(slots)
	return o
}

// outdoes reports whether another submitter's requests would get an estate's slot before one, even a slot of their own.
func (c *cycle) outdoes(others []*want, w *want, e *estate) bool {
	if at := slices.IndexFunc(e.lots, func(l *lot) bool { return l.charge.Submitter == others[0].Submitter }); at >= 0 {
		c.post(e.lots[at].charge, -1)
		defer c.post(e.lots[at].charge, 1)
	}
	return slices.ContainsFunc(others, func(other *want) bool {
		theirs := c.chargeIn(other, e)
		return theirs != nil && c.admits(*theirs) && c.precedes(*theirs, *c.chargeIn(w, e), false)
	})
}
