// Package sleep decides when a machine sleeps. It touches no disk, clock or network: the startd tells a [Habit] what
// happens, does what it says, and keeps one timer for [Habit.Due].
package sleep

import (
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/power"
)

const (
	// settling is the most that a machine waits for a job after it has found the manager. It may have been switched on for one.
	settling = time.Minute
	// After a failure it waits for firstPause, and twice as long after each further one, up to longestPause.
	firstPause   = time.Minute
	longestPause = 4 * time.Hour
)

// A Phase is how far a machine is on its way to sleep.
type Phase int

// The phases. In the last two it takes no grant.
const (
	Alone      Phase = iota // with no manager, nobody would know to wake it
	Watching                // for the next check
	Announcing              // the manager has been told, and has not answered
	Sleeping
)

// A Problem is why a machine cannot sleep.
type Problem struct{ Cause, Remedy string }

// A Habit is one machine's. Its zero value never sleeps.
type Habit struct {
	Interval, MinUptime time.Duration

	Phase   Phase
	State   power.State // that it is on its way to
	Failure Problem     // of the last try, if that failed

	next, notBefore time.Time
	failures        int
	wanted          bool // something came up while it was announcing
}

// Due returns when to call [Habit.Check], or zero.
func (h *Habit) Due() time.Time {
	if h.Phase != Watching || h.Interval <= 0 {
		return time.Time{}
	}
	if h.notBefore.After(h.next) {
		return h.notBefore
	}
	return h.next
}

// Configure puts new settings in force, which may have mended what failed.
func (h *Habit) Configure(now time.Time, interval, minUptime time.Duration) {
	if h.failures > 0 || minUptime < h.MinUptime {
		h.notBefore = now.Add(min(minUptime, settling))
	}
	h.wanted = true // a sleep that the old ones began is called off
	h.Interval, h.MinUptime, h.next, h.failures, h.Failure = interval, minUptime, now.Add(interval), 0, Problem{}
}

// Connected notes that the manager has the machine's slots.
func (h *Habit) Connected(now time.Time) {
	h.Phase, h.next = Watching, now.Add(max(h.Interval, min(h.MinUptime, settling)))
}

// Lost notes that it no longer has. If it was told of a sleep, that is because it refused, or failed.
func (h *Habit) Lost(now time.Time, why string) {
	if h.Phase == Announcing && !h.wanted {
		h.Failed(now, Problem{"the manager did not put it on record as offline: " + why, "see the manager's log"})
	}
	h.Phase = Alone
}

// Facts are what a check goes by.
type Facts struct {
	Wishes    []classad.Value // HIBERNATE in each slot
	Busy      bool            // it has a claim, a result or anything else to finish
	Hindered  bool
	Supported power.States
}

// Check reports whether to tell the manager now that the machine is going to sleep.
func (h *Habit) Check(now time.Time, facts Facts) bool {
	if due := h.Due(); due.IsZero() || now.Before(due) {
		return false
	}
	h.next = now.Add(h.Interval)
	var deepest power.State
	for _, wish := range facts.Wishes {
		state, known := power.StateOf(wish)
		if !known && !wish.IsUndefined() {
			h.Failure = Problem{fmt.Sprintf("HIBERNATE is %.80v, which is no state", wish.String()), `have it give "RAM", "DISK", "OFF" or "NONE"`}
		}
		if state == power.Awake {
			return false
		}
		deepest = max(deepest, state)
	}
	switch {
	case facts.Busy || facts.Hindered || deepest == power.Awake:
		return false
	case !slices.Contains(facts.Supported, deepest):
		h.Failure = Problem{fmt.Sprintf("HIBERNATE asks for %v, and the machine has only %v", deepest, facts.Supported), "have it give one of those"}
		return false
	}
	h.Phase, h.State, h.wanted = Announcing, deepest, false
	return true
}

// Admits reports whether the machine takes an order that brings work. One that comes too late for that still keeps it awake.
func (h *Habit) Admits() bool {
	h.wanted = h.wanted || h.Phase == Announcing
	return h.Phase < Announcing
}

// Acknowledged notes that the manager has it on record as offline, and reports whether it is to sleep now.
func (h *Habit) Acknowledged() bool {
	if h.Phase != Announcing || h.wanted {
		return false
	}
	h.Phase = Sleeping
	return true
}

// Woke ends a sleep.
func (h *Habit) Woke(now time.Time) {
	h.Phase, h.notBefore, h.failures, h.Failure = Alone, now.Add(h.MinUptime), 0, Problem{}
}

// Failed ends a try at one.
func (h *Habit) Failed(now time.Time, problem Problem) {
	h.Phase, h.notBefore = Alone, now.Add(min(firstPause<<min(h.failures, 16), longestPause))
	h.failures, h.Failure = h.failures+1, problem
}
