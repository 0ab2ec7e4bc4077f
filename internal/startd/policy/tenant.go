package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Haste is how much of its due a job gets before it must go.
type Haste uint8

// From the most patient to the least.
const (
	Peaceful Haste = iota // all the time that it needs
	Graceful              // its retirement time
	Quick                 // its vacate time
	Fast                  // nothing
)

// A Notice tells a job to go. A job has at most one for each code.
type Notice struct {
	Code  job.HoldCode
	Why   string
	Haste Haste
	// For a preemption: who is waiting, and how the machine ranks their job.
	User string
	Rank float64
}

// A Case is what a job is judged on.
type Case struct {
	Now       time.Time
	Rules     *Rules
	Slot, Job classad.Scope
	// Drain is what is left of the retirement that the jobs of a draining machine share.
	Drain time.Duration
}

// A Verdict is what to do about a job.
type Verdict struct {
	Phase Phase
	// Suspension is why the machine keeps the job's processes stopped, or "".
	Suspension string
	Evict      *Eviction // given at most once
	Kill       bool      // its grace is cut short; given at most once
	Next       time.Time // when another step is due if nothing happens, or zero
}

// An Eviction ends a run.
type Eviction struct {
	Notice
	Grace time.Duration // between asking the job to end and killing it; with none, it is not asked
	Hold  *Hold         // nil if the job is to run again
}

// A Hold is the machine's reason for holding a job.
type Hold struct {
	Reason  string
	Subcode int64
}

// A Tenant is one run of a job, as the machine's policy sees it.
type Tenant struct {
	phase      Phase
	notices    []Notice
	byUser     bool
	suspension string

	counted    time.Time // the next three go up to here
	ran, still time.Duration
	spent      time.Duration // of its retirement time
	// rested is when its suspension may next begin or end, so that rules which contradict each other do not spin.
	rested time.Time
}

// NewTenant returns a run that has just been given its slot.
func NewTenant(now time.Time) Tenant { return Tenant{phase: Busy, counted: now} }

// Phase returns the slot's phase as of the last step.
func (t *Tenant) Phase() Phase { return t.phase }

// Leaving reports whether the run is under notice or being stopped, so that its claim should end with it.
func (t *Tenant) Leaving() bool { return len(t.notices) > 0 }

func (t *Tenant) count(now time.Time) {
	passed := max(now.Sub(t.counted), 0)
	if t.counted = now; t.phase == Suspended {
		t.still += passed
	} else {
		t.ran += passed
	}
	if t.spends() {
		t.spent += passed
	}
}

// spends reports whether its retirement time is running. A user cannot put off a notice by suspending the job.
func (t *Tenant) spends() bool { return t.suspension == "" && (!t.byUser || len(t.notices) > 0) }

// Ran returns how long the job has run, without the time that it was suspended.
func (t *Tenant) Ran(now time.Time) time.Duration {
	t.count(now)
	return t.ran
}

// Serve gives the run notice. Of two with the same code, the hastier stands.
func (t *Tenant) Serve(now time.Time, notice Notice) {
	t.count(now)
	if i := t.find(notice.Code); i < 0 {
		t.notices = append(t.notices, notice)
	} else if notice.Haste >= t.notices[i].Haste {
		t.notices[i] = notice
	}
}

func (t *Tenant) find(code job.HoldCode) int {
	return slices.IndexFunc(t.notices, func(n Notice) bool { return n.Code == code })
}

// Withdraw takes notices back, unless the eviction has begun.
func (t *Tenant) Withdraw(now time.Time, codes ...job.HoldCode) {
	if t.count(now); !t.phase.Preempting() {
		t.notices = slices.DeleteFunc(t.notices, func(n Notice) bool { return slices.Contains(codes, n.Code) })
	}
}

// Suspend notes whether the job's user wants it to stand still. The machine's own suspension is another matter.
func (t *Tenant) Suspend(now time.Time, byUser bool) {
	t.count(now)
	t.byUser = byUser
}

