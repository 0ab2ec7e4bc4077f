package wait

import (
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
)

const (
	// recheckInterval bounds the delay where notification fails, which on NFS it does silently.
	recheckInterval = 250 * time.Millisecond
	// After so many notifications with no quiet spell, the directory counts as busy, and for some rounds the log
	// is polled instead, which costs less. The pause is a hundredth of the wait so far, within bounds.
	manyAlarms, pollRounds      = 8, 64
	shortestPause, longestPause = 5 * time.Millisecond, 25 * time.Millisecond
)

// A follower adds waiting to [eventlog.Follower].
type follower struct {
	path   string
	events *eventlog.Follower

	notifier notifier
	armed    bool
	alarms   int // since the last quiet spell
	polls    int // that are left
	began    time.Time
}

func follow(path string) (*follower, error) {
	events, err := eventlog.Follow(path, eventlog.Position{})
	if err != nil {
		return nil, err
	}
	return &follower{path: path, events: events, began: time.Now()}, nil
}

// awaitChange returns when there may be more to read, or ctx ends.
func (f *follower) awaitChange(ctx context.Context) {
	if f.polls > 0 {
		f.polls--
		time.Sleep(min(max(time.Since(f.began)/100, shortestPause), longestPause))
		return
	}
	if f.armed {
		select {
		case <-f.notifier.changes:
			f.alarms++
		case <-time.After(recheckInterval):
			f.alarms = 0
		case <-ctx.Done():
		}
	}
	if f.alarms > manyAlarms {
		f.polls, f.alarms, f.armed = pollRounds, 0, false
		return
	}
	// The caller reads after this, so no write falls between its reading and the next notification.
	_ = f.notifier.arm(f.path) // failure leaves the work to the timer
	f.armed = true
}

func (f *follower) close() {
	f.notifier.close()
	f.events.Close()
}
