package policy

import (
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// A Latch remembers since when an expression has had its value. The zero value has seen none.
type Latch struct {
	value classad.Value
	since time.Time
}

// Note takes the expression's value.
func (l *Latch) Note(now time.Time, value classad.Value) {
	was, wasDefined := l.value.AsInt()
	is, defined := value.AsInt()
	if l.value = value; l.since.IsZero() || was != is || wasDefined != defined {
		l.since = now
	}
}

// TrueFor returns how long the expression has been true, or 0.
func (l *Latch) TrueFor(now time.Time) time.Duration {
	if !l.value.IsTrue() {
		return 0
	}
	return now.Sub(l.since)
}

// Describe sets <name>Time, and <name>Value too unless the expression is a plain value itself.
func (l *Latch) Describe(name string, plain bool, ad *job.Changes) {
	if _, defined := l.value.AsInt(); !defined {
		return
	}
	if ad.Int(name+"Time", l.since.Unix()); !plain {
		ad.Expr(name+"Value", classad.Literal(l.value))
	}
}
