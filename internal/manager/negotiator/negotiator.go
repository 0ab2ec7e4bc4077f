// Package negotiator decides who gets which machine. [Cycle] is a pure function of a snapshot, and its
// grants are proposals: the startd and the schedd each check them against what they know.
//
// Jobs come grouped into kinds, and machines are grouped here by the attributes that those kinds mention,
// so the cost follows the numbers of kinds on both sides, and of grants.
package negotiator

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A Request is one kind of idle job.
type Request struct {
	User     string
	Ad       *classad.Ad
	Mentions match.Names // what it may read of a machine
	Wanted   int64
	// Those of its next job: a user's requests are served in this order.
	Priority, First int64
	// Avoid lists machines where it recently turned out not to fit.
	Avoid map[string]bool
}

// An Offer is what one static or partitionable slot has free.
type Offer struct {
	Machine string
	Slot    int // its SlotID
	Ad      *classad.Ad
	Free    match.Resources
	Serves  string // the one user whose jobs it may have, or "" for anyone's
}

func (o *Offer) opens(request *Request) bool {
	return !request.Avoid[o.Machine] && (o.Serves == "" || o.Serves == request.User)
}

// A Snapshot is the input of a cycle.
type Snapshot struct {
	Now      time.Time
	Requests []*Request
	Offers   []*Offer
	InUse    map[string]int64 // the cores that each user has
	// Served orders users by their latest grant. Of two with as many cores, the one served longer ago goes first.
	Served map[string]uint64
}

// A Grant gives a request some slots of one machine.
type Grant struct {
	Request *Request
	Offer   *Offer
	Count   int64
	Takes   match.Resources // in all
}

// A class is the machines that no request can tell apart, and that have the same free resources.
type class struct {
	signature job.Packed
	free      match.Resources
	ad        *classad.Ad // with those resources
	offers    []*Offer
}

type classKey struct {
	signature job.Packed
	free      match.Resources
}

type cycle struct {
	now     time.Time
	classes []*class // those that have offers
	byKey   map[classKey]*class
	grants  []Grant
	byPair  map[pair]int // index into grants
}

type pair struct {
	request *Request
	offer   *Offer
}

// A user is one user's requests, in the order in which they are served.
type user struct {
	name     string
	inUse    int64
	requests []*Request
	granted  int64 // to the first of those
}

// Cycle hands out the offers one slot at a time, each to the user who has the fewest cores.
func Cycle(snapshot Snapshot) []Grant {
	c := &cycle{now: snapshot.Now, byKey: map[classKey]*class{}, byPair: map[pair]int{}}
	if len(snapshot.Offers) == 0 {
		return nil
	}
	c.classify(snapshot)
	for users := line(snapshot); len(users) > 0 && len(c.classes) > 0; {
		u := slices.MinFunc(users, func(a, b *user) int { return cmp.Compare(a.inUse, b.inUse) })
		request := u.requests[0]
		takes, ok := c.grantOne(request)
		u.inUse += takes.Cpus
		if u.granted++; ok && u.granted < request.Wanted {
			continue
		}
		if u.requests, u.granted = u.requests[1:], 0; len(u.requests) == 0 {
			users = slices.DeleteFunc(users, func(other *user) bool { return other == u })
		}
	}
	return c.grants
}

func line(snapshot Snapshot) (users []*user) {
	requests := slices.SortedStableFunc(slices.Values(snapshot.Requests), func(a, b *Request) int {
		return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.First, b.First))
	})
	for _, request := range requests {
		if len(users) == 0 || users[len(users)-1].name != request.User {
			users = append(users, &user{name: request.User, inUse: snapshot.InUse[request.User]})
		}
		u := users[len(users)-1]
		u.requests = append(u.requests, request)
	}
	slices.SortStableFunc(users, func(a, b *user) int { return cmp.Compare(snapshot.Served[a.name], snapshot.Served[b.name]) })
	return users
}

func (c *cycle) classify(snapshot Snapshot) {
	read := match.Names{}
	for _, request := range snapshot.Requests {
		read.Add(request.Mentions)
	}
	for _, offer := range snapshot.Offers {
		signature := job.Packed(offer.Machine + " " + strconv.Itoa(offer.Slot)) // unlike any other
		if len(snapshot.Offers) > 1 {
			if shared, ok := match.Signature(offer.Ad, read); ok {
				signature = shared
			}
		}
		c.file(offer, signature, offer.Free)
	}
}

// file puts an offer, with what it has left, in its class.
func (c *cycle) file(offer *Offer, signature job.Packed, free match.Resources) {
	if free.Exhausted() {
		return
	}
	key := classKey{signature, free}
	if c.byKey[key] == nil {
		c.byKey[key] = &class{signature: signature, free: free, ad: free.Over(offer.Ad)}
		c.classes = append(c.classes, c.byKey[key])
	}
	c.byKey[key].offers = append(c.byKey[key].offers, offer)
}

// grantOne gives a request a slot on the machine that it ranks highest, and among equals the fullest,
// which keeps large machines whole for large jobs.
func (c *cycle) grantOne(request *Request) (takes match.Resources, ok bool) {
	var best *class
	var bestRank float64
	var at int
	for _, class := range c.classes {
		usable := slices.IndexFunc(class.offers, func(offer *Offer) bool { return offer.opens(request) })
		if usable < 0 || !match.Fits(request.Ad, class.ad, c.now) {
			continue
		}
		rank := match.Rank(request.Ad, class.ad, c.now)
		if best == nil || cmp.Or(cmp.Compare(rank, bestRank), cmp.Compare(best.free.Cpus, class.free.Cpus), cmp.Compare(best.free.Memory, class.free.Memory)) > 0 {
			best, bestRank, at = class, rank, usable
		}
	}
	if best == nil {
		return takes, false
	}
	offer := best.offers[at]
	best.offers[at] = best.offers[0]
	if best.offers = best.offers[1:]; len(best.offers) == 0 {
		delete(c.byKey, classKey{best.signature, best.free})
		c.classes = slices.DeleteFunc(c.classes, func(other *class) bool { return other == best })
	}
	takes = match.Consumption(request.Ad, best.ad, c.now)
	c.file(offer, best.signature, best.free.Minus(takes))

	index, known := c.byPair[pair{request, offer}]
	if !known {
		index, c.byPair[pair{request, offer}] = len(c.grants), len(c.grants)
		c.grants = append(c.grants, Grant{Request: request, Offer: offer})
	}
	c.grants[index].Count++
	c.grants[index].Takes = c.grants[index].Takes.Plus(takes)
	return takes, true
}
