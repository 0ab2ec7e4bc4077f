// Package reporter decides when a schedd is told what. A message costs both ends more than a report does, so while
// the next one is likely to follow soon, reports that keep no slot waiting are held back to share it.
package reporter

import (
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// brief is how long reports are held back after a run that took less.
	brief = 20 * time.Millisecond
	// lively is how long they are held back from a schedd on another machine, while runs end more often than that.
	// Only such a schedd can have enough startds for their messages to matter.
	lively = time.Second
	// longestGap bounds what one pause adds to the mean time between the ends of runs.
	longestGap = 4 * lively
)

// A Reporter passes reports to the mailbox of one connection. It is safe for concurrent use.
type Reporter struct {
	*flow.Mailbox[*wire.Report]
	local bool
	due   *time.Timer

	mu      sync.Mutex
	held    []*wire.Report
	delay   time.Duration // for which they may be held
	lastEnd time.Time
	gap     time.Duration // between the ends of runs, as a moving mean
}

// New returns a reporter for a schedd that is on this machine, or not.
func New(local bool) *Reporter {
	r := &Reporter{Mailbox: flow.NewMailbox[*wire.Report](), local: local, gap: longestGap}
	r.due = time.AfterFunc(brief, r.Flush)
	return r
}

// Ran notes that a run has just ended, and how long it took.
func (r *Reporter) Ran(took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	r.gap, r.lastEnd = (3*r.gap+min(now.Sub(r.lastEnd), longestGap))/4, now
	switch {
	case took < brief:
		r.delay = brief
	case r.gap < lively && !r.local:
		r.delay = lively
	default:
		r.delay = 0
	}
}

// Send passes reports on, now or soon, and in order.
func (r *Reporter) Send(reports []*wire.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.delay == 0 || time.Since(r.lastEnd) > longestGap || slices.ContainsFunc(reports, wire.Pressing) {
		r.release(reports)
		return
	}
	if r.held == nil {
		r.due.Reset(r.delay)
	}
	r.held = append(r.held, reports...)
}

// Flush sends what is held back, as it must be before a run calls the schedd by another way.
func (r *Reporter) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held != nil {
		r.release(nil)
	}
}

func (r *Reporter) release(reports []*wire.Report) {
	r.due.Stop()
	r.Put(append(r.held, reports...)...)
	r.held = nil
}
