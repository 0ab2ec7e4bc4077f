package match

import (
	"iter"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
)

var cpus, memory, disk = classad.NameOf("Cpus"), classad.NameOf("Memory"), classad.NameOf("Disk")

// A Probe is a slot's ad that notes whether its cores, memory or disk are read. What is evaluated without reading those
// holds for the same slot with any other amounts.
type Probe struct {
	Slot *classad.Ad
	Read bool
}

// Lookup makes a Probe a [classad.Scope].
func (p *Probe) Lookup(name classad.Name) *classad.Expr {
	p.Read = p.Read || name == cpus || name == memory || name == disk
	return p.Slot.Lookup(name)
}

// All serves an expression that reads the slot as a whole.
func (p *Probe) All() iter.Seq2[string, *classad.Expr] {
	p.Read = true
	return p.Slot.All()
}

// A Need rules out, with no evaluation, most of the slots that a job does not fit among those that differ only in their cores,
// memory and disk. The zero value rules out none.
type Need struct {
	never              bool
	cpus, memory, disk float64 // the least
}

// Allows is false only if [Fits] would be.
func (n Need) Allows(has Resources) bool {
	return !n.never && float64(has.Cpus) >= n.cpus && float64(has.Memory) >= n.memory && float64(has.Disk) >= n.disk
}

// NeedOf takes apart the Requirements of both sides. It costs about as much as three calls of [Fits].
func NeedOf(jobAd, slot *classad.Ad, now time.Time) Need {
	a := analysis{jobAd: jobAd, slot: Probe{Slot: slot}, now: now, left: mostClauses}
	a.require(jobAd.Lookup(requirements), jobAd)
	a.require(slot.Lookup(requirements), slot)
	return a.Need
}

// An analysis learns nothing from clauses past mostClauses, or from one that takes more than clauseSteps.
const (
	mostClauses = 100
	clauseSteps = 2000
)

type analysis struct {
	Need
	jobAd *classad.Ad
	slot  Probe
	now   time.Time
	left  int
}

// require notes that an expression of one of the two ads must be true.
func (a *analysis) require(clause *classad.Expr, home *classad.Ad) {
	if a.left--; a.left < 0 || a.never {
		return
	}
	if ref, ok := clause.Reference(); ok && a.least(clause, home) == nil {
		home = a.holder(ref, home)
		a.require(home.Lookup(ref.Name), home)
		return
	}
	switch operator, operands := clause.Operands(); {
	case operator == "&&":
		for _, operand := range operands {
			a.require(operand, home)
		}
	case (operator == ">=" || operator == ">") && a.bound(operands[0], operands[1], home):
	case (operator == "<=" || operator == "<") && a.bound(operands[1], operands[0], home):
	default:
		value, settled := a.eval(clause, home)
		a.never = settled && !value.IsTrue()
	}
}

// holder returns the ad in which a reference is looked up.
func (a *analysis) holder(ref classad.Reference, home *classad.Ad) *classad.Ad {
	switch {
	case ref.Scope == classad.My || ref.Scope == classad.Unscoped && home.Lookup(ref.Name) != nil:
		return home
	case home == a.jobAd:
		return a.slot.Slot
	}
	return a.jobAd
}

// least returns the bound on the amount that an expression names, or nil if it is something else.
func (a *analysis) least(amount *classad.Expr, home *classad.Ad) *float64 {
	switch ref, ok := amount.Reference(); {
	case !ok || a.holder(ref, home) == a.jobAd:
	case ref.Name == cpus:
		return &a.cpus
	case ref.Name == memory:
		return &a.memory
	case ref.Name == disk:
		return &a.disk
	}
	return nil
}

// bound reports whether the greater side of a comparison is one of the slot's amounts, and notes how much that must be.
func (a *analysis) bound(greater, lesser *classad.Expr, home *classad.Ad) bool {
	least := a.least(greater, home)
	if least == nil {
		return false
	}
	value, settled := a.eval(lesser, home)
	if amount, ok := value.AsReal(); settled && ok && amount > *least {
		*least = amount
	}
	return true
}

// eval also reports whether the value would be the same with any amounts.
func (a *analysis) eval(expr *classad.Expr, home *classad.Ad) (_ classad.Value, settled bool) {
	env := classad.Env{My: a.jobAd, Target: &a.slot, Now: a.now, MaxSteps: clauseSteps}
	if home != a.jobAd {
		env.My, env.Target = env.Target, env.My
	}
	a.slot.Read = false
	value := env.Eval(expr)
	return value, !a.slot.Read && value.Kind() != classad.ErrorKind
}
