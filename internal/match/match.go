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
