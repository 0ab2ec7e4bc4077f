package sleep

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/power"
)

var start = time.Unix(1_000_000, 0)

func wishing(values string) Facts {
	facts := Facts{Supported: power.States{power.RAM, power.Disk}}
	for value := range strings.FieldsSeq(values) {
		facts.Wishes = append(facts.Wishes, classad.Eval(classad.MustParse(value), nil))
	}
	return facts
}

func watching() *Habit {
	h := &Habit{}
	h.Configure(start, 20*time.Second, time.Hour)
	h.Connected(start)
	return h
}

func TestEverySlotMustAgreeAndTheDeepestStateWins(t *testing.T) {
	for _, test := range []struct {
		wishes  string
		want    power.State
		problem string
	}{
		{`"RAM"`, power.RAM, ""}, {`3 "disk" "S3"`, power.Disk, ""}, {`"RAM" "NONE"`, power.Awake, ""}, {`undefined 3`, power.Awake, ""},
		{`3 "nap"`, power.Awake, `HIBERNATE is "nap"`}, {`true`, power.Awake, "HIBERNATE is true"}, {`3 5`, power.Awake, "asks for S5, and the machine has only S3,S4"},
	} {
		h := watching()
		if sleeps := h.Check(h.Due(), wishing(test.wishes)); sleeps != (test.want != power.Awake) || h.State != test.want ||
			!strings.Contains(h.Failure.Cause, test.problem) || test.problem == "" && h.Failure.Cause != "" {
			t.Errorf("for %s: %v, in %v, with %q", test.wishes, sleeps, h.State, h.Failure.Cause)
		}
	}
}

func TestFailuresAreSpacedOutUntilAReconfiguration(t *testing.T) {
	h, now := watching(), start
	for _, minutes := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 240, 240} {
		now = h.Due()
		h.Check(now, wishing("3"))
		h.Lost(now, "no")
		if h.Connected(now); h.Due().Sub(now) != minutes*time.Minute {
			t.Fatalf("it waits for %v, and not %d minutes", h.Due().Sub(now), minutes)
		}
	}
	if h.Configure(now, 20*time.Second, time.Hour); h.Due().Sub(now) != time.Minute || h.Failure.Cause != "" {
		t.Errorf("it still waits for %v, with %q", h.Due().Sub(now), h.Failure.Cause)
	}
}

func TestAMachineSleepsOnlyWhenItIsEmptyAndOnRecord(t *testing.T) {
	for seed := range uint64(200) {
		random, h, now := rand.New(rand.NewPCG(seed, 0)), watching(), start
		var claims, sleeps int
		var told, refused bool // the manager has been told on this connection; and a grant has been dropped since
		var woke time.Time
		connected := true
		step := func(event int) {
			switch now = now.Add(time.Duration(random.IntN(600)) * time.Second); {
			case !connected:
				h.Connected(now)
				connected, told, refused = true, false, false
			case event == 0 && h.Admits():
				claims++
			case event == 0:
				refused = true
			case event == 1:
				h.Lost(now, "it crashed")
				connected = false
			case event == 2:
				h.Configure(now, 20*time.Second, time.Hour)
			case event == 3:
				claims = 0
			case event == 4 && !h.Acknowledged(): // which a confused manager may say unasked
				h.Lost(now, "it went offline")
				connected = false
			case event == 4:
				if claims > 0 || !told || refused || h.Admits() || now.Sub(woke) < time.Hour {
					t.Fatalf("seed %d: it sleeps with %d claims, told %v, refused %v, %v after waking", seed, claims, told, refused, now.Sub(woke))
				}
				if sleeps, connected = sleeps+1, false; random.IntN(4) == 0 {
					h.Failed(now, Problem{Cause: "it broke"})
					woke = time.Time{}
				} else {
					h.Woke(now)
					woke = now
				}
			default:
				facts := wishing("3")
				facts.Busy = claims > 0
				told = h.Check(now, facts) || told
			}
		}
		for range 1000 {
			step(random.IntN(8))
		}
		step(1)
		now, sleeps = now.Add(longestPause), 0
		for _, event := range []int{3, 3, 5, 5, 5, 5, 5, 5, 4} {
			step(event)
		}
		if sleeps != 1 {
			t.Fatalf("seed %d: left in peace, it does not sleep", seed)
		}
	}
}