// Stop notes that the run is being ended for a reason that is not the policy's.
func (t *Tenant) Stop(now time.Time, atOnce bool) {
	if t.count(now); atOnce {
		t.phase = Killing
	} else if t.phase != Killing {
		t.phase = Vacating
	}
	t.suspension = ""
}

// Describe sets the attributes that the run gives its slot.
func (t *Tenant) Describe(c Case, ad *job.Changes) {
	t.count(c.Now)
	if t.ran >= time.Second {
		ad.Int("TotalJobRunTime", seconds(t.ran))
	}
	if t.still >= time.Second {
		ad.Int("TotalJobSuspendTime", seconds(t.still))
	}
	ad.Int("RetirementTimeRemaining", seconds(t.Retirement(c)+time.Second-1))
	if i := slices.IndexFunc(t.notices, func(n Notice) bool { return n.User != "" }); i >= 0 {
		ad.Text("PreemptingUser", t.notices[i].User)
		ad.Text("PreemptingOwner", t.notices[i].User)
		ad.Real("PreemptingRank", t.notices[i].Rank)
	}
}

// Retirement returns what is left of the run's retirement time. A job may ask for less than the machine gives, but not for more.
func (t *Tenant) Retirement(c Case) time.Duration {
	t.count(c.Now)
	h := t.hear(c)
	allowed := h.machine.Int("MaxJobRetirementTime")
	if asked, ok := h.job.Value("MaxJobRetirementTime").AsInt(); ok {
		allowed = min(allowed, asked)
	}
	return max(job.Seconds(allowed)-t.spent, 0)
}

// Step applies the rules. It is called when [Verdict.Next] comes, after any other method that changes the tenant, and
// when the rules or either ad have been replaced.
func (t *Tenant) Step(c Case) (v Verdict) {
	t.count(c.Now)
	h := t.hear(c)
	if !t.phase.Preempting() {
		t.consider(h)
		t.retire(h, &v)
	}
	hurried := slices.ContainsFunc(t.notices, func(n Notice) bool { return n.Haste == Fast })
	if t.phase == Vacating && v.Evict == nil && (hurried || h.holds("KILL")) {
		t.phase, v.Kill = Killing, true
	}
	// The new phase may be what the rules were waiting for.
	changed := t.phase != h.was || c.Now.Before(t.rested)
	if watched := !c.Rules.lenient || t.phase != Busy; watched && t.phase != Killing && (changed || c.Rules.restless(h.machine.My, c.Job)) {
		v.soonest(c.Now.Add(c.Rules.polling))
	}
	v.Phase, v.Suspension = t.phase, t.suspension
	return v
}

func (v *Verdict) soonest(at time.Time) {
	if v.Next.IsZero() || at.Before(v.Next) {
		v.Next = at
	}
}

// consider asks whether the owner wants the job stopped for a while, or gone.
func (t *Tenant) consider(h hearing) {
	prefersSuspension := h.holds("WANT_SUSPEND")
	preempted := t.find(job.VacatePreempted) < 0 && (t.phase == Suspended || !prefersSuspension) && h.holds("PREEMPT")
	if preempted {
		t.notices = append(t.notices, Notice{Code: job.VacatePreempted, Haste: Graceful, Why: h.cite("PREEMPT")})
	}
	suspends := prefersSuspension && h.holds("SUSPEND")
	switch suspended := t.suspension != ""; {
	case suspended && preempted && !suspends:
		t.suspension = "" // to use its retirement time
	case h.Now.Before(t.rested):
	case suspended && h.holds("CONTINUE"):
		t.suspension, t.rested = "", h.Now.Add(h.Rules.polling)
	case !suspended && suspends:
		t.suspension, t.rested = h.cite("SUSPEND"), h.Now.Add(h.Rules.polling)
	}
	switch {
	case t.suspension != "" || t.byUser:
		t.phase = Suspended
	case len(t.notices) > 0:
		t.phase = Retiring
	default:
		t.phase = Busy
	}
}

