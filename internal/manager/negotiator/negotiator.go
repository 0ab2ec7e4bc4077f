// Package negotiator decides who gets which slot. [Cycle] is a pure function of a [Snapshot], and its
// grants are proposals: the startd and the schedd each check them against what they know.
//
//	rules.go      what the site has configured; groups.go, its groups and their quotas
//	books.go      who has how much, and the bounds on that
//	line.go       whose turn it is
//	market.go     the free slots; choices.go, which of them a request takes; classes.go, the slots that are alike
//	catalog.go    the free slots from one cycle to the next, so that each looks at few
//	recall.go     claims that go back between jobs; preempt.go, those whose jobs are evicted
//	clearance.go  the claims whose end makes room for a request; earmarks.go, that room, kept for it
//	headroom.go   the part of a limit or a quota that is kept for a large job
//	gang*.go      parallel jobs, which get all their slots or none; their bounds, and evictions for them
//	hindrance.go  why a request waits
//
// Jobs come grouped into kinds, and slots are grouped here by the attributes that those kinds mention,
// so the cost follows the numbers of kinds on both sides, and of grants.
package negotiator

import (
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A Request is one kind of idle job.
type Request struct {
	User      string // who runs its jobs
	Submitter string // whose share they count against
	Schedd    string
	Ad        *classad.Ad
	Mentions  match.Names // what it may read of a machine
	Wanted    int64
	// Those of its next job: a submitter's requests are served in this order.
	Priority, First int64
	// Avoid lists machines where it recently turned out not to fit.
	Avoid    map[string]bool
	Earmarks []Earmark
	// MayGather lets it keep a machine's free resources from others until they add up to what it needs.
	MayGather bool
	// Gang is set for parallel jobs, and Reserved if the last cycle made a reservation for the next of them.
	Gang     *match.Gang
	Reserved bool
	// Bookmark is what [Catalog.Cycle] left here last time. It is void if the request's expressions are volatile.
	Bookmark Bookmark
}

// An Offer is what one static or partitionable slot, a root, has free.
type Offer struct {
	Machine string
	Slot    int // its SlotID
	Ad      *classad.Ad
	Free    match.Resources
	Serves  string // the one user whose jobs it may have, or "" for anyone's
	serial  uint64 // in its catalog
}

func (o *Offer) opens(request *Request) bool {
	return !request.Avoid[o.Machine] && (o.Serves == "" || o.Serves == request.User)
}

// A Snapshot is the input of a cycle.
type Snapshot struct {
	Now time.Time
	Rules
	Requests []*Request
	Offers   []*Offer
	// Holdings are the root slots that have claims. Without them, no claim is taken back.
	Holdings []*Holding
	// Roots are all the root slots, as they would be with no claims. Only parallel jobs need them.
	Roots []*Offer

	Size      float64          // the weight of the whole pool
	Held      map[Charge]int64 // the slots that are claimed or promised
	Uncounted bool             // there may be more of those, so nothing that has a bound is granted
	Standings map[string]Standing
	Room      map[string]int64 // how many more jobs each schedd may run; one that is absent has no bound
}

// A Standing is what the accountant says of a submitter. One that has none is a newcomer with priority 1.
type Standing struct {
	Priority       float64 // the effective one; shares are in inverse proportion to it
	Average        float64 // the weight that it has had in use of late, which is its real priority
	Floor, Ceiling float64
	HasCeiling     bool
	// Served orders submitters by their latest grant. Of two equals, the one served longer ago goes first.
	Served uint64
}

// An Outcome is what a cycle decides.
type Outcome struct {
	Placements   []Placement
	Reservations []Reservation
	Grants       []Grant
	Recalls      []Recall
	Earmarks     map[*Request][]Earmark // for the next snapshot
	// Contested says that a submitter waits for what another has, so that the outcome drifts with their priorities.
	Contested bool
	// Timed says that a preemption waits only for the clock.
	Timed bool

	misfits []*Request // none of the offers that were left fits them
}

// A Grant gives a request some slots of one offer.
type Grant struct {
	Request   *Request
	Offer     *Offer
	Count     int64
	Takes     match.Resources // in all
	Charge    Charge          // of each
	Regrouped bool            // they are past the group's quota, and were won among the submitters of no group
}

type cycle struct {
	*books
	market
	Outcome
	wants   []*want          // each submitter's in the order in which they are served
	byGrant map[grantKey]int // the place of the latest among the grants
	probe   match.Probe
}

type grantKey struct {
	request *Request
	offer   *Offer
}

// A want is a request during a cycle.
type want struct {
	*Request
	by        *submitter
	left      int64 // how many more slots it needs
	choices   choices
	prospects []prospect // by the number of the family
	reserved  bool       // see [Request.Reserved]

	// While claims are taken back:
	keptHeadroom bool // the last cycle did, and it was not enough yet
	askedFree    bool
	free         *Charge // see [cycle.barred]
	prey         *hunt
}

// Cycle hands out the offers one slot at a time, each to whoever is furthest below their share,
// and then takes back the claims that stand in the way of a better right.
func Cycle(snapshot Snapshot) Outcome {
	c := newCycle(&snapshot)
	c.serveGangs()
	c.stock(c.redeem(snapshot.Offers))
	c.redeemHeadroom()
	// A job that a machine ranks higher would evict whichever got there first.
	if c.Preempts && c.choosy {
		c.serve(c.stocked, func(w *want) bool { return c.invited(w) && c.place(w) })
	}
	c.serve(c.stocked, c.place)
	c.trimEarmarks()
	if len(c.Holdings) > 0 {
		c.rebalance()
	}
	return c.Outcome
}

func newCycle(snapshot *Snapshot) *cycle {
	c := &cycle{books: openBooks(snapshot), byGrant: map[grantKey]int{}, Outcome: Outcome{Earmarks: map[*Request][]Earmark{}}}
	c.wants = c.enlist(snapshot.Requests)
	c.market = newMarket(snapshot)
	return c
}

// place gives a request one slot, and reports whether it should have another turn.
func (c *cycle) place(w *want) bool {
	best := c.choose(w)
	if best == nil {
		if !w.choices.bounded {
			c.misfits = append(c.misfits, w.Request)
		}
		return false
	}
	if c.regroups(best.terms.charge) && !w.by.regrouped {
		c.regroup(w.by) // where others may be ahead of it
		return true
	}
	c.grant(w, c.take(best.class, best.terms.takes), *best.terms)
	return true
}

func (c *cycle) grant(w *want, offer *Offer, t terms) {
	key, regrouped := grantKey{w.Request, offer}, c.regroups(t.charge)
	at, known := c.byGrant[key]
	if !known || c.Grants[at].Charge != t.charge || c.Grants[at].Regrouped != regrouped {
		if at = len(c.Grants); t.takes != offer.Free { // or there can be no more
			c.byGrant[key] = at
		}
		if at == cap(c.Grants) {
			c.Grants = slices.Grow(c.Grants, at) // doubling copies a quarter as much as append would
		}
		c.Grants = append(c.Grants, Grant{Request: w.Request, Offer: offer, Charge: t.charge, Regrouped: regrouped})
	}
	c.Grants[at].Count++
	c.Grants[at].Takes = c.Grants[at].Takes.Plus(t.takes)
	w.left--
	c.noteServed(w.by)
	c.post(t.charge, 1)
}
