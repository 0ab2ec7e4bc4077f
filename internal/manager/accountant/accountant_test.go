package accountant

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

const day = 24 * time.Hour

var start = time.Unix(1e9, 0)

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6*max(a, 1) }

func TestPriorityFollowsUsageWithTheHalfLife(t *testing.T) {
	l := Open(State{}, day)
	l.Charge(start, "ann", 25, 4)
	l.Charge(start.Add(2*day), "ann", -25, 4)
	for _, step := range []struct{ days, want float64 }{{2, 75.125}, {3, 37.5625}, {30, LeastPriority}} {
		a := l.Look(start.Add(time.Duration(step.days)*day), "ann")
		if !near(a.Priority, step.want) || a.Seconds != 50*day.Seconds() || a.WeightedSeconds != 4*a.Seconds || a.Last != start.Add(2*day).Unix() {
			t.Errorf("after %v days the account is %+v, want the priority %v", step.days, a, step.want)
		}
	}
}

// However often an account is looked at, and whether or not the manager was there, it comes to the same.
func TestARestartLosesNothingOfAClaimThatLasts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		later := func(now time.Time) time.Time {
			return now.Add(time.Duration(rapid.Int64Range(0, int64(day)).Draw(t, "span")))
		}
		steady, restarted := Open(State{}, day), Open(State{}, day)
		for _, l := range []*Ledger{steady, restarted} {
			if err := l.Edit(start, &wire.AccountEdit{Verb: wire.AccountEdit_SET_PRIORITY, Name: "ann", Amount: 10}); err != nil {
				t.Fatal(err)
			}
			l.Charge(start, "ann", 1, 8)
		}
		now := start
		for range 3 {
			var stored State
			text, _ := json.Marshal(restarted.State(later(now)))
			if err := json.Unmarshal(text, &stored); err != nil {
				t.Fatal(err)
			}
			now, restarted = later(stored.AsOf), Open(stored, day)
			restarted.Charge(now, "ann", 1, 8)
			restarted.Arrears(now, "ann", now.Sub(stored.AsOf), 8)
		}
		if a, b := steady.Look(now, "ann"), restarted.Look(now, "ann"); !near(a.Priority, b.Priority) || !near(a.WeightedSeconds, b.WeightedSeconds) {
			t.Fatalf("the account is %+v, and would have been %+v", b, a)
		}
	})
}

func TestLeases(t *testing.T) {
	l := Open(State{}, day)
	for _, step := range []struct {
		at      time.Duration
		edit    *wire.AccountEdit
		refused bool
		want    float64 // or -1 for no ceiling
	}{
		{0, &wire.AccountEdit{Amount: 5}, false, 5},
		{0, &wire.AccountEdit{Cancel: true}, true, 5},
		{0, &wire.AccountEdit{Amount: -1, LeaseSeconds: 60}, false, -1},
		{59, &wire.AccountEdit{Amount: 2, LeaseSeconds: 60}, true, -1},
		{60, &wire.AccountEdit{Amount: math.NaN()}, true, 5},
		{60, &wire.AccountEdit{Amount: 0, LeaseSeconds: 60}, false, 0},
		{61, &wire.AccountEdit{Cancel: true}, false, 5},
	} {
		now := start.Add(step.at * time.Second)
		step.edit.Verb, step.edit.Name = wire.AccountEdit_SET_CEILING, "ann"
		err := l.Edit(now, step.edit)
		a := l.Look(now, "ann")
		if ceiling, set := a.Get(Ceiling); (err != nil) != step.refused || set != (step.want >= 0) || set && ceiling != step.want {
			t.Errorf("%v gives %v, and the ceiling %v (%t)", step.edit, err, ceiling, set)
		}
	}
}

func TestOnlyTheLeastOfTheIdleAccountsAreForgotten(t *testing.T) {
	l := Open(State{}, day)
	for name, seconds := range map[string]time.Duration{"heavy": 86400, "light": 60, "made-up": 1, "invented": 2} {
		l.Charge(start, name, 1, 1)
		l.Charge(start.Add(seconds*time.Second), name, -1, 1)
	}
	l.Charge(start.Add(day), "running", 1, 1)
	if err := l.Edit(start, &wire.AccountEdit{Verb: wire.AccountEdit_SET_CEILING, Name: "barred"}); err != nil {
		t.Fatal(err)
	}
	if gone := l.Forget(start.Add(30*day), 2); !slices.Equal(gone, []string{"invented", "made-up"}) || len(l.accounts) != 4 {
		t.Errorf("it forgets %v, and keeps %d", gone, len(l.accounts))
	}
}
