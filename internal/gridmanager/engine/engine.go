// Package engine decides what a gridmanager does next. It touches no disk, clock or network.
//
// The schedd's news goes to [Engine.Hear] and each call's result to [Engine.Done]; [Engine.Step] returns the calls to make
// and the reports to send. The engine stores nothing, since the schedd commits what must not be lost:
//
//	a run and its key     before the engine hears of it, and so before any submit
//	its id                after the submit; without one, a new engine looks for the key before it submits
//	its outcome           after its files are back, and before the resource is told to forget it
package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// A resource is asked again after a quarter of the time since anything last changed there, but no sooner than this,
	// and a little later for each run, since among many there is always a change.
	quickest, perRun = 250 * time.Millisecond, 10 * time.Millisecond
	// An answer that was slow to come is not asked for again until this many times as long has passed.
	restFactor = 4
)

type stage int

const (
	unsent    stage = iota // the resource does not have it
	doubtful               // it may
	queued                 // it does
	over                   // its files are to be collected
	decided                // its outcome is on the way to the schedd
	concluded              // the resource may forget it
)

type run struct {
	backend.Run
	stage     stage
	stop      bool
	cancelled bool   // since it was last seen
	stays     string // why the latest try to cancel it failed
	gone      bool   // the queue no longer has it, so nobody waits for reports
	busy      bool
	ending    setback
	end       *wire.Finished
	told      progress
}

type progress struct {
	id, status, reason, host string
	started                  int64
}

type resource struct {
	name      grid.Resource
	runs      []*run // in the order that the schedd started them
	calls     int    // under way, each for one run
	surveying bool   // a Follow or a Cancel is
	trouble   string
	told      bool      // the schedd knows of that
	suspect   bool      // a call has failed since the last survey
	changed   time.Time // when something last happened there, or it went down
	asked     time.Time // when the last survey ended
	took      time.Duration
	submits   setback
	cancels   setback
}

// A setback spaces out the tries of a call that keeps failing.
type setback struct {
	until    time.Time
	failures int
}

func (s *setback) suffer(now time.Time, settings *wire.GridSettings) {
	longest := job.Seconds(max(settings.ResourceProbeSeconds, 1))
	if !now.Before(s.until) { // calls that were made together count once
		s.until = now.Add(min(time.Second<<min(s.failures, 16), longest))
		s.failures++
	}
}

// setbackOf keeps a resource that takes no more jobs, or a run that cannot be collected, from delaying the end of others.
func (at *resource) setbackOf(verb Verb, r *run) *setback {
	if verb == Submit {
		return &at.submits
	}
	return &r.ending
}

// An Engine follows the runs of one user.
type Engine struct {
	settings  *wire.GridSettings
	resources map[grid.Resource]*resource
	byKey     map[string]*run
	reports   []*wire.GridReport
}

// New returns an engine that has heard nothing yet.
func New() *Engine {
	return &Engine{resources: map[grid.Resource]*resource{}, byKey: map[string]*run{}}
}

// Hear takes what the schedd has committed.
func (e *Engine) Hear(now time.Time, news *wire.GridNews) {
	e.settings = cmp.Or(news.Settings, e.settings)
	for _, state := range news.Runs {
		r, at := e.byKey[state.Key], e.resource(grid.Resource(state.Resource))
		if r == nil && state.Ad == "" {
			continue // it has been cleared, which the schedd has yet to hear
		}
		if r == nil {
			r = &run{Run: backend.Run{Job: job.FromKey(state.Job), Key: state.Key, ID: state.Id}, stage: doubtful}
			if state.Fresh {
				r.stage = unsent
			} else if r.ID != "" {
				r.stage = queued
			}
			e.byKey[r.Key], at.runs = r, append(at.runs, r)
			at.told = at.told && at.trouble == "" // the new job has yet to be marked
		}
		if state.Ad != "" {
			r.Ad, _ = job.Packed(state.Ad).Unpack(nil) // the schedd has parsed it
		}
		if at.trouble == "" {
			at.changed = now
		}
		r.stop, r.gone = state.Stop || state.Gone, state.Gone
		if state.Concluded || r.gone && r.stage == decided {
			r.stage = concluded
		}
	}
}

