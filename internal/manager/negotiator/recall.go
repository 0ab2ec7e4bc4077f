package negotiator

import (
	"cmp"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A Holding is a root slot, as it would be with no claims, and the claims on it.
type Holding struct {
	*Offer
	Claims []Claim
}

// A Claim is one slot that a schedd keeps feeding.
type Claim struct {
	Slot     string
	Own      job.Packed // how its ad differs from the holding's
	Has      match.Resources
	Charge   Charge
	Rank     float64 // the machine's, of the job that it runs
	Busy     bool    // it runs one
	Recalled bool    // it ends with that job
	Evicted  bool    // and the job has been told to go
}

// A Recall takes a claim back when its job ends, or sooner.
type Recall struct {
	Machine, Slot string
	Eviction      Eviction
	For           *Request // of an eviction
}

// An Eviction is a reason to end a job for another's sake.
type Eviction int

// The reasons.
const (
	NoEviction Eviction = iota
	ByRank
	ByPriority
)

// An estate is the holdings that no request can tell apart.
type estate struct {
	first  *Holding
	family *family
	ad     *classad.Ad
	choosy bool // it ranks jobs
	lots   []*lot
	quotes map[*want]*terms // nil for one that does not fit
}

// A tenure is the claims that count against the same things.
type tenure struct {
	holder *submitter
	charge Charge
	lots   map[*estate]*lot
	// While claims are recalled:
	weighed, excessive bool // see [cycle.weigh]
	contenders         [][]*want
}

// A lot is those of them that are in one estate.
type lot struct {
	*tenure
	estate *estate
	claims []*tenancy
	lowest float64 // of their ranks
}

// A tenancy is a claim during a cycle.
type tenancy struct {
	*Claim
	on       *site
	spoken   bool        // for an earmark
	recalled bool        // by this cycle or an earlier one
	ad       *classad.Ad // once it has been needed
}

// A site is a holding during a cycle.
type site struct {
	*Holding
	estate *estate
	claims []*tenancy
	spare  match.Resources // free, and not spoken for
}

// rebalance takes back claims. A schedd keeps a claim for as long as it has jobs for it, so someone who
// arrives at a full pool would otherwise wait for ever.
func (c *cycle) rebalance() {
	for _, w := range c.wants {
		c.dropEarmarks(w, func(_ int, e Earmark) bool { return e.Retirement || e.Headroom }) // they are planned afresh
	}
	estates := c.surveyHoldings()
	if c.Preempts {
		c.preempt(estates)
	}
	waiting := c.waiting()
	for _, e := range estates {
		for _, l := range e.lots {
			if slices.ContainsFunc(l.claims, func(t *tenancy) bool { return !t.recalled }) && c.yields(l, waiting) {
				// All of them, since nobody knows which will be free first. No job is disturbed, and the
				// next cycle gives back those that were theirs by right.
				for _, t := range l.claims {
					c.recall(t, NoEviction, nil)
				}
			}
		}
	}
	for _, wants := range waiting {
		c.gather(wants, estates)
		c.keepHeadroom(wants, estates)
	}
}

// surveyHoldings sorts the holdings. From here on, the books count an earmark as granted, and the claims that it awaits as gone.
func (c *cycle) surveyHoldings() (estates []*estate) {
	granted, spoken, gathered := map[rootKey]match.Resources{}, map[[2]string]bool{}, map[rootKey]bool{}
	for _, offer := range c.Offers {
		granted[rootKey{offer.Machine, offer.Slot}] = offer.Free
	}
	for _, g := range c.Grants {
		root := rootKey{g.Offer.Machine, g.Offer.Slot}
		granted[root] = granted[root].Minus(g.Takes)
	}
	for _, w := range c.wants {
		for _, e := range c.Earmarks[w.Request] {
			w.left--
			gathered[rootKey{e.Machine, e.Slot}] = gathered[rootKey{e.Machine, e.Slot}] || e.Gathers
			for _, slot := range e.Awaited {
				spoken[[2]string{e.Machine, slot}] = true
			}
		}
	}
	byClass, tenures := map[classKey]*estate{}, map[Charge]*tenure{}
	for _, holding := range c.Holdings {
		key, root := classKey{c.sorter().of(holding.Offer), holding.Free}, rootKey{holding.Machine, holding.Slot}
		e, on := byClass[key], &site{Holding: holding, claims: make([]*tenancy, 0, len(holding.Claims))}
		if e == nil {
			e = &estate{first: holding, family: c.familyOf(holding.Offer, key), ad: holding.Free.Over(holding.Ad), quotes: map[*want]*terms{}}
			e.choosy, byClass[key], estates = varies(e.ad.Get("Rank")), e, append(estates, e)
		}
		gathers, earmarked := gathered[root]
		if on.estate = e; !gathers {
			on.spare = granted[root]
		}
		tenancies := make([]tenancy, len(holding.Claims))
		for i := range tenancies {
			t, claim := &tenancies[i], &holding.Claims[i]
			*t = tenancy{Claim: claim, on: on, recalled: claim.Recalled, spoken: earmarked && spoken[[2]string{holding.Machine, claim.Slot}]}
			if t.spoken {
				c.discount(t)
			}
			if t.spoken || t.Evicted {
				continue
			}
			like := tenures[t.Charge]
			if like == nil {
				like = &tenure{holder: c.submitter(t.Charge.Submitter), charge: t.Charge, lots: map[*estate]*lot{}}
				tenures[t.Charge] = like
			}
			l := like.lots[e]
			if l == nil {
				l = &lot{tenure: like, estate: e, lowest: t.Rank}
				like.lots[e], e.lots = l, append(e.lots, l)
			}
			l.claims, l.lowest, on.claims = append(l.claims, t), min(l.lowest, t.Rank), append(on.claims, t)
		}
	}
	return estates
}

// discount takes a claim that is to go out of its submitter's share. Its limits stay taken: a job that was evicted in
// the hope of those might end first, for nothing.
func (b *books) discount(t *tenancy) {
	b.post(Charge{Submitter: t.Charge.Submitter, Weight: t.Charge.Weight}, -1)
}

// quoteWhole returns the terms on which a request fits an estate's slots when they have no claims, or nil.
func (b *books) quoteWhole(w *want, e *estate) *terms {
	if _, may := b.mayFit(w, e.family, e.first.Free); !may {
		return nil
	}
	known, asked := e.quotes[w]
	if !asked {
		known = b.requote(w.Request, e.ad, nil)
		e.quotes[w] = known
	}
	return known
}

// waiting returns the requests that still want slots, by submitter, the least burdened first.
func (c *cycle) waiting() (waiting [][]*want) {
	at := map[*submitter]int{}
	for _, w := range c.wants {
		if w.left <= 0 {
			continue
		}
		if _, known := at[w.by]; !known {
			at[w.by], waiting = len(waiting), append(waiting, nil)
		}
		waiting[at[w.by]] = append(waiting[at[w.by]], w)
	}
	slices.SortStableFunc(waiting, func(a, b []*want) int { return cmp.Compare(a[0].by.burden(), b[0].by.burden()) })
	return waiting
}

// yields reports whether a lot's claims are past a bound, or one of them would go to someone else if it were free.
func (c *cycle) yields(l *lot, waiting [][]*want) bool {
	if !l.weighed {
		c.weigh(l.tenure, waiting)
	}
	if l.excessive || len(l.contenders) == 0 {
		return l.excessive
	}
	c.post(l.charge, -1)
	defer c.post(l.charge, 1)
	wins := func(charge *Charge) bool {
		return charge != nil && c.admits(*charge) && c.precedes(*charge, l.charge, true)
	}
	return slices.ContainsFunc(l.contenders, func(wants []*want) bool {
		// It needs the slot itself, or has one to go to and needs what the claim holds of a bound.
		return slices.ContainsFunc(wants, func(w *want) bool { return wins(c.chargeIn(w, l.estate)) || wins(c.barred(w)) })
	})
}

// weigh finds whether a tenure is past a bound and, if not, the requests of those who may come before its holder.
func (c *cycle) weigh(t *tenure, waiting [][]*want) {
	c.post(t.charge, -1)
	defer c.post(t.charge, 1)
	bound := c.obstacle(t.charge).Bound
	if t.weighed, t.excessive = true, bound != Unbounded && bound != Recounting; t.excessive {
		return
	}
	for _, wants := range waiting {
		if s := wants[0].by; s != t.holder {
			if c.Contested = true; c.mayPrecede(s, t.charge) {
				t.contenders = append(t.contenders, wants)
			}
		}
	}
}

// mayPrecede reports whether any request of a submitter's could come before a claim. A charge can only move it back.
func (b *books) mayPrecede(s *submitter, theirs Charge) bool {
	return b.precedes(Charge{Submitter: s.name}, theirs, true)
}

func (c *cycle) chargeIn(w *want, e *estate) *Charge {
	if t := c.quoteWhole(w, e); t != nil {
		return &t.charge
	}
	return nil
}

// barred returns what a request would be charged for a free slot that only a bound keeps it from, or nil.
func (c *cycle) barred(w *want) *Charge {
	for at := c.shelf.Front(); at != nil && !w.askedFree; at = at.Next() {
		class := at.Value.(*class)
		if class.serial < uint64(w.Bookmark) {
			continue
		}
		if _, may := c.mayFit(w, class.family, class.resources); may {
			if t, fits := c.quote(w.Request, class.ad()); fits {
				w.free = &t.charge
				break
			}
		}
	}
	w.askedFree = true
	return w.free
}

func (c *cycle) recall(t *tenancy, eviction Eviction, request *Request) {
	if eviction == NoEviction && t.recalled {
		return
	}
	t.recalled = true
	c.Recalls = append(c.Recalls, Recall{t.on.Machine, t.Slot, eviction, request})
}
