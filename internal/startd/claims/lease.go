package claims

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A schedd that hears nothing for a job's lease runs the job elsewhere, so by then the run here must be dead.
// The lease is counted from the sending of the last message that is known to have been heard: a ping that
// was answered, or the offer of the slot that the run was started in.

// longestWatch bounds how late a machine that has slept notices, since timers stand still meanwhile.
const longestWatch = 10 * time.Second

// localDelay allows for a local schedd having noticed the end of a connection before the startd did.
const localDelay = 500 * time.Millisecond

// left returns how long a run may still go on. It ends early enough to leave time for the killing.
func (b *Book) left(now Moment, r *Run) time.Duration {
	if b.answered && b.local {
		return r.lease // so a laptop can sleep for any time
	}
	margin := min(r.lease/10, 30*time.Second)
	return max(b.renewed, r.offered) + r.lease - margin - now.Up
}

func (b *Book) ping(now Moment) {
	b.pinged = now.Up
	b.Tell(&wire.Report{Report: &wire.Report_Ping{Ping: int64(now.Up)}})
}

func (b *Book) watch(now Moment, r *Run) {
	if due := now.Up + min(b.left(now, r), r.lease/4, longestWatch); b.due == 0 || due < b.due {
		b.due = due
	}
}

// NextTick returns the reading of [Moment.Up] at which [Book.Tick] is due, or 0 if it is not.
func (b *Book) NextTick() time.Duration { return b.due }

func (b *Book) expire(now Moment) {
	for _, r := range b.sortedRuns() {
		if r.claim != nil && !r.expired && b.left(now, r) <= 0 {
			r.expired = true
			b.stop(Stop{Run: r, Now: true, Code: job.VacateLost, Why: "The job's lease ran out while its schedd was out of reach"})
		}
	}
}

// Tick renews the leases, and kills the runs whose leases are about to end.
func (b *Book) Tick(now Moment) {
	b.due = 0
	b.expire(now)
	renew := false
	for _, r := range b.runs {
		if r.claim != nil && !r.expired {
			renew = renew || now.Up-b.pinged >= min(r.lease/5, longestWatch)
			b.watch(now, r)
		}
	}
	if renew && !b.local {
		b.ping(now)
	}
}
