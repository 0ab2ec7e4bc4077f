// Package match is what the manager, the schedd and the startd must agree on: whether a job and a
// slot suit each other, how much of the slot the job takes, and which attributes can affect either answer.
package match

import (
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

var (
	requirements = classad.NameOf("Requirements")
	rank         = classad.NameOf("Rank")
)

// Fits reports whether the Requirements of both sides hold.
func Fits(job, slot classad.Scope, now time.Time) bool {
	return classad.Env{My: job, Target: slot, Now: now}.Attr(requirements).IsTrue() &&
		classad.Env{My: slot, Target: job, Now: now}.Attr(requirements).IsTrue()
}

// StartsLocally reports whether a schedd would now start a job of the local or the scheduler universe.
func StartsLocally(jobAd, schedd classad.Scope, now time.Time) bool {
	start := "StartLocalUniverse"
	if job.Of(jobAd).Int("JobUniverse") == job.Scheduler {
		start = "StartSchedulerUniverse"
	}
	return job.Attributes{My: schedd, Target: jobAd, Now: now}.Bool(start, false) &&
		job.Attributes{My: jobAd, Target: schedd, Now: now, MaxSteps: 20_000}.Bool("Requirements", false)
}

// Rank returns how much a job likes a slot. A rank that is not a number counts as 0.
func Rank(job, slot classad.Scope, now time.Time) float64 {
	value, _ := classad.Env{My: job, Target: slot, Now: now}.Attr(rank).AsReal()
	return value
}

// Resources is a share of a machine. Memory is in MiB and Disk in KiB.
type Resources struct{ Cpus, Memory, Disk int64 }

// Of returns what a slot has.
func Of(slot classad.Scope) Resources {
	has := job.Of(slot)
	return Resources{has.Int("Cpus"), has.Int("Memory"), has.Int("Disk")}
}

// Consumption returns what a job takes when it is given part of a slot: its request, rounded up by the
// slot's Consumption expressions so that claims suit more jobs, but never past what the slot has.
func Consumption(jobAd, slot classad.Scope, now time.Time) Resources {
	has, takes := Of(slot), job.Attributes{My: slot, Target: jobAd, Now: now}
	return Resources{
		Cpus:   min(max(takes.Int("ConsumptionCpus"), 1), has.Cpus),
		Memory: min(max(takes.Int("ConsumptionMemory"), 1), has.Memory),
		Disk:   min(max(takes.Int("ConsumptionDisk"), 1), has.Disk),
	}
}

// Plus returns the sum.
func (r Resources) Plus(more Resources) Resources {
	return Resources{r.Cpus + more.Cpus, r.Memory + more.Memory, r.Disk + more.Disk}
}

// Minus returns the difference.
func (r Resources) Minus(less Resources) Resources {
	return r.Plus(Resources{-less.Cpus, -less.Memory, -less.Disk})
}

// Exhausted reports whether something that every job needs has run out.
func (r Resources) Exhausted() bool { return r.Cpus <= 0 || r.Memory <= 0 || r.Disk <= 0 }

// Over returns a slot's ad as it would be with these resources.
func (r Resources) Over(slot *classad.Ad) *classad.Ad {
	ad := slot.Child()
	ad.SetValue("Cpus", classad.Int(r.Cpus))
	ad.SetValue("Memory", classad.Int(r.Memory))
	ad.SetValue("Disk", classad.Int(r.Disk))
	return ad
}
