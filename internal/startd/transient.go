package startd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/allocation"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// A tenure says when a machine leaves its pool of its own accord. A zero field means never.
type tenure struct {
	idle     time.Duration // with no claim
	deadline int64         // in seconds since 1970
	margin   time.Duration
}

func (k *knobs) tenure() tenure {
	return tenure{config.Read(k, k.Seconds, "STARTD_NOCLAIM_SHUTDOWN"), config.Read(k, k.Int, "STARTD_DEADLINE"), config.Read(k, k.Seconds, "STARTD_DEADLINE_MARGIN")}
}

func (t tenure) limited() bool { return t.idle > 0 || t.deadline > 0 }

func (t tenure) describe(ad job.Packed) job.Packed {
	if t.deadline <= 0 {
		return ad
	}
	return allocation.Limit(ad, t.deadline, int64(t.margin/time.Second))
}

// withinTenure finds work until the tenure ends, and then returns a [daemon.ErrIdle].
func (s *startd) withinTenure(ctx context.Context, findWork func(context.Context) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	if s.tenure.limited() && runtime.GOOS != "windows" {
		s.heedWarnings()
	}
	if s.tenure.deadline > 0 {
		go func() {
			// A timer stands still while the machine sleeps, and the clock does not.
			for deadline := time.Unix(s.tenure.deadline, 0); flow.Pause(ctx, min(time.Until(deadline), time.Minute)); {
				if !time.Now().Before(deadline) {
					end(fmt.Errorf("%w: this machine's deadline has come", daemon.ErrIdle))
				}
			}
		}()
	}
	if s.tenure.idle > 0 {
		go func() {
			s.awaitIdleness(ctx)
			end(fmt.Errorf("%w: this machine has had no job for %v", daemon.ErrIdle, s.tenure.idle))
		}()
	}
	err := findWork(ctx)
	if cause := context.Cause(ctx); err == nil && errors.Is(cause, daemon.ErrIdle) {
		return cause
	}
	return err
}

// heedWarnings notes each SIGCONT, which Slurm sends to all the processes of an allocation before any gets SIGTERM.
func (s *startd) heedWarnings() {
	continued := make(chan os.Signal, 1)
	process.Notify(continued, "SIGCONT")
	go func() {
		for range continued {
			s.forewarned.Store(new(time.Now()))
		}
	}()
}

// awaitIdleness returns when the machine has long had no claim, and no result for a schedd. It then takes no more.
func (s *startd) awaitIdleness(ctx context.Context) {
	// A short time of idleness could otherwise be over before the manager has heard of the machine.
	const greetingPatience = time.Minute
	began := time.Now()
	known := func() bool {
		_, err := s.uplink.Manager()
		return err == nil || time.Since(began) > greetingPatience
	}
	var grant uint64
	vacant := func() bool { return s.booksEmpty() && s.machine.Used().Cpus == 0 }
	disturbed := func() bool { return !vacant() || s.lastGrant != grant }
	for idle := false; !idle && s.await(ctx, func() bool { grant = s.lastGrant; return vacant() }) == nil; {
		quiet, cancel := context.WithTimeout(ctx, s.tenure.idle)
		expired := s.await(quiet, disturbed) != nil
		cancel()
		s.mu.Lock()
		if idle = expired && known() && !disturbed() && ctx.Err() == nil; idle {
			s.stopping = true
			for _, l := range s.links {
				l.book.Close("")
			}
		}
		s.mu.Unlock()
	}
}

// endedWithMachine reports whether a job was ended by what is ending the startd. Slurm signals all the processes of an
// allocation at once, so a job may die a moment before the startd hears; that must not count as its outcome.
func (r *run) endedWithMachine(launched delegate.Launched) bool {
	if !r.link.tenure.limited() {
		return false
	}
	var patience time.Duration
	if exit := launched.Wait(); exit.BySignal || exit.Code > 128 {
		patience = time.Second
	} else if exit.Code != 0 {
		patience = 50 * time.Millisecond
	}
	if warned := r.link.forewarned.Load(); warned != nil { // a job may answer SIGTERM with the status 0
		patience = max(patience, time.Until(warned.Add(3*time.Second)))
	}
	select {
	case <-r.link.leaving:
		patience = time.Second
	default:
	}
	return patience > 0 && !flow.Pause(r.asked, patience)
}
