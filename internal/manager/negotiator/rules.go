package negotiator

import (
	"math"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// Rules is what the site has configured. The zero value shares the pool by priority alone.
// In the expressions, which may be nil, MY is a slot and TARGET a job.
type Rules struct {
	PreJobRank, PostJobRank *classad.Expr // with no PreJobRank, the slot's own Rank takes its place

	Preempts                               bool
	PreemptionRequirements, PreemptionRank *classad.Expr
	PreemptsEarly                          bool // a job is told to go while it still has retirement time
	PreemptsSeveral                        bool // for one job, on a partitionable slot

	Groups          Groups
	Oversubscribed  bool          // static quotas are not scaled down to their parent's
	GroupSort       *classad.Expr // of a group's ad
	Limit           func(name string) (bound float64, bounded bool)
	IgnoreWeighting bool // every slot counts as 1
}

// Weight returns what a slot counts for.
func (r *Rules) Weight(slot classad.Scope) float64 {
	if r.IgnoreWeighting {
		return 1
	}
	return match.Weight(slot)
}

// Mentions returns what the expressions may read of a slot, as Own, and of a job.
func (r *Rules) Mentions() match.Mentions {
	return mentionsOf(r.PreJobRank, r.PostJobRank, r.PreemptionRequirements, r.PreemptionRank)
}

func mentionsOf(exprs ...*classad.Expr) match.Mentions {
	const holder = "NegotiatorExpression"
	all := match.Mentions{Own: match.Names{}, Target: match.Names{}}
	for _, expr := range exprs {
		if expr != nil {
			ad := classad.NewAd()
			ad.Set(holder, expr)
			found := match.Follow(ad, match.NamesOf(holder))
			delete(found.Own, classad.NameOf(holder))
			all.Own.Add(found.Own)
			all.Target.Add(found.Target)
			all.Volatile = all.Volatile || found.Volatile
		}
	}
	return all
}

// score evaluates one of the site's ranks. What is not a number comes last.
func score(rank *classad.Expr, slot, job classad.Scope, now time.Time) float64 {
	if rank == nil {
		return 0
	}
	value, ok := classad.Env{My: slot, Target: job, Now: now}.Eval(rank).AsReal()
	if !ok || math.IsNaN(value) {
		return math.Inf(-1)
	}
	return value
}

// A liking says how good a slot is for a job: the higher the better, from left to right.
type liking [3]float64

func (r *Rules) liking(job, slot classad.Scope, now time.Time) liking {
	first := score(r.PreJobRank, slot, job, now)
	if r.PreJobRank == nil {
		first = match.Rank(slot, job, now)
	}
	return liking{first, match.Rank(job, slot, now), score(r.PostJobRank, slot, job, now)}
}

// varies reports whether an expression is more than a constant.
func varies(expr *classad.Expr) bool {
	if expr == nil {
		return false
	}
	_, constant := expr.Constant()
	return !constant
}
