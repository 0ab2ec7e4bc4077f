package startd

import (
	"cmp"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/startd/policy"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// All in this file is called with the lock held.

// A governor applies the machine's policy to its runs, with one timer for all.
type governor struct {
	policySettings
	alarm    *time.Timer
	due      time.Time // what that is set for, or zero
	drains   policy.Drains
	drained  func()          // is called when the present drain is complete
	drain    policy.Progress // as of the last round
	requests int             // for drains, so far
	leaving  bool            // the startd is to stop when its jobs have
	counts   counts
	bedroom  bedroom
}

// counts are the startd's totals.
type counts struct {
	starts, preemptions, forRank, forPriority int64
	cpu                                       time.Duration // of the runs that have ended
}

// A tenancy is a run as the governor knows it.
type tenancy struct {
	policy.Tenant
	settled   time.Time // before this, only an order has it judged
	next      time.Time // when it is judged again, or zero
	retired   bool      // its slot shows no retirement time left
	byUser    bool      // it is suspended
	latecomer bool      // to a drain
	cpu       policy.Meter
}

func (s *startd) allRuns(yield func(*run) bool) {
	for _, l := range s.links {
		for _, r := range l.runs {
			if !yield(r) {
				return
			}
		}
	}
}

func (r *run) rules() *policy.Rules { return r.link.gov.rules[r.Held().SlotID()-1] }

// lodge begins a run's tenancy. Its first judgement waits, or a policy that evicts whatever it starts would spin.
func (r *run) lodge(now time.Time) {
	s := r.link.startd
	r.tenancy = tenancy{Tenant: policy.NewTenant(now), settled: now.Add(s.gov.interval), latecomer: s.gov.drains.Current != nil, cpu: policy.NewMeter(now, 0)}
	s.gov.counts.starts++
	shows := s.gov.retires || r.tenancy.latecomer
	if shows {
		r.show(r.facts(now))
	}
	if shows || !r.rules().Lenient() {
		r.tenancy.next = r.tenancy.settled
		s.wakeAt(r.tenancy.next)
	}
	if s.cron.board.Particular() {
		s.cron.changed = true // its slot may be a new one
		flow.Signal(s.cron.wake)
	}
}

// depart ends a run's tenancy, before its book hears of that.
func (r *run) depart(finished *wire.Finished) {
	finished.ClaimEnded = finished.ClaimEnded || r.tenancy.Leaving()
	r.link.gov.counts.cpu += time.Duration(finished.Usage.GetUserMicros()+finished.Usage.GetSystemMicros()) * time.Microsecond
	if s := r.link.startd; s.gov.drains.Current != nil || s.gov.owned {
		s.wakeAt(time.Now())
	}
}

func (s *startd) wakeAt(at time.Time) {
	if g := &s.gov; !at.IsZero() && (g.due.IsZero() || at.Before(g.due)) {
		g.due = at
		g.alarm.Reset(time.Until(at))
	}
}

// wake is the alarm's function.
func (s *startd) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gov.due = time.Time{}
	s.govern(time.Now(), false)
}

// govern judges the runs that are due, or all, and then the slots that run nothing.
func (s *startd) govern(now time.Time, all bool) {
	g := &s.gov
	draining := s.pursueDrain(now)
	for r := range s.allRuns {
		t := &r.tenancy
		if all && t.settled.After(now) && !t.Leaving() {
			t.next = t.settled
		} else if all || draining && t.Leaving() || !t.next.IsZero() && !t.next.After(now) {
			r.judge(now)
			continue
		}
		s.wakeAt(t.next)
	}
	if draining {
		s.pursueDrain(now) // the last of those that it waited for may have just been evicted
	}
	if s.settleRoots(now) {
		s.announce()
	}
	if g.drains.Current != nil && g.drain.Phase == policy.Drained && g.drained != nil {
		then := g.drained
		g.drained = nil
		then()
	}
}

// facts returns what a run is judged on.
func (r *run) facts(now time.Time) policy.Case {
	usage := &wire.Usage{}
	if m := r.meter.Load(); m != nil {
		usage = m.progress()
	}
	r.tenancy.cpu.Note(now, time.Duration(usage.UserMicros)*time.Microsecond)
	ad := r.latest.Load().Child()
	ad.SetValue("RemoteUserCpu", classad.Real(float64(usage.UserMicros/1e6)))
	ad.SetValue("CpusUsage", classad.Real(hundredths(r.tenancy.cpu.Cores())))
	if kb := usage.PeakMemoryKb; kb > 0 {
		ad.SetValue("ResidentSetSize", classad.Int(kb))
		ad.SetValue("ImageSize", classad.Int(kb))
		ad.SetValue("MemoryUsage", classad.Int((kb+1023)/1024))
	}
	if usage.DiskKb > 0 {
		ad.SetValue("DiskUsage", classad.Int(usage.DiskKb))
	}
	return policy.Case{Now: now, Rules: r.rules(), Slot: r.Held().Current(now), Job: ad, Drain: r.link.gov.drain.Retirement}
}

