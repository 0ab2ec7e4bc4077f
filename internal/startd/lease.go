package startd

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A schedd that hears nothing for a job's lease runs the job elsewhere, so by then the run here must be dead.
// The lease is counted from the sending of the last ping that was answered, on a clock that runs during sleep.

// longestWatch bounds how late a machine that has slept notices, since timers stand still meanwhile.
const longestWatch = 10 * time.Second

// life returns how long after a renewal a run must be killed, which leaves time to do it.
func life(lease time.Duration) time.Duration { return lease - min(lease/10, 30*time.Second) }

func (l *link) ping() {
	l.pinged = process.Uptime()
	l.report(&wire.Report{Report: &wire.Report_Ping{Ping: int64(l.pinged)}})
}

// watchLease makes sure that the leases are checked soon enough for a new run.
func (l *link) watchLease(r *run) {
	l.checkWithin(min(r.lease/4, longestWatch))
}

func (l *link) checkWithin(delay time.Duration) {
	due := process.Uptime() + delay
	if l.watchAt != 0 && l.watchAt <= due {
		return
	}
	if l.watch != nil {
		l.watch.Stop()
	}
	l.watchAt, l.watch = due, time.AfterFunc(delay, l.checkLeases)
}

func (l *link) checkLeases() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watchAt = 0
	now, renew := process.Uptime(), false
	for _, r := range l.runs {
		if r.claim == nil {
			continue
		}
		// The order to start was sent over a live connection, after the claim was offered.
		left := max(l.renewed, r.offered) + life(r.lease) - now
		if left <= 0 {
			r.stop("The job's lease ran out while its schedd was out of reach", 0)
			continue
		}
		renew = renew || now-l.pinged >= min(r.lease/5, time.Minute)
		l.checkWithin(min(left, r.lease/4, longestWatch))
	}
	if renew {
		l.ping()
	}
}
