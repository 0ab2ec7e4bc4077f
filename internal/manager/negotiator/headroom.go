package negotiator

import "slices"

// A job may need more of a limit or a quota than any one claim holds. Those claims can be anywhere, and what each frees would
// go to a smaller job. So an earmark for headroom counts against the job's bounds until it starts, whichever claims have ended.

// redeemHeadroom serves the requests for which headroom has been kept, or else keeps it on.
func (c *cycle) redeemHeadroom() {
	for _, w := range c.wants {
		at := slices.IndexFunc(w.Earmarks, func(e Earmark) bool { return e.Headroom })
		if at < 0 || w.left <= 0 {
			continue
		}
		if best := c.choose(w); best != nil {
			c.grant(w, c.take(best.class, best.terms.takes), *best.terms)
		} else {
			c.earmark(w, w.Earmarks[at])
			w.keptHeadroom = true
		}
		w.choices = choices{}
	}
}

// keepHeadroom earmarks it for a submitter's next job, if the claims of those who come later hold what that lacks.
func (c *cycle) keepHeadroom(wants []*want, estates []*estate) {
	for _, w := range wants {
		if len(c.Groups) == 0 && w.Ad.Get("ConcurrencyLimits") == nil {
			continue
		}
		mine := c.barred(w)
		for i := 0; mine == nil && i < len(estates); i++ {
			mine = c.chargeIn(w, estates[i])
		}
		if mine == nil {
			continue
		}
		if !w.MayGather || len(c.Earmarks[w.Request]) > 0 {
			return
		}
		// The recalls see to a single claim.
		if lots, claims := c.inTheWayOf(*mine, estates); claims > 1 || claims >= 0 && w.keptHeadroom {
			for _, l := range lots {
				for _, t := range l.claims { // all of them, since nobody knows which will be free first
					c.recall(t, NoEviction, nil)
				}
			}
			c.earmark(w, Earmark{Charge: *mine, Headroom: true})
		}
		return
	}
}

// inTheWayOf returns lots, and how many of their claims, whose end would bring a charge within its bounds.
// The count is -1 if those who come after its submitter do not have enough.
func (c *cycle) inTheWayOf(mine Charge, estates []*estate) (lots []*lot, claims int) {
	o := c.obstacle(mine)
	for _, e := range estates {
		for _, l := range e.lots {
			var gone int64
			for _, t := range l.claims {
				if t.spoken || !c.counts(l.charge, o) {
					continue
				}
				if c.post(l.charge, -1); !c.precedes(mine, l.charge, true) {
					c.post(l.charge, 1)
					break
				}
				gone, o = gone+1, c.obstacle(mine)
			}
			if gone > 0 {
				defer c.post(l.charge, gone)
				lots, claims = append(lots, l), claims+int(gone)
			}
			if o.Bound == Unbounded {
				return lots, claims
			}
		}
	}
	if o.Bound != Unbounded {
		return nil, -1
	}
	return lots, claims
}
