// Package policy is the state machine by which a machine's owner keeps control of it. It touches no disk, clock or network.
//
//	rules.go   the owner's expressions
//	status.go  a slot's state and activity, and the time that it has spent in each
//	tenant.go  what becomes of a running job: suspension, retirement and eviction
//	drain.go   emptying the whole machine
//	load.go    whose load is whose
//	latch.go   since when an expression has had its value
//
// Start at [Tenant.Step], which says what to do now, and when time alone could change that.
package policy

import (
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// maxSteps bounds an evaluation, since a policy may read a job's expressions while the whole machine waits.
const maxSteps = 50_000

// Layers is an ad made of others, of which the first that has an attribute gives it.
type Layers []classad.Scope

// Lookup makes Layers a [classad.Scope].
func (l Layers) Lookup(name classad.Name) *classad.Expr {
	for _, layer := range l {
		if expr := layer.Lookup(name); expr != nil {
			return expr
		}
	}
	return nil
}

// Rules are a slot's expressions, but for those in its ad. They may name each other.
type Rules struct {
	ad      *classad.Ad
	names   match.Names
	polling time.Duration
	lenient bool // no job is ever suspended or preempted
}

const forVanilla = "_VANILLA"

// ReadRules asks for each knob's expression, or nil. Those that may change by themselves are evaluated at the polling interval.
func ReadRules(knob func(name string) *classad.Expr, polling time.Duration) *Rules {
	r := &Rules{ad: classad.NewAd(), names: match.Names{}, polling: polling}
	take := func(name string) {
		if expr := knob(name); expr != nil {
			r.ad.Set(name, expr)
			r.names[classad.NameOf(name)] = true
		}
	}
	for _, name := range []string{"IS_OWNER", "WANT_HOLD", "WANT_HOLD_REASON", "WANT_HOLD_SUBCODE"} {
		take(name)
	}
	for _, name := range []string{"WANT_SUSPEND", "SUSPEND", "CONTINUE", "PREEMPT", "WANT_VACATE", "KILL"} {
		take(name)
		take(name + forVanilla)
	}
	r.lenient = r.never("PREEMPT") && (r.never("WANT_SUSPEND") || r.never("SUSPEND"))
	return r
}

func (r *Rules) never(name string) bool {
	for _, expr := range []*classad.Expr{r.ad.Get(name), r.ad.Get(name + forVanilla)} {
		if expr == nil {
			continue
		}
		if value, constant := expr.Constant(); !constant || value.IsTrue() {
			return false
		}
	}
	return true
}

// Lenient reports whether the rules leave every job alone, so that a [Tenant] needs no step until someone disturbs it.
func (r *Rules) Lenient() bool { return r.lenient }

// Owned reports whether a slot that runs no job is kept for the machine's owner.
func (r *Rules) Owned(now time.Time, slot classad.Scope) bool {
	return !r.never("IS_OWNER") && classad.Env{My: Layers{r.ad, slot}, Now: now}.Eval(r.ad.Get("IS_OWNER")).IsTrue()
}

// The attributes that change with nothing said: the machine's readings, and the timers and usage of a slot's job.
var (
	keyboard = match.NamesOf("KeyboardIdle", "ConsoleIdle")
	readings = match.NamesOf("KeyboardIdle", "ConsoleIdle", "LoadAvg", "CondorLoadAvg", "TotalLoadAvg", "TotalCondorLoadAvg",
		"CpuIsBusy", "CpuBusyTime", "ClockMin", "ClockDay", "MyCurrentTime")
	progress = match.NamesOf("TotalJobRunTime", "TotalJobSuspendTime", "TotalClaimRunTime", "TotalClaimSuspendTime", "RetirementTimeRemaining",
		"CpusUsage", "ImageSize", "ResidentSetSize", "MemoryUsage", "DiskUsage", "RemoteUserCpu", "RemoteSysCpu")
)

func overlap(used, set match.Names) bool {
	for name := range used {
		if set[name] {
			return true
		}
	}
	return used[match.Everything]
}

// Needs says what a policy reads of all that changes by itself.
type Needs struct {
	Keyboard bool // KeyboardIdle or ConsoleIdle
	Polling  bool // any of the machine's readings, or whatever else may change a slot's mind while it runs nothing
	ForStart bool // START reads both the job and some of those readings, so its value with no job tells nothing
}

// Needs returns what the rules, and the expressions by which a slot picks its jobs, depend on. So do the attributes in more.
func (r *Rules) Needs(slot classad.Scope, more ...string) Needs {
	ad := Layers{r.ad, slot}
	all := match.NamesOf(slices.Concat(more, []string{"Start", "Rank", "MaxJobRetirementTime", "MachineMaxVacateTime"})...)
	all.Add(r.names)
	used, start := match.Follow(ad, all).Own, match.Follow(ad, match.NamesOf("Start"))
	return Needs{
		Keyboard: overlap(used, keyboard),
		Polling:  overlap(used, readings) || moves(match.Follow(ad, match.NamesOf(append(slices.Clip(more), "IS_OWNER")...))),
		ForStart: overlap(start.Own, readings) && len(start.Target) > 0,
	}
}

func moves(m match.Mentions) bool {
	for name := range m.Own {
		// A slot's totals, and what it shows of another slot, such as slot2_State.
		if text := name.String(); strings.HasPrefix(text, "totaltime") || strings.HasPrefix(text, "slot") && strings.Contains(text, "_") {
			return true
		}
	}
	return m.Volatile || overlap(m.Own, readings) || overlap(m.Own, progress) || overlap(m.Target, readings)
}

// restless reports whether the rules could come to say something else of a job, with neither ad being replaced.
func (r *Rules) restless(slot, jobAd classad.Scope) bool {
	roots := match.NamesOf("MaxJobRetirementTime", "MachineMaxVacateTime")
	roots.Add(r.names)
	mine := match.Follow(slot, roots)
	mine.Target[classad.NameOf("MaxJobRetirementTime")] = true
	return moves(mine) || moves(match.Follow(jobAd, mine.Target))
}
