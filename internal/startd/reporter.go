package startd

import (
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// brief is how long a run may take and still have the report of the next one's start held back, and how long that is held.
const brief = 20 * time.Millisecond

// A reporter passes reports to one connection. While runs are brief, a start waits to share the next message,
// since each message costs the schedd more than the report does. It is safe for concurrent use.
type reporter struct {
	*flow.Mailbox[*wire.Report]
	due *time.Timer

	mu     sync.Mutex
	starts []*wire.Report
	brisk  bool
}

func newReporter() *reporter {
	r := &reporter{Mailbox: flow.NewMailbox[*wire.Report]()}
	r.due = time.AfterFunc(brief, r.flush)
	return r
}

// ran notes how long the last run took.
func (r *reporter) ran(took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.brisk = took < brief
}

func (r *reporter) send(reports []*wire.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.brisk || slices.ContainsFunc(reports, func(report *wire.Report) bool { return report.GetStarted() == nil }) {
		r.release(reports)
		return
	}
	if r.starts == nil {
		r.due.Reset(brief)
	}
	r.starts = append(r.starts, reports...)
}

// flush sends what is held back, as it must be before a run calls the schedd by another way.
func (r *reporter) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.starts != nil {
		r.release(nil)
	}
}

func (r *reporter) release(reports []*wire.Report) {
	r.due.Stop()
	r.Put(append(r.starts, reports...)...)
	r.starts = nil
}