// Stir has a resource asked soon, since its backend has heard of a change there.
func (e *Engine) Stir(now time.Time, name grid.Resource) {
	if at := e.resource(name); at.trouble == "" {
		at.changed = now
	}
}

func (e *Engine) resource(name grid.Resource) *resource {
	if e.resources[name] == nil {
		e.resources[name] = &resource{name: name}
	}
	return e.resources[name]
}

// Step returns what is to be done now, and when to call it again if nothing happens first: never, if that is zero.
func (e *Engine) Step(now time.Time) (calls []*Call, reports []*wire.GridReport, next time.Time) {
	for _, name := range slices.Sorted(maps.Keys(e.resources)) {
		at := e.resources[name]
		at.runs = slices.DeleteFunc(at.runs, func(r *run) bool { return e.byKey[r.Key] != r })
		if !at.told && at.trouble != "" {
			e.setTrouble(now, at, at.trouble)
		}
		single, resumes := e.stepRuns(now, at)
		survey, due := e.survey(now, at)
		calls, next = slices.Concat(calls, single, survey), sooner(next, sooner(resumes, due))
	}
	reports, e.reports = e.reports, nil
	return calls, reports, next
}

// sooner takes zero for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (e *Engine) stepRuns(now time.Time, at *resource) (calls []*Call, resumes time.Time) {
	for _, r := range at.runs {
		if r.busy {
			continue
		}
		if r.stop && r.stage == unsent && r.Missed {
			r.stage = doubtful
		} else if r.stop && (r.stage == unsent || r.stage == over) {
			e.decide(r, &wire.Finished{Stopped: true})
		}
		verb, wanted := r.nextVerb()
		switch until := at.setbackOf(verb, r).until; {
		case !wanted || at.calls >= max(int(e.settings.CallsAtOnce), 1):
		// What the resource never had is not kept waiting for it.
		case at.trouble != "" && (verb != Forget || r.ID != ""):
		case now.Before(until):
			resumes = sooner(resumes, until)
		default:
			at.calls++
			calls = append(calls, at.call(now, verb, r))
			calls[len(calls)-1].End = r.end
		}
	}
	return calls, resumes
}

func (r *run) nextVerb() (Verb, bool) {
	switch r.stage {
	case unsent:
		return Submit, true
	case over:
		return Collect, true
	}
	return Forget, r.stage == concluded
}

// survey cancels, or else follows, all the runs that a resource may have.
func (e *Engine) survey(now time.Time, at *resource) ([]*Call, time.Time) {
	if at.surveying || len(at.runs) == 0 {
		return nil, time.Time{}
	}
	var followed, unwanted []*run
	for _, r := range at.runs {
		if r.busy || r.stage != doubtful && r.stage != queued {
			continue
		}
		followed = append(followed, r)
		if r.stop && !r.cancelled && (r.stays == "" || !now.Before(at.cancels.until)) {
			unwanted = append(unwanted, r)
		}
	}
	verb, due := Follow, at.asked.Add(e.pause(at))
	switch {
	case len(unwanted) > 0 && at.trouble == "":
		verb, followed = Cancel, unwanted
	case len(followed) == 0 && at.trouble == "" && !at.suspect:
		return nil, time.Time{}
	case now.Before(due):
		return nil, due
	}
	at.surveying = true
	return []*Call{at.call(now, verb, followed...)}, time.Time{}
}

func (e *Engine) pause(at *resource) time.Duration {
	longest := e.settings.ProbeSeconds[at.name.Type()]
	if at.trouble != "" {
		longest = e.settings.ResourceProbeSeconds
	}
	return max(min(max(at.asked.Sub(at.changed)/4, restFactor*at.took, perRun*time.Duration(len(at.runs))), job.Seconds(longest)), quickest)
}

func (at *resource) call(now time.Time, verb Verb, runs ...*run) *Call {
	call := &Call{Verb: verb, Resource: at.name, of: runs, began: now}
	for _, r := range runs {
		r.busy, call.Runs = true, append(call.Runs, r.Run)
	}
	return call
}
