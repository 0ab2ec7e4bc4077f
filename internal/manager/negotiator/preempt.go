package negotiator

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A hunt is the claims that one request might evict, the best first.
type hunt struct {
	targets []*target
	partial bool // they are a sample
	caught  bool // one has been evicted
	random  bool // the sample was not of the worst priorities
	byClaim map[*tenancy]*target
	bySite  map[*site][]*tenancy // where all of them together might make room
}

type target struct {
	*tenancy
	eviction Eviction
	retiring bool // its job still has time that it was promised
	liking   liking
	score    float64 // by PREEMPTION_RANK
}

// A huntingRange is the lots in which a cycle hunts, those of the worst priority first.
type huntingRange struct {
	lots   []*lot
	sample int // the most claims in one hunt
}

// appraisals is about how many claims a cycle looks at in vain. Where all the requests times all the claims would be
// more, each request sees a sample: first of the worst priorities, and then from a place that moves with the clock.
const (
	appraisals  = 100_000
	leastSample = 32
)

// preempt evicts jobs for the requests that found no free slot, in the order in which those are served.
func (c *cycle) preempt(estates []*estate) {
	r := huntingRange{sample: max(appraisals/max(len(c.wants), 1), leastSample)}
	for _, e := range estates {
		if c.byPriority() || e.choosy {
			r.lots = append(r.lots, e.lots...)
		}
	}
	slices.SortStableFunc(r.lots, func(a, b *lot) int {
		return cmp.Compare(b.holder.Priority, a.holder.Priority)
	})
	c.serve(func() bool { return len(r.lots) > 0 }, func(w *want) bool {
		if w.prey == nil {
			w.prey = c.hunt(w, r, false)
		}
		h := w.prey
		for ; len(h.targets) > 0; h.targets = h.targets[1:] {
			if found := c.evictable(w, h.targets[0]); found != nil {
				c.evict(w, found)
				h.caught = true
				return true
			}
		}
		if w.prey, c.Timed = nil, c.Timed || h.partial; h.partial && (h.caught || !h.random) {
			w.prey = c.hunt(w, r, h.random || !h.caught)
		}
		return w.prey != nil
	})
}

// MayPreempt reports whether a job could be evicted from a root slot.
func (r *Rules) MayPreempt(root *classad.Ad) bool {
	return r.Preempts && (r.byPriority() || varies(root.Get("Rank")))
}

// byPriority reports whether PREEMPTION_REQUIREMENTS can ever be true.
func (r *Rules) byPriority() bool {
	if r.PreemptionRequirements == nil {
		return false
	}
	value, constant := r.PreemptionRequirements.Constant()
	return !constant || value.IsTrue()
}

// from yields all of a list, beginning somewhere in it.
func from[T any](list []T, start uint64) iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range uint64(len(list)) {
			if !yield(list[(start%uint64(len(list))+i)%uint64(len(list))]) {
				return
			}
		}
	}
}

// exposed yields the claims that a request may have a right to, and whether it has the better priority.
func (c *cycle) exposed(w *want, lots []*lot, start uint64) iter.Seq2[*tenancy, bool] {
	return func(yield func(*tenancy, bool) bool) {
		ranks, byPriority := map[*estate]float64{}, c.byPriority()
		for l := range from(lots, start) {
			e, better := l.estate, byPriority && w.by.Priority < l.holder.Priority
			if !better && !e.choosy {
				continue
			}
			mine := c.chargeIn(w, e)
			if mine == nil {
				continue
			}
			rank, known := ranks[e]
			if !known {
				rank = match.Rank(e.ad, w.Ad, c.Now)
				ranks[e] = rank
			}
			if better = better && c.precedes(*mine, l.charge, false); !better && rank <= l.lowest {
				continue
			}
			for t := range from(l.claims, start) {
				if t.Busy && !t.spoken && (rank > t.Rank || rank == t.Rank && better) && !yield(t, better) {
					return
				}
			}
		}
	}
}

func (c *cycle) hunt(w *want, r huntingRange, random bool) *hunt {
	h, jobAd := &hunt{random: random, byClaim: map[*tenancy]*target{}, bySite: map[*site][]*tenancy{}}, c.suitor(w)
	var start uint64
	if random {
		start = rand.NewPCG(uint64(c.Now.UnixNano()), c.lastServed+uint64(len(c.Recalls))).Uint64()
	}
	left := r.sample
	for t, better := range c.exposed(w, r.lots, start) {
		if left--; left < 0 {
			h.partial = true
			break
		}
		if found := c.appraise(w, t, jobAd, better); found != nil {
			h.targets, h.byClaim[t] = append(h.targets, found), found
		}
	}
	slices.SortStableFunc(h.targets, func(a, b *target) int {
		return cmp.Or(trueFirst(!a.retiring, !b.retiring), compareLikings(a.liking, b.liking), cmp.Compare(a.eviction, b.eviction), cmp.Compare(b.score, a.score))
	})
	for _, t := range h.targets {
		h.bySite[t.on] = append(h.bySite[t.on], t.tenancy)
	}
	return h
}

