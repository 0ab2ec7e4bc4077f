package claims

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A bench is a book on a machine with two cores, and a clock. Its jobs have leases of 100 seconds.
type bench struct {
	*testing.T
	*Book
	now Moment
}

func newBench(t *testing.T, local bool) *bench {
	now := Moment{Wall: time.Unix(1000, 0), Up: time.Hour}
	machine, err := slots.New(now.Wall, "node", "Cpus = 2\nMemory = 100\nDisk = 100\nStart = true\nRequirements = true\n")
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{t, New(machine, "ap", -1), now}
	b.Connected(now, local)
	b.pong()
	b.Take()
	return b
}

func (b *bench) obey(order *wire.Order) {
	b.Helper()
	if err := b.Obey(b.now, order); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) pong() { b.obey(&wire.Order{Order: &wire.Order_Pong{Pong: int64(b.pinged)}}) }

func (b *bench) grant(count int64) []*wire.Claim {
	b.Grant(b.now, &wire.Grant{User: "ann", Job: "Requirements = true\n", Count: count})
	return b.Take().Reports[0].GetGranted().Claims
}

func startOrder(claim uint64, user string) *wire.Order {
	own := fmt.Sprintf("User = %q\nJobLeaseDuration = 100\n", user)
	return &wire.Order{Order: &wire.Order_Start{Start: &wire.Start{Claim: claim, Run: &wire.RunId{Job: int64(claim), Attempt: 1}, Own: own}}}
}

func (b *bench) launch() *Run {
	b.obey(startOrder(b.grant(1)[0].Id, "ann"))
	return b.Take().Launch[0]
}

// killedAfter lets time pass, for a day at most, and returns when a run is killed, or 0.
func (b *bench) killedAfter(eachTick func()) time.Duration {
	for began := b.now.Up; b.NextTick() != 0 && b.now.Up-began < 24*time.Hour; eachTick() {
		b.now.Up = b.NextTick()
		b.Tick(b.now)
		if stops := b.Take().Stop; len(stops) > 0 && stops[0].Now {
			return b.now.Up - began
		}
	}
	return 0
}

func (b *bench) wantReports(want string) {
	b.Helper()
	var got []string
	for _, report := range b.Take().Reports {
		got = append(got, strings.TrimPrefix(fmt.Sprintf("%T", report.Report), "*wire.Report_"))
	}
	if strings.Join(got, " ") != want {
		b.Errorf("the reports are %v, want %s", got, want)
	}
}

func TestResultIsKeptUntilAcknowledged(t *testing.T) {
	b := newBench(t, false)
	r := b.launch()
	ack := &wire.Order{Order: &wire.Order_Ack{Ack: r.ID}}
	b.obey(ack) // too soon to mean anything
	b.Started(b.now, r, "/scratch")
	b.Finish(b.now, r, &wire.Finished{})
	b.wantReports("Started Finished")
	b.Lost(b.now)
	b.Connected(b.now, false)
	b.wantReports("Hello Started Finished Ping")
	if b.obey(ack); !b.Empty() || b.machine.Used().Cpus != 0 {
		t.Errorf("after the acknowledgement the book has %d runs and %v", len(b.runs), b.machine.Used())
	}
}

func TestLeases(t *testing.T) {
	for name, c := range map[string]struct {
		local    bool
		eachTick func(*bench)
		want     time.Duration
	}{
		"answered pings renew it":                {false, (*bench).pong, 0},
		"silence ends it early":                  {false, func(*bench) {}, 90 * time.Second},
		"a local connection needs no pings":      {true, func(*bench) {}, 0},
		"it runs from the end of a local one":    {true, func(b *bench) { b.Lost(b.now) }, 100*time.Second - localDelay},
		"unanswered connections do not renew it": {true, func(b *bench) { b.Lost(b.now); b.Connected(b.now, true) }, 100*time.Second - localDelay},
	} {
		b := newBench(t, c.local)
		b.launch()
		if got := b.killedAfter(func() { c.eachTick(b) }); got != c.want {
			t.Errorf("%s: the run was killed after %v, want %v", name, got, c.want)
		}
	}
}

func TestLeaseThatEndedInSleepIsNotRenewed(t *testing.T) {
	b := newBench(t, false)
	b.launch()
	b.now.Up += time.Hour
	b.Lost(b.now)
	b.Connected(b.now, false)
	b.pong()
	b.Tick(b.now)
	if stops := b.Take().Stop; len(stops) != 1 || !stops[0].Now {
		t.Errorf("the stops are %v, want one kill", stops)
	}
}

func TestStartsThatAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		user   string
		before func(*bench)
	}{
		"another user's job":       {"bob", func(*bench) {}},
		"an order older than that": {"ann", func(b *bench) { b.now.Up += 95 * time.Second }},
		"a startd that stops":      {"ann", func(b *bench) { b.Close("") }},
	} {
		b := newBench(t, false)
		claim := b.grant(1)[0].Id
		c.before(b)
		b.obey(startOrder(claim, c.user))
		if effects := b.Take(); len(effects.Launch) > 0 || !effects.Reports[0].GetFinished().GetClaimEnded() {
			t.Errorf("%s: got %+v, want the claim ended and nothing launched", name, effects)
		}
	}
	b := newBench(t, false)
	if err := b.Obey(b.now, startOrder(b.launch().Claim, "ann")); err == nil {
		t.Error("a busy claim took a second job")
	}
}

func TestStalledRunLendsItsSlot(t *testing.T) {
	b := newBench(t, false)
	stuck := b.launch()
	b.launch()
	if got := b.grant(2); len(got) != 0 {
		t.Fatalf("a full machine granted %v", got)
	}
	b.Stalled(stuck, "hung")
	b.wantReports("Stalled")
	borrower := b.launch()
	if b.Resumed(stuck); !b.machine.Overdrawn() {
		t.Fatal("three runs on two cores do not overdraw the machine")
	}
	finished := &wire.Finished{}
	if b.Finish(b.now, borrower, finished); !finished.ClaimEnded || b.machine.Overdrawn() {
		t.Error("a claim went on while the machine was overdrawn")
	}
}

func TestAClaimWhoseSlotHasChangedTakesTheJobThatIsOnItsWayAndNoOther(t *testing.T) {
	for name, change := range map[string]func(*bench){
		"its attributes": func(b *bench) { b.machine.Outdate(1) },
		"its START":      func(b *bench) { b.machine.SetGate(b.now.Wall, 1, slots.Gate{Start: classad.MustParse("true")}) },
	} {
		b := newBench(t, false)
		claim := b.grant(1)[0].Id
		change(b)
		b.obey(startOrder(claim, "ann"))
		launched, finished := b.Take().Launch, &wire.Finished{}
		if len(launched) != 1 {
			t.Fatalf("%s: the job was refused", name)
		}
		if b.Finish(b.now, launched[0], finished); !finished.ClaimEnded {
			t.Errorf("%s: the claim goes on", name)
		}
	}
}
