// Package policy says what a job's own expressions, and the site's, want done with it. It touches no disk, clock or network.
//
//	site.go        the configuration
//	policy.go      periodic and on-exit expressions, and the limit on a run's duration
//	deferral.go    deferral_time and cron_*
//	spooling.go    the wait for inputs that come after the submit
//	substitute.go  $$()
//	admission.go   transforms and submit requirements
//	traits.go      which of these a job has any use for
//
// A [Verdict] also says when it may change, so a job is judged again only if it has changed or that time has come.
package policy

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// steps bounds one expression, of which a queue may have millions. A costlier one is an error, and so not true.
const steps = 20_000

// An Action is something to do to a job.
type Action uint8

// The actions.
const (
	None Action = iota
	Hold
	Release
	Remove
	Vacate
	Requeue // after an exit
	Skip    // complete it without a run
	Leave   // it has ended, and nothing keeps it in the queue any more
	Edit
)

// A Verdict is the outcome of judging one state of a job.
type Verdict struct {
	Action  Action
	Reason  string
	Code    job.HoldCode
	Subcode int64
	Set     job.Packed // for Edit

	// With no action:
	Waits   bool      // the job must not start yet, or is about to be released
	Changes time.Time // when to judge again, or zero
	Timed   bool      // an expression mentions time, so it may become true at any moment
}

// A Case is a job to judge.
type Case struct {
	Ad       classad.Scope
	Status   job.Status
	Traits   Traits
	Executes bool // it has a run whose program has begun
	Stopping bool // it has a run that has been told to end
}

type judge struct {
	*Site
	Case
	has     job.Attributes
	verdict Verdict
}

func (s *Site) judge(now time.Time, c Case) *judge {
	j := &judge{Site: s, Case: c, has: job.Attributes{My: c.Ad, Now: now, MaxSteps: steps, UserMap: s.UserMap}}
	if c.Status.Active() {
		j.has.My = running{c.Ad, j.has.Real("RemoteWallClockTime") + float64(max(now.Unix()-j.has.Int("JobCurrentStartDate"), 0))}
	}
	return j
}

var wallClock = classad.NameOf("RemoteWallClockTime")

// running is a job whose RemoteWallClockTime includes its present run, as policies expect.
type running struct {
	classad.Scope
	wall float64
}

func (r running) Lookup(name classad.Name) *classad.Expr {
	if name == wallClock {
		return classad.Literal(classad.Real(r.wall))
	}
	return r.Scope.Lookup(name)
}

// Concerns reports whether [Site.Judge] could have anything to say of a job.
func (s *Site) Concerns(status job.Status, traits Traits) bool {
	return status.Ended() || traits&Periodic != 0 || s.hasRules() || status == job.Held && traits&Spooled != 0 ||
		status == job.Idle && traits&(Deferred|Noop|Cooling) != 0 || status.Active() && traits&Limited != 0
}

// Judge decides on a job in any state.
func (s *Site) Judge(now time.Time, c Case) Verdict {
	j := s.judge(now, c)
	switch {
	case c.Status == job.Held && j.has.AwaitsInputs():
		j.awaitInputs()
	case c.Status.Active() && j.overstayed(), j.periodic():
	case c.Status.Ended() && !c.Stopping:
		if !j.isTrue(j.own("LeaveJobInQueue")) {
			j.verdict.Action = Leave
		}
	case c.Status != job.Idle || c.Stopping:
	case j.isTrue(j.own("IsNoopJob")):
		j.verdict.Action = Skip
	default:
		j.deferral()
	}
	return j.verdict
}

// AtExit decides on a running job whose program has ended by itself. With no action, it is complete.
func (s *Site) AtExit(now time.Time, c Case) Verdict {
	if c.Traits&(Periodic|OnExit) == 0 && !s.hasRules() {
		return Verdict{}
	}
	j := s.judge(now, c)
	j.has.My = c.Ad // the run's time has been added
	if s.Interval > 0 && (j.first(Hold, "PeriodicHold", s.Hold) || j.first(Remove, "PeriodicRemove", s.Remove)) || j.first(Hold, "OnExitHold", nil) {
		return j.verdict
	}
	if remove, known := j.has.Value("OnExitRemove").AsBool(); known && !remove {
		return Verdict{Action: Requeue, Reason: fmt.Sprintf("The job attribute OnExitRemove expression '%s' evaluated to FALSE", brief(j.own("OnExitRemove")))}
	}
	return Verdict{}
}

func (j *judge) own(name string) *classad.Expr { return j.Ad.Lookup(classad.NameOf(name)) }

