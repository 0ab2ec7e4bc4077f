package startd

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/cgroup"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// openCgroups chooses how jobs are tracked and limited, and says so in the log and the machine's ad.
func (s *startd) openCgroups() {
	var ad job.Changes
	var err error
	mechanism := "sampling"
	if s.cgroups, err = cgroup.Open(s.tuned().enforce.cgroupPrefix, s.env.Dirs.CgroupRecord(), s.env.Logger); err != nil {
		s.env.Logger.Info("jobs are measured by sampling", "interval", s.tuned().polling, "reason", err, "memory_limits", s.tuned().enforce.memory)
		ad.Text("JobTrackingReason", err.Error())
	} else {
		mechanism = s.cgroups.Mechanism()
		s.env.Logger.Info("jobs are measured by "+mechanism, "cgroup", s.cgroups.Dir(), "memory_limits", s.tuned().enforce.memory)
	}
	ad.Text("JobTracking", mechanism)
	ad.Bool("CgroupEnforced", s.cgroups != nil)
	s.facts = s.facts.With(&ad)
}

func (s *startd) closeCgroups() {
	if s.cgroups != nil {
		s.cgroups.Close()
	}
}

// A meter measures one run, and says when it has passed a limit.
type meter struct {
	*tracking.Tree
	limits  limits
	group   *cgroup.Group // or nil
	overrun chan struct{}
	diskKB  atomic.Int64 // the most seen
	stop    func()
}

// newMeter is called before the job is launched.
func (s *startd) newMeter(r *run, user account.Account, dir string) *meter {
	m := &meter{limits: s.tuned().enforce.limitsOf(r.Job, r.Slot, s.personal()), overrun: make(chan struct{}, 1)}
	if s.cgroups != nil {
		var err error
		shape := cgroup.Shape{UID: user.UID, Cpus: job.Of(r.Slot).Int("Cpus"), MemoryKB: m.limits.memory.kb}
		if m.group, err = s.cgroups.Take(shape); err != nil {
			s.env.Logger.Warn("a job is measured by sampling", "job", job.FromKey(r.ID.Job), "reason", err)
		}
	}
	m.Tree = s.tracker.Begin(dir, m.group)

	// Most jobs of a busy machine end before there is anything to measure.
	ctx, cancel := context.WithCancel(s.ctx)
	start := time.AfterFunc(s.tuned().polling/2, func() {
		m.Watch(ctx, m.limits.memory.kb, m.judge)
		m.watchDisk(ctx, s.tuned().polling, func() (*wire.TaskReply, error) {
			return s.files.Do(ctx, user, delegate.Call{Task: &wire.Task{Task: &wire.Task_Measure{Measure: dir}}})
		})
	})
	m.stop = func() { start.Stop(); cancel() }
	return m
}

// watchDisk returns at once. No goroutine is kept between two measurements.
func (m *meter) watchDisk(ctx context.Context, polling time.Duration, measure func() (*wire.TaskReply, error)) {
	var after func(pause, earlier time.Duration)
	after = func(pause, earlier time.Duration) {
		time.AfterFunc(pause, func() {
			if ctx.Err() != nil {
				return
			}
			began := time.Now()
			reply, _ := measure() // a delegate that was lost is replaced by the next time
			// One slow measurement is not the directory's doing: a delegate had to start, or the machine was busy.
			took := time.Since(began)
			m.diskKB.Store(max(m.diskKB.Load(), reply.GetUsage().GetDiskKb()))
			m.judge(m.Usage())
			after(diskPause(min(took, earlier), polling), took)
		})
	}
	after(polling/2, 0)
}

func (m *meter) judge(used tracking.Usage) {
	if m.limits.verdict(used, m.diskKB.Load()) != nil {
		flow.Signal(m.overrun)
	}
}

// enclosure returns the job's cgroup, if it has one.
func (m *meter) enclosure() delegate.Enclosure {
	if m.group == nil {
		return nil
	}
	return m.group
}

// end kills what is left of the job. See [tracking.Tree.End].
func (m *meter) end(sure bool) {
	m.stop()
	m.End(sure)
}

// progress returns the usage of a job that is running.
func (m *meter) progress() *wire.Usage {
	used := m.Usage()
	return &wire.Usage{UserMicros: used.CPU.Microseconds(), PeakMemoryKb: used.PeakKB, DiskKb: m.diskKB.Load()}
}

// settle fills in the usage of a job that has ended, and returns why it is to be held, if it is.
func (m *meter) settle(launched delegate.Launched, usage *wire.Usage) *wire.Failure {
	exit, used := launched.Wait(), m.Usage()
	if exit.PeakKB <= launched.InheritedKB {
		exit.PeakKB = min(exit.TouchedKB, exit.PeakKB)
	}
	usage.UserMicros, usage.SystemMicros = max(exit.User, used.CPU-exit.System).Microseconds(), exit.System.Microseconds()
	usage.PeakMemoryKb, usage.DiskKb = m.limits.peakKB(used, exit.PeakKB), m.diskKB.Load()
	return m.limits.verdict(used, usage.DiskKb)
}