// appraise returns nil for a claim that a request has no right to.
func (c *cycle) appraise(w *want, t *tenancy, jobAd *classad.Ad, betterPriority bool) *target {
	slot, found := c.incumbent(t), &target{tenancy: t, eviction: ByRank}
	// The slot's own Rank, which may differ from that of the whole machine, has the last word.
	if rank := match.Rank(slot, w.Ad, c.Now); rank < t.Rank || rank == t.Rank && !betterPriority {
		return nil
	} else if rank == t.Rank {
		found.eviction = ByPriority
	}
	found.retiring = job.Attributes{My: slot, Now: c.Now}.Int("RetirementTimeRemaining") > 0
	found.liking, found.score = c.liking(w.Ad, slot, c.Now), score(c.PreemptionRank, slot, jobAd, c.Now)
	return found
}

// evictable returns what must go for a request to have a target's place, or nil if it may not.
func (c *cycle) evictable(w *want, first *target) *clearance {
	h := w.prey
	if first.spoken || h.bySite[first.on] == nil {
		return nil
	}
	candidates := []*tenancy{first.tenancy}
	if c.PreemptsSeveral {
		candidates = h.bySite[first.on]
	}
	found := c.clear(w, first.on, candidates, func(t *tenancy, mine Charge) bool {
		return h.byClaim[t].eviction == ByRank || c.precedes(mine, t.Charge, false) && c.sanctioned(w, t)
	})
	if found == nil && c.PreemptsSeveral {
		delete(h.bySite, first.on)
	}
	return found
}

// sanctioned asks PREEMPTION_REQUIREMENTS about a claim that the books already count as gone.
func (c *cycle) sanctioned(w *want, t *tenancy) bool {
	c.post(t.Charge, 1)
	defer c.post(t.Charge, -1)
	allowed := classad.Env{My: c.incumbent(t), Target: c.suitor(w), Now: c.Now}.Eval(c.PreemptionRequirements).IsTrue()
	c.Timed = c.Timed || !allowed && c.awaitsTime()
	return allowed
}

// awaitsTime reports whether PREEMPTION_REQUIREMENTS may become true with nothing said.
func (r *Rules) awaitsTime() bool {
	for ref := range r.PreemptionRequirements.References() {
		if ref.Name == runTime {
			return true
		}
	}
	return r.PreemptionRequirements.Volatile()
}

var runTime = classad.NameOf("TotalJobRunTime")

func (c *cycle) evict(w *want, found *clearance) {
	targets := w.prey.byClaim
	if !c.PreemptsEarly && slices.ContainsFunc(found.claims, func(t *tenancy) bool { return targets[t].retiring }) {
		c.Timed = true
		c.bespeak(w, found, Earmark{Retirement: true}, func(*tenancy) Eviction { return NoEviction })
		return
	}
	c.bespeak(w, found, Earmark{Evicts: true}, func(t *tenancy) Eviction { return targets[t].eviction })
}

// suitor returns a request's ad as the expressions for preemption see it.
func (b *books) suitor(w *want) *classad.Ad {
	ad := b.describe(w.Ad, "Submitter", w.by)
	ad.SetValue("SubmittorPrio", classad.Real(w.by.Priority)) // as old configurations spell it
	ad.SetValue("SubmitterNegotiatingGroup", classad.String(w.by.group.own.name))
	ad.SetValue("SubmitterAutoregroup", classad.Bool(false))
	if b.regroups(Charge{Submitter: w.Submitter, Weight: 1}) {
		ad.SetValue("SubmitterNegotiatingGroup", classad.String(RootGroup))
		ad.SetValue("SubmitterAutoregroup", classad.Bool(true))
	}
	return ad
}

// incumbent is the same for a claimed slot.
func (b *books) incumbent(t *tenancy) *classad.Ad {
	if t.ad == nil {
		var err error
		if t.ad, err = t.Own.Unpack(t.on.Ad); err != nil {
			t.ad = t.on.Ad.Child()
		}
		if has := job.Of(t.ad); has.Int("JobStart") > 0 { // a machine does not report each second that passes
			t.ad.SetValue("TotalJobRunTime", classad.Int(max(b.Now.Unix()-has.Int("JobStart")-has.Int("TotalJobSuspendTime"), 0)))
		}
	}
	s := b.submitter(t.Charge.Submitter)
	ad := b.describe(t.ad, "Remote", s)
	if ad.Get("RemoteNegotiatingGroup") == nil {
		ad.SetValue("RemoteNegotiatingGroup", classad.String(s.group.own.name))
		ad.SetValue("RemoteAutoregroup", classad.Bool(false))
	}
	return ad
}

func (b *books) describe(base *classad.Ad, side string, s *submitter) *classad.Ad {
	ad := base.Child()
	ad.SetValue(side+"UserPrio", classad.Real(s.Priority))
	ad.SetValue(side+"UserResourcesInUse", classad.Real(s.used))
	ad.SetValue(side+"UserFloor", classad.Real(s.Floor))
	ad.SetValue(side+"Group", classad.String(s.group.own.name))
	ad.SetValue(side+"GroupResourcesInUse", classad.Real(s.group.own.used))
	ad.SetValue(side+"GroupQuota", classad.Real(s.group.own.quota))
	return ad
}