func (j *judge) periodic() bool {
	switch {
	case j.Interval == 0 || j.Status == job.Removed:
		return false
	case j.Status == job.Held:
		return j.first(Remove, "PeriodicRemove", j.Remove) || j.mayBeReleased() && j.first(Release, "PeriodicRelease", j.Release) &&
			j.paced("EnteredCurrentStatus", j.has.Int("NumHolds")-1)
	case j.Status == job.Completed:
		return j.first(Remove, "PeriodicRemove", j.Remove)
	}
	return j.first(Hold, "PeriodicHold", j.Hold) || j.first(Remove, "PeriodicRemove", j.Remove) ||
		j.Executes && !j.Stopping && j.first(Vacate, "PeriodicVacate", j.Vacate) && j.paced("JobCurrentStartDate", j.has.Int("NumVacates"))
}

func (j *judge) mayBeReleased() bool {
	return job.HoldCode(j.has.Int("HoldReasonCode")) != job.HoldByUser && !j.ReleasedTooOften(j.has)
}

// ReleasedTooOften reports whether a held job has used up SYSTEM_MAX_RELEASES.
func (s *Site) ReleasedTooOften(has job.Attributes) bool {
	return s.MaxReleases > 0 && has.Int("NumHolds") > s.MaxReleases
}

// paced puts off an action that leads back to the state it ends, so that the job cannot spin. The pause
// starts at a second and doubles with each time round, up to the interval.
func (j *judge) paced(since string, times int64) (now bool) {
	due := time.Unix(j.has.Int(since), 0).Add(min(time.Second<<min(max(times, 0), 20), j.Interval))
	if !j.has.Now.Before(due) {
		return true
	}
	j.verdict = Verdict{Waits: true, Changes: j.verdict.Changes, Timed: j.verdict.Timed}
	j.changesAt(due)
	return false
}

func (j *judge) changesAt(due time.Time) {
	if j.verdict.Changes.IsZero() || due.Before(j.verdict.Changes) {
		j.verdict.Changes = due
	}
}

// first tries the job's own expression, and then the site's.
func (j *judge) first(action Action, attribute string, site []Rule) bool {
	codes := [2]job.HoldCode{job.HoldByJobPolicy, job.HoldBySystemPolicy}
	if action == Vacate {
		codes = [2]job.HoldCode{job.VacateByJobPolicy, job.VacateBySystemPolicy}
	}
	if when := j.own(attribute); j.isTrue(when) {
		j.decide(action, codes[0], "job attribute", Rule{attribute, when, j.own(attribute + "Reason"), j.own(attribute + "SubCode")})
		return true
	}
	for _, rule := range site {
		if j.isTrue(rule.When) {
			j.decide(action, codes[1], "system macro", rule)
			return true
		}
	}
	return false
}

func (j *judge) decide(action Action, code job.HoldCode, kind string, rule Rule) {
	reason, _ := j.eval(rule.Reason).AsString()
	j.verdict.Action, j.verdict.Code = action, code
	j.verdict.Subcode, _ = j.eval(rule.Subcode).AsInt()
	j.verdict.Reason = cmp.Or(reason[:min(len(reason), job.MaxReason)], fmt.Sprintf("The %s %s expression '%s' evaluated to TRUE", kind, rule.Name, brief(rule.When)))
}

func brief(expr *classad.Expr) string { return fmt.Sprintf("%.*s", job.MaxReason/2, expr.OldString()) }

func (j *judge) eval(expr *classad.Expr) classad.Value {
	if expr == nil {
		return classad.Undefined()
	}
	return classad.Env(j.has).Eval(expr)
}

// isTrue evaluates a condition, and notes whether time alone could change the answer.
func (j *judge) isTrue(expr *classad.Expr) bool {
	if expr != nil && !j.verdict.Timed {
		j.verdict.Timed = j.mentionsTime(expr, map[classad.Name]bool{})
	}
	return j.eval(expr).IsTrue()
}

// MentionsTime reports whether time alone could change an expression's value for a job that is not running.
func MentionsTime(ad classad.Scope, expr *classad.Expr) bool {
	return (&judge{Case: Case{Ad: ad}}).mentionsTime(expr, map[classad.Name]bool{})
}

func (j *judge) mentionsTime(expr *classad.Expr, seen map[classad.Name]bool) bool {
	if expr.Volatile() || len(seen) > steps {
		return true
	}
	for ref := range expr.References() {
		if seen[ref.Name] {
			continue
		}
		seen[ref.Name] = true
		if next := j.Ad.Lookup(ref.Name); ref.Name == wallClock && j.Status.Active() || next != nil && j.mentionsTime(next, seen) {
			return true
		}
	}
	return false
}

func (j *judge) overstayed() bool {
	allowed, limited := j.has.Value("AllowedJobDuration").AsInt()
	if !limited {
		return false
	}
	// The start is rounded down, so a second more makes sure that the job has had all its time.
	if due := time.Unix(j.has.Int("JobCurrentStartDate"), 0).Add(job.Seconds(allowed) + time.Second); j.has.Now.Before(due) {
		j.changesAt(due)
		return false
	}
	j.verdict = Verdict{Action: Hold, Code: job.HoldJobDuration, Reason: "The job exceeded allowed job duration of " + job.Clock(allowed)}
	return true
}