// retire evicts the job if a notice has run out. It is asked to go early enough to be gone by the end of its retirement.
func (t *Tenant) retire(h hearing, v *Verdict) {
	own := t.Retirement(h.Case)
	var first Eviction
	wait := time.Duration(math.MaxInt64)
	for _, n := range t.notices {
		var left, grace time.Duration
		if n.Haste == Graceful {
			if left = own; n.Code == job.VacateDraining {
				left = h.Drain
			}
		}
		if n.Haste != Fast && h.wantsVacate() {
			grace = VacateTime(h.Case, left)
		}
		due := max(left-grace, 0)
		if n.Haste != Peaceful && (due < wait || due == wait && (grace < first.Grace || grace == first.Grace && n.Code == job.VacatePreempted)) {
			first, wait = Eviction{Notice: n, Grace: grace}, due
		}
	}
	switch {
	case wait == 0:
		if first.Code == job.VacatePreempted {
			first.Hold = h.hold()
		}
		t.Stop(h.Now, first.Grace == 0)
		v.Evict = &first
	case wait < math.MaxInt64 && (t.spends() || first.Code == job.VacateDraining):
		v.soonest(h.Now.Add(wait))
	case own > 0 && t.spends():
		v.soonest(h.Now.Add(own)) // the manager may then preempt it
	}
}

// VacateTime returns how long a job gets to end by itself. It may ask for more than the machine gives, if it pays
// with retirement time that it has left.
func VacateTime(c Case, retirement time.Duration) time.Duration {
	machine := job.Attributes{My: c.Slot, Target: c.Job, Now: c.Now, MaxSteps: maxSteps}
	given := job.Seconds(machine.Int("MachineMaxVacateTime"))
	machine.My, machine.Target = c.Job, c.Slot
	for _, name := range []string{"JobMaxVacateTime", "KillSigTimeout"} {
		if asked, ok := machine.Value(name).AsInt(); ok {
			return min(job.Seconds(asked), max(given, retirement))
		}
	}
	return given
}

// A hearing evaluates a case from both sides.
type hearing struct {
	Case
	machine, job job.Attributes
	was          Phase
}

func (t *Tenant) hear(c Case) hearing {
	timers := classad.NewAd()
	timers.SetValue("TotalJobRunTime", classad.Int(seconds(t.ran)))
	timers.SetValue("TotalJobSuspendTime", classad.Int(seconds(t.still)))
	c.Slot = Layers{c.Rules.ad, timers, c.Slot}
	return hearing{
		Case: c, was: t.phase,
		machine: job.Attributes{My: c.Slot, Target: c.Job, Now: c.Now, MaxSteps: maxSteps},
		job:     job.Attributes{My: c.Job, Target: c.Slot, Now: c.Now, MaxSteps: maxSteps},
	}
}

// knob returns the name under which a rule applies to the job.
func (h hearing) knob(rule string) string {
	if h.Rules.ad.Get(rule+forVanilla) != nil && h.job.Int("JobUniverse") == job.Vanilla {
		return rule + forVanilla
	}
	return rule
}

func (h hearing) holds(rule string) bool { return h.machine.Value(h.knob(rule)).IsTrue() }

func (h hearing) wantsVacate() bool { return h.machine.Bool(h.knob("WANT_VACATE"), true) }

func (h hearing) cite(rule string) string {
	rule = h.knob(rule)
	return fmt.Sprintf("The %s expression '%.1000s' of %s evaluated to TRUE", rule, h.Rules.ad.Get(rule).OldString(), h.machine.Text("Name"))
}

func (h hearing) hold() *Hold {
	if !h.holds("WANT_HOLD") {
		return nil
	}
	reason := cmp.Or(h.machine.Text("WANT_HOLD_REASON"), fmt.Sprintf("its WANT_HOLD expression '%.1000s' evaluated to TRUE", h.Rules.ad.Get("WANT_HOLD").OldString()))
	return &Hold{fmt.Sprintf("Error from %s: %.2000s", h.machine.Text("Name"), reason), h.machine.Int("WANT_HOLD_SUBCODE")}
}
