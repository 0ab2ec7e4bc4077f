package job

import (
	"time"

	"github.com/kuntur-htc/kuntur/classad"
)

// Attributes reads values from an ad. One that is absent, or of another type, reads as zero.
type Attributes classad.Env

// bookkeepingSteps bounds the evaluation of attributes such as JobPrio and UserLog. A daemon reads those of
// every job while others wait, and they are constants, or nearly so.
const bookkeepingSteps = 500

// Of returns the attributes of an ad that has no target, for bookkeeping: a costly expression reads as an error.
func Of(ad classad.Scope) Attributes { return Attributes{My: ad, MaxSteps: bookkeepingSteps} }

// At returns the attributes as they are at a given time.
func (a Attributes) At(now time.Time) Attributes {
	a.Now = now
	return a
}

// Value evaluates an attribute.
func (a Attributes) Value(name string) classad.Value {
	return classad.Env(a).Attr(classad.NameOf(name))
}

// Int evaluates an attribute as an integer.
func (a Attributes) Int(name string) int64 {
	value, _ := a.Value(name).AsInt()
	return value
}

// Real evaluates an attribute as a real number.
func (a Attributes) Real(name string) float64 {
	value, _ := a.Value(name).AsReal()
	return value
}

// Text evaluates an attribute as a string.
func (a Attributes) Text(name string) string {
	value, _ := a.Value(name).AsString()
	return value
}

// Bool evaluates an attribute as a condition, with a default for one that is undefined.
func (a Attributes) Bool(name string, otherwise bool) bool {
	value := a.Value(name)
	return value.IsTrue() || value.IsUndefined() && otherwise
}

// ID returns the id of the job whose attributes these are.
func (a Attributes) ID() ID { return ID{Cluster: int(a.Int("ClusterId")), Proc: int(a.Int("ProcId"))} }

// Lease returns how long a job's run may go on with its schedd out of reach.
func Lease(ad classad.Scope) time.Duration {
	const usual, shortest, longest = 2400, 2, 365 * 24 * 3600
	seconds, ok := Of(ad).Value("JobLeaseDuration").AsInt()
	if !ok || seconds <= 0 {
		seconds = usual
	}
	return time.Duration(min(max(seconds, shortest), longest)) * time.Second
}
