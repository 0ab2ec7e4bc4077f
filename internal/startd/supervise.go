package startd

import (
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A freeze is whether a run's processes stand still.
type freeze struct {
	frozen    bool
	byMachine string // why, if the machine's policy wants that
}

func (r *run) wantsFrozen() (wanted freeze) {
	if stored := r.frozen.Load(); stored != nil {
		wanted = *stored
	}
	return wanted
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
	reported freeze
}

// await returns when the first process has ended, and reports whether it was made to.
func (r *run) await(launched delegate.Launched, m *meter) (stopped bool) {
	// Usage is reported soon, and then ever less often, since each report is a commit for the schedd.
	const longestSilence = 5 * time.Minute
	s, settings := &supervisor{run: r, meter: m, began: time.Now()}, r.link.tuned()
	silence := settings.polling + settings.polling/4
	report := time.After(silence)
	r.meter.Store(m)
	for s.follow(); r.asked.Err() == nil; {
		select {
		case <-launched.Done():
			return r.endedWithMachine(launched)
		case <-m.overrun:
			launched.Kill()
			<-launched.Done()
			return false
		case <-r.asked.Done():
		case <-r.steered:
			s.follow()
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
	order := r.stopped.Load()
	if !order.Now {
		launched.Signal(killSignal(job.Of(r.latest.Load()), order.Status))
	}
	if !s.frozenAt.IsZero() && order.Code != 0 { // the machine's own evictions log that
		s.setFrozen(freeze{})
	} else if !s.frozenAt.IsZero() {
		r.freeze(m, false)
	}
	select {
	case <-launched.Done():
	case <-r.forced.Done():
		launched.Kill()
	}
	return true
}

// killSignal returns the signal that asks a job to end, given the status that it is being stopped for.
func killSignal(has job.Attributes, becomes job.Status) syscall.Signal {
	for _, name := range []string{map[job.Status]string{job.Removed: "RemoveKillSig", job.Held: "HoldKillSig"}[becomes], "KillSig"} {
		if number := has.Int(name); number > 0 {
			return syscall.Signal(number)
		}
		if signal, ok := process.SignalNamed(strings.ToUpper(has.Text(name))); ok {
			return signal
		}
	}
	return syscall.SIGTERM
}

// follow brings the run into line with what the schedd and the machine's policy have said of it.
func (s *supervisor) follow() {
	// DAGMan edits its own job several times a second, and has no use for the copy.
	if ad := s.latest.Load(); ad != s.described && job.Of(ad).Int("JobUniverse") != job.Scheduler {
		s.described = ad
		_ = s.link.writeAs(s.asked, s.as.Account, filepath.Join(s.setup.stage.Scratch, transfer.JobAdName), longForm(ad)) // the job may have done anything to its directory
	}
	s.setFrozen(s.wantsFrozen())
}

func (s *supervisor) setFrozen(wanted freeze) {
	if wanted == s.reported {
		return
	}
	report := &wire.Freeze{Frozen: wanted.frozen, ByMachine: wanted.byMachine}
	if wanted.frozen != s.reported.frozen {
		if wanted.frozen {
			s.frozenAt = time.Now()
		} else {
			s.began, s.frozenAt = s.began.Add(time.Since(s.frozenAt)), time.Time{}
		}
		report.Processes = int32(s.freeze(s.meter, wanted.frozen))
	}
	s.reported = wanted
	s.link.update(func() { s.link.book.Frozen(s.Run, report) })
}

// freeze stops or continues a run's processes, and returns how many there were.
func (r *run) freeze(m *meter, frozen bool) int {
	if c := r.container; c != nil && c.runtime.IsEngine() {
		return c.vessel.line.Freeze(frozen)
	}
	return m.Freeze(frozen)
}

func (s *supervisor) overtime() <-chan time.Time {
	allowed, limited := job.Of(s.described).Value("AllowedExecuteDuration").AsInt()
	if !limited || !s.frozenAt.IsZero() {
		return nil
	}
	return time.After(job.Seconds(allowed) - time.Since(s.began))
}
