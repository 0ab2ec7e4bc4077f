package startd

import (
	"cmp"
	"math"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v4/load"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/cron"
	"github.com/kuntur-htc/kuntur/internal/startd/desk"
	"github.com/kuntur-htc/kuntur/internal/startd/policy"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
)

// senses are the machine's latest readings, and what was made of them. All but the watcher is under the lock.
type senses struct {
	watcher           *desk.Watcher
	warned            bool       // that it is blind
	base              job.Packed // the machine's ad without readings
	born              time.Time
	load              float64
	allCPU, jobsCPU   policy.Meter
	console, keyboard time.Time // when they were last used

	needs   policy.Needs
	latches map[seatKey][]policy.Latch // CpuBusy's, and then those of STARTD_LATCH_EXPRS
	roots   map[int]rootView
}

type seatKey struct {
	slotID int
	claim  uint64 // or 0 for the root slot
}

// A rootView is what others have been told of a root slot.
type rootView struct {
	start string     // the value of START with no job
	cron  job.Packed // what programs have said of this slot alone
}

func newSenses(now time.Time) senses {
	n := senses{
		watcher: desk.NewWatcher(now.Add(-process.Uptime())), born: now, roots: map[int]rootView{},
		allCPU: policy.NewMeter(now, process.BusyTime()), jobsCPU: policy.NewMeter(now, 0),
	}
	if average, known := loadAverage(); known { // the load so far is no job's
		n.allCPU.Assume(min(average, float64(runtime.NumCPU())))
	}
	return n
}

// loadAverage is unknown on Windows, whose nearest figure leaves out the threads that are running.
func loadAverage() (_ float64, known bool) {
	if runtime.GOOS == "windows" {
		return 0, false
	}
	average, err := load.Avg()
	if err != nil {
		return 0, false
	}
	return average.Load1, true
}

