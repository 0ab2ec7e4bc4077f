package startd

import (
	"path/filepath"
	"time"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func (r *run) steer(order claims.Steer) {
	if order.Cue != 0 {
		r.node.cue(order.Cue)
	} else if order.Job != nil {
		r.latest.Store(order.Job)
	} else {
		r.frozen.Store(order.Frozen)
	}
	flow.Signal(r.steered)
}

// halt stops the run for a reason of this machine's.
func (r *run) halt(order claims.Stop) { r.link.update(func() { r.stop(order, r.link.grace) }) }

// awaitDeferral returns when it is time for the job to start, or why that has passed.
func (r *run) awaitDeferral() *wire.Failure {
	// Timers stand still while the machine sleeps, and the clock does not.
	const longestNap, tolerance = 10 * time.Second, 2 * time.Second
	for r.asked.Err() == nil {
		start, deadline, deferred := job.Of(r.latest.Load()).Deferral()
		if deferred && time.Since(deadline) > tolerance {
			return &wire.Failure{Code: int32(job.HoldMissedDeferral), Reason: job.MissedDeferral(start, deadline)}
		}
		if !deferred || time.Until(start) <= 0 {
			break
		}
		select {
		case <-time.After(min(time.Until(start), longestNap)):
		case <-r.steered:
		case <-r.asked.Done():
		}
	}
	return nil
}

// A supervisor follows one start of a job's program.
type supervisor struct {
	*run
	meter    *meter
	began    time.Time // moved on by the time for which it stood still
	frozenAt time.Time // or zero
}

// await returns when the first process has ended, and reports whether it was made to.
func (r *run) await(launched delegate.Launched, m *meter) (stopped bool) {
	// Usage is reported soon, and then ever less often, since each report is a commit for the schedd.
	const longestSilence = 5 * time.Minute
	s, settings := &supervisor{run: r, meter: m, began: time.Now()}, r.link.tuned()
	silence := settings.polling + settings.polling/4
	report := time.After(silence)
	var police <-chan time.Time
	if settings.eviction.preempt != nil {
		police = time.Tick(settings.polling)
	}
	for s.follow(); r.asked.Err() == nil; {
		select {
		case <-launched.Done():
			return false
		case <-m.overrun:
			launched.Kill()
			<-launched.Done()
			return false
		case <-r.asked.Done():
		case <-r.steered:
			s.follow()
		case <-police:
			s.police()
		case <-s.overtime():
			allowed := job.Of(r.latest.Load()).Int("AllowedExecuteDuration")
			r.halt(claims.Stop{Status: job.Held, Failure: &wire.Failure{
				Code: int32(job.HoldExecuteDuration), Reason: "The job exceeded allowed execute duration of " + job.Clock(allowed),
			}})
		case <-report:
			measured := &wire.Measured{Run: r.ID, Usage: r.withEarlier(m.progress())}
			r.link.update(func() { r.link.book.Tell(&wire.Report{Report: &wire.Report_Measured{Measured: measured}}) })
			silence = min(2*silence, longestSilence, max(settings.update, settings.polling))
			report = time.After(silence)
		}
	}
	if order := r.stopped.Load(); !order.Now {
		launched.Signal(killSignal(job.Of(r.latest.Load()), order.Status))
	}
	if !s.frozenAt.IsZero() {
		m.Freeze(false)
	}
	select {
	case <-launched.Done():
	case <-r.forced.Done():
		launched.Kill()
	}
	return true
}

// follow brings the run into line with what the schedd has said of it.
func (s *supervisor) follow() {
	if ad := s.latest.Load(); ad != s.described {
		s.described = ad
		task := &wire.Task{Task: &wire.Task_Rewrite{Rewrite: &wire.Rewrite{Path: filepath.Join(s.setup.stage.Scratch, transfer.JobAdName), Content: longForm(ad)}}}
		_, _ = s.link.files.Do(s.asked, s.as.Account, delegate.Call{Task: task}) // the job may have done anything to its directory
	}
	frozen := s.frozen.Load()
	if frozen != s.frozenAt.IsZero() {
		return
	}
	if frozen {
		s.frozenAt = time.Now()
	} else {
		s.began, s.frozenAt = s.began.Add(time.Since(s.frozenAt)), time.Time{}
	}
	processes := s.meter.Freeze(frozen)
	s.link.update(func() { s.link.book.Frozen(now(), s.Run, frozen, processes) })
}

func (s *supervisor) overtime() <-chan time.Time {
	allowed, limited := job.Of(s.described).Value("AllowedExecuteDuration").AsInt()
	if !limited || !s.frozenAt.IsZero() {
		return nil
	}
	return time.After(job.Seconds(allowed) - time.Since(s.began))
}

func (s *supervisor) police() {
	s.link.mu.Lock()
	slot := s.link.book.SlotOf(s.Run)
	s.link.mu.Unlock()
	if order, evict := s.link.tuned().eviction.judge(time.Now(), slot, withUsage(s.described, s.meter.progress())); evict {
		s.halt(order)
	}
}
