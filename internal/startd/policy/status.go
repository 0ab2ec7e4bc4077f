package policy

import (
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// A Phase is a slot's state and its activity.
type Phase uint8

// There is no Matched state, since a grant makes its claims at once.
const (
	Unclaimed Phase = iota
	Owner
	ClaimedIdle
	Busy
	Suspended
	Retiring
	Vacating
	Killing
	Draining // it is empty, and other slots are not yet
	Drained
	phases
)

var phaseNames = [phases]string{
	"Unclaimed/Idle", "Owner/Idle", "Claimed/Idle", "Claimed/Busy", "Claimed/Suspended", "Claimed/Retiring",
	"Preempting/Vacating", "Preempting/Killing", "Drained/Retiring", "Drained/Idle",
}

func (p Phase) String() string { return phaseNames[p] }

// Names returns the values of State and Activity.
func (p Phase) Names() (state, activity string) {
	state, activity, _ = strings.Cut(p.String(), "/")
	return state, activity
}

// Preempting reports whether the slot's job has been told to go.
func (p Phase) Preempting() bool { return p == Vacating || p == Killing }

// A Status is a slot's phase, and its past.
type Status struct {
	Phase                         Phase
	enteredState, enteredActivity time.Time
	totals                        [phases]time.Duration
}

// NewStatus returns the status of a slot that has just come to be.
func NewStatus(now time.Time, phase Phase) Status {
	return Status{Phase: phase, enteredState: now, enteredActivity: now}
}

// Enter reports whether the phase is a new one.
func (s *Status) Enter(now time.Time, phase Phase) bool {
	if phase == s.Phase {
		return false
	}
	was, _ := s.Phase.Names()
	if state, _ := phase.Names(); state != was {
		s.enteredState = now
	}
	s.totals[s.Phase] = s.Total(now, s.Phase)
	s.Phase, s.enteredActivity = phase, now
	return true
}

// Total returns how long the slot has been in a phase, all told.
func (s *Status) Total(now time.Time, phase Phase) time.Duration {
	if phase == s.Phase {
		return s.totals[phase] + max(now.Sub(s.enteredActivity), 0)
	}
	return s.totals[phase]
}

// Describe sets the status's attributes. A total is left out until it reaches a second.
func (s *Status) Describe(now time.Time, ad *job.Changes) {
	state, activity := s.Phase.Names()
	ad.Raw("State", `"`+state+`"`)
	ad.Raw("Activity", `"`+activity+`"`)
	ad.Int("EnteredCurrentState", s.enteredState.Unix())
	ad.Int("EnteredCurrentActivity", s.enteredActivity.Unix())
	for phase := range phases {
		if total := s.Total(now, phase); total >= time.Second {
			state, activity := phase.Names()
			ad.Int("TotalTime"+state+activity, seconds(total))
		}
	}
}

func seconds(d time.Duration) int64 { return int64(d / time.Second) }