// show puts the run's phase and timers in its slot's ad. The manager is told only of what could change its mind.
func (r *run) show(c policy.Case) {
	var notes job.Changes
	r.tenancy.Describe(c, &notes)
	notes.Real("CpusUsage", job.Of(c.Job).Real("CpusUsage"))
	if r.tenancy.latecomer {
		notes.Bool("AcceptedWhileDraining", true)
	}
	retired := r.tenancy.Retirement(c) == 0
	if r.link.machine.Show(c.Now, r.Held(), r.tenancy.Phase(), notes.Packed(), job.Of(c.Job)) || retired != r.tenancy.retired {
		flow.Signal(r.link.routine)
	}
	r.tenancy.retired = retired
}

// judge takes one step of a run's policy, and carries out the verdict.
func (r *run) judge(now time.Time) {
	s, t := r.link.startd, &r.tenancy
	r.show(r.facts(now))
	c := r.facts(now)
	v := t.Step(c)
	r.show(c)
	if t.next = v.Next; !t.next.IsZero() {
		const soonest = 50 * time.Millisecond
		s.wakeAt(now.Add(max(t.next.Sub(now), soonest)))
	}
	if want := (freeze{t.byUser || v.Suspension != "", v.Suspension}); want != r.wantsFrozen() && !v.Phase.Preempting() {
		r.frozen.Store(&want)
		flow.Signal(r.steered)
	}
	if v.Evict != nil {
		r.evict(now, v.Evict)
	} else if v.Kill {
		r.force()
	}
}

func (r *run) evict(now time.Time, e *policy.Eviction) {
	s := r.link.startd
	s.env.Logger.Info("evicting a job", "job", job.FromKey(r.ID.Job), "grace", e.Grace, "why", e.Why)
	order := claims.Stop{Now: e.Grace == 0, Status: job.Idle, Code: e.Code, Why: e.Why}
	if e.Hold != nil {
		order.Status, order.Failure = job.Held, &wire.Failure{Code: int32(job.HoldByMachine), Subcode: int32(e.Hold.Subcode), Reason: e.Hold.Reason}
	}
	r.end(order, e.Grace)
	switch s.gov.counts.preemptions++; e.Code {
	case job.VacateForRank:
		s.gov.counts.forRank++
	case job.VacateForPriority:
		s.gov.counts.forPriority++
	case job.VacateDraining:
		s.gov.drains.Evicted(r.Held().Size().Cpus, r.tenancy.Ran(now))
	}
}

// stop ends a run for a reason that is not the policy's. It gets its vacate time, up to the longest that is allowed.
func (r *run) stop(order claims.Stop, longest time.Duration) {
	now := time.Now()
	if order.Now = order.Now || longest == 0; order.Now {
		longest = 0
	}
	r.end(order, min(policy.VacateTime(r.facts(now), 0), longest))
	r.tenancy.Stop(now, order.Now)
	r.judge(now)
}

// steer passes on what the schedd says of a run.
func (r *run) steer(order claims.Steer) {
	switch now := time.Now(); {
	case r.link.runs[r.Run] == nil: // it has finished
	case order.Cue != 0:
		r.node.cue(order.Cue)
	case order.Job != nil:
		r.latest.Store(order.Job)
		r.judge(now)
	default:
		r.tenancy.byUser = order.Frozen
		r.tenancy.Suspend(now, order.Frozen)
		r.judge(now)
	}
	flow.Signal(r.steered)
}

// serveNotice tells the jobs of some claims to go.
func (s *startd) serveNotice(now time.Time, notice policy.Notice, to map[uint64]bool) {
	for r := range s.allRuns {
		if to[r.Claim] {
			r.tenancy.Serve(now, notice)
			r.judge(now)
		}
	}
}

// recall follows the manager's order to give slots back.
func (s *startd) recall(order *wire.Recall) {
	named := map[uint64]bool{}
	for _, slot := range order.Slots {
		if c := s.machine.Find(slot); c != nil {
			named[c.ID], c.Closed = true, c.Closed || order.Evict
		}
		if !order.Withdrawn {
			s.machine.Recall(slot)
		}
	}
	switch now := time.Now(); {
	case order.Withdrawn:
		for r := range s.allRuns {
			if named[r.Claim] {
				r.tenancy.Withdraw(now, job.VacateForRank, job.VacateForPriority)
				r.judge(now)
			}
		}
	case order.Evict:
		s.serveNotice(now, policy.Notice{
			Code: cmp.Or(job.HoldCode(order.VacateCode), job.VacateForPriority), Why: cmp.Or(order.Reason, "Another job has a better right to the slot"),
			Haste: policy.Graceful, User: order.PreemptingUser, Rank: order.PreemptingRank,
		}, named)
	}
	flow.Signal(s.urgent)
}