// sense takes new readings, and brings the ads up to date. With a new base for them, everyone is told. Without, it does
// nothing unless the policy depends on the readings. It is for one goroutine.
func (s *startd) sense(base job.Packed) {
	n := &s.senses
	s.mu.Lock()
	settings, needs := s.gov.policySettings, n.needs
	s.mu.Unlock()
	if base == "" && !needs.Polling {
		return
	}
	now, busy := time.Now(), process.BusyTime()
	average, known := loadAverage()
	var console, keyboard time.Time
	if settings.atConsole <= 0 && settings.atKeyboard <= 0 {
		n.watcher.Close()
	} else if console, keyboard = n.watcher.Look(now, settings.desk); n.watcher.Blind() != nil && needs.Keyboard && !n.warned {
		n.warned = true
		s.env.Logger.Warn(desk.Blindness, "error", n.watcher.Blind())
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	n.base, n.console, n.keyboard = cmp.Or(base, n.base), console, keyboard
	used := s.gov.counts.cpu
	for r := range s.allRuns {
		if m := r.meter.Load(); m != nil {
			used += m.Usage().CPU
		}
	}
	n.allCPU.Note(now, busy)
	if n.load = average; !known {
		n.load = hundredths(n.allCPU.Load())
	}
	n.jobsCPU.Note(now, used)
	s.review(time.Now(), base != "")
}

func hundredths(x float64) float64 { return math.Round(100*x) / 100 }

// review lays the readings and the programs' output over the ads, and applies the policy. The manager and the schedds are
// told if that is urgent, or if START may now say something else. It is called with the lock held.
func (s *startd) review(now time.Time, urgent bool) {
	n, general := &s.senses, s.cron.board.ForAll()
	var whole job.Changes
	jobsLoad := policy.JobsLoad(n.load, n.jobsCPU.Load(), n.allCPU.Load())
	whole.Real("TotalLoadAvg", n.load)
	whole.Real("TotalCondorLoadAvg", hundredths(jobsLoad))
	whole.Int("MyCurrentTime", now.Unix())
	whole.Int("ClockDay", int64(now.Weekday()))
	whole.Int("ClockMin", int64(now.Hour()*60+now.Minute()))
	whole.Int("JobStarts", s.gov.counts.starts)
	whole.Int("JobPreemptions", s.gov.counts.preemptions)
	whole.Int("JobRankPreemptions", s.gov.counts.forRank)
	whole.Int("JobUserPrioPreemptions", s.gov.counts.forPriority)
	s.gov.drains.Describe(now, s.occupants(now), &whole)
	shared := (whole.Packed() + s.gov.latchExprs + s.gov.bedroom.shown).With(general.Changes())

	seats := s.machine.Seats()
	layers, latches := make([]job.Packed, len(seats)), make(map[seatKey][]policy.Latch, len(seats))
	var first job.Packed // the first slot's readings, which the machine's ad has
	for i, bearer := range s.spreadLoad(seats, jobsLoad) {
		seat, key := seats[i], seatKey{slotID: seats[i].SlotID}
		if !seat.Root {
			key.claim = seat.Claim.ID
		}
		if latches[key] = n.latches[key]; latches[key] == nil {
			latches[key] = make([]policy.Latch, 1+len(s.gov.latched))
		}
		current := s.machine.Current(now, seat)
		particular := s.cron.board.For(now, current)
		readings := s.readingsOf(now, seat.SlotID, bearer)
		readings += s.latch(now, latches[key], policy.Layers{particular, shared, readings, current})
		if i == 0 {
			first = readings
		}
		layers[i] = readings.Filter(func(name string) bool {
			_, overridden := general.Text(name)
			own, _ := readings.Text(name)
			common, _ := first.Text(name)
			return !overridden && (!seat.Root || own != common)
		}).With(particular.Changes())
		if view, said := n.roots[seat.SlotID], cron.Undated(particular); seat.Root && view.cron != said {
			n.roots[seat.SlotID] = rootView{view.start, said}
			s.machine.Outdate(seat.SlotID)
		}
	}
	n.latches = latches
	if err := s.machine.Annotate(now, n.base.With(first.Changes()).With(shared.Changes()), seats, layers); err != nil {
		s.env.Logger.Error("the machine's ad is out of date", "error", err)
	}
	urgent = s.reviewNeeds(now) || urgent
	if s.govern(now, true); urgent {
		s.announce()
	}
}

// reviewNeeds reports whether new readings may have changed what some slot's START says.
func (s *startd) reviewNeeds(now time.Time) (matters bool) {
	n := &s.senses
	n.needs = policy.Needs{}
	for i, rules := range s.gov.rules {
		slot, view := s.machine.Vacant(now, i+1), n.roots[i+1]
		needs, start := rules.Needs(slot, s.gov.latched...), job.Attributes{My: slot, Now: now}.Value("Start")
		n.needs.Keyboard, n.needs.Polling = n.needs.Keyboard || needs.Keyboard, n.needs.Polling || needs.Polling || len(s.gov.latched) > 0
		if wishes := s.gov.sleep.wishes; wishes != nil {
			needs := rules.Needs(policy.Layers{wishes[i], slot}, "Hibernate")
			n.needs.Keyboard, n.needs.Polling = n.needs.Keyboard || needs.Keyboard, n.needs.Polling || needs.Polling
		}
		// Any reading may let some job start. If one stops that instead, the manager hears when its grant is refused.
		matters = matters || start.String() != view.start || !start.IsTrue() && needs.ForStart
		n.roots[i+1] = rootView{start.String(), view.cron}
	}
	return matters
}

func (s *startd) spreadLoad(seats []slots.Seat, jobsLoad float64) []policy.Bearer {
	used := map[uint64]float64{}
	for r := range s.allRuns {
		used[r.Claim] = r.tenancy.cpu.Load()
	}
	bearers := make([]policy.Bearer, len(seats))
	for i, seat := range seats {
		if bearers[i].Cpus = seat.Cpus; seat.Claim != nil {
			bearers[i].Busy, bearers[i].Used = true, used[seat.Claim.ID]
		}
	}
	policy.Spread(s.senses.load, jobsLoad, bearers)
	return bearers
}

func (s *startd) readingsOf(now time.Time, slotID int, bearer policy.Bearer) job.Packed {
	// A slot that is not connected must not be kept waiting by a startd that is new.
	console := s.senses.born.Add(-s.gov.idleBoost)
	if int64(slotID) <= s.gov.atConsole {
		console = s.senses.console
	}
	keyboard := console
	if int64(slotID) <= s.gov.atKeyboard {
		keyboard = s.senses.keyboard
	}
	var ad job.Changes
	ad.Real("LoadAvg", hundredths(bearer.Jobs+bearer.Owners))
	ad.Real("CondorLoadAvg", hundredths(bearer.Jobs))
	ad.Int("ConsoleIdle", max(now.Unix()-console.Unix(), 0))
	ad.Int("KeyboardIdle", max(now.Unix()-keyboard.Unix(), 0))
	return ad.Packed()
}

// latch returns since when a slot's processor has been busy, and each latched expression as it is.
func (s *startd) latch(now time.Time, latches []policy.Latch, slot classad.Scope) job.Packed {
	var ad job.Changes
	env := classad.Env{My: slot, Now: now}
	busy := env.Eval(s.gov.cpuBusy).IsTrue()
	latches[0].Note(now, classad.Bool(busy))
	if ad.Bool("CpuIsBusy", busy); !hasName(s.gov.latched, "CpuBusy") {
		ad.Int("CpuBusyTime", int64(latches[0].TrueFor(now).Seconds()))
	}
	for i, name := range s.gov.latched {
		plain := true
		if expr := s.gov.latchExprs.Lookup(classad.NameOf(name)); expr != nil {
			_, plain = expr.Constant()
		}
		latches[i+1].Note(now, env.Attr(classad.NameOf(name)))
		latches[i+1].Describe(name, plain, &ad)
	}
	return ad.Packed()
}

// settleRoots gives each root slot the phase that it has without a job, and reports whether any has changed.
func (s *startd) settleRoots(now time.Time) (changed bool) {
	g := &s.gov
	for i, rules := range g.rules {
		gate := slots.Gate{Phase: policy.Unclaimed}
		switch {
		case g.drains.Current != nil && g.drain.Open && !g.leaving:
			gate = slots.Gate{Phase: g.drain.Phase, Start: g.drains.Current.Start}
		case g.drains.Current != nil:
			gate = slots.Gate{Phase: g.drain.Phase, Shut: true}
		case g.leaving:
			gate = slots.Gate{Phase: policy.Owner, Shut: true}
		case g.owned && rules.Owned(now, s.machine.Vacant(now, i+1)):
			gate.Phase = policy.Owner // it is still for START to say whether a job may run
		}
		changed = s.machine.SetGate(now, i+1, gate) || changed
	}
	return changed
}

// announce tells the manager and the schedds of the machine's ads. It is called with the lock held.
func (s *startd) announce() {
	for _, l := range s.links {
		l.book.Describe()
		l.act()
	}
	flow.Signal(s.urgent)
}
