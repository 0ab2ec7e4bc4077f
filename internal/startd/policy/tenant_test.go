package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

var epoch = time.Unix(1_000_000, 0)

func parseAd(text string) *classad.Ad {
	ad, err := classad.ParseAd("[" + text + "]")
	if err != nil {
		panic(err)
	}
	return ad
}

// A bench is the edge around one tenant. It steps only when told to, or when the last verdict said so.
type bench struct {
	Tenant
	now        time.Time
	rules      *Rules
	slot, job  *classad.Ad
	status     Status
	last       Verdict
	eviction   *Eviction
	transcript []string
}

func newBench(knobs, jobAd string) *bench {
	slot := parseAd(`Name = "slot1@m"; CONTINUE = true; MachineMaxVacateTime = 10; MaxJobRetirementTime = 0; ` + knobs)
	b := &bench{Tenant: NewTenant(epoch), now: epoch, rules: ReadRules(slot.Get, time.Second), slot: slot, job: parseAd(jobAd), status: NewStatus(epoch, Busy)}
	b.step()
	return b
}

func (b *bench) facts() Case {
	var status job.Changes
	b.status.Describe(b.now, &status)
	return Case{Now: b.now, Rules: b.rules, Slot: Layers{status.Packed(), b.slot}, Job: b.job}
}

func (b *bench) step() {
	b.last = b.Step(b.facts())
	if b.status.Enter(b.now, b.last.Phase) {
		_, activity := b.last.Phase.Names()
		b.transcript = append(b.transcript, fmt.Sprint(seconds(b.now.Sub(epoch)), " ", activity))
	}
	if e := b.last.Evict; e != nil {
		b.eviction, b.transcript = e, append(b.transcript, fmt.Sprint(int(e.Code), " ", e.Grace))
		if e.Hold != nil {
			b.transcript = append(b.transcript, fmt.Sprint(*e.Hold))
		}
	}
}

func (b *bench) runUntil(second int) {
	end := epoch.Add(time.Duration(second) * time.Second)
	for !b.last.Next.IsZero() && !b.last.Next.After(end) {
		b.now = b.last.Next
		b.step()
	}
	b.now = end
}

func (b *bench) do(action string) {
	haste := map[string]Haste{"peaceful": Peaceful, "graceful": Graceful, "quick": Quick, "fast": Fast}
	if h, ok := haste[action]; ok {
		b.Serve(b.now, Notice{Code: job.VacateByCommand, Haste: h})
	}
	switch action {
	case "rank":
		b.Serve(b.now, Notice{Code: job.VacateForRank, Haste: Graceful})
	case "withdraw":
		b.Withdraw(b.now, job.VacateForRank)
	case "suspend", "continue":
		b.Suspend(b.now, action == "suspend")
	case "in", "out":
		b.slot.SetValue("In", classad.Bool(action == "in"))
	}
	b.step()
}

func TestWhatBecomesOfAJob(t *testing.T) {
	const desk = "WANT_SUSPEND = true; SUSPEND = In; CONTINUE = !In; "
	for _, c := range []struct{ name, knobs, job, actions, want string }{
		{"left alone", "", "", "", ""},
		{"suspended", desk, "", "5 in 9 out", "5 Suspended, 9 Busy"},
		{"suspension comes first", desk + "PREEMPT = In && Activity == \"Busy\"", "", "5 in", "5 Suspended"},
		{"suspended too long", desk + "PREEMPT = time() - EnteredCurrentActivity > 20", "", "5 in", "5 Suspended, 26 Vacating, 1011 10s"},
		{"a user cannot continue it", desk, "", "2 suspend 5 in 6 continue 9 out", "2 Suspended, 9 Busy"},
		{"nor the machine a user's", desk, "", "2 in 5 suspend 6 out 9 continue", "2 Suspended, 9 Busy"},
		{"killed", "PREEMPT = In; WANT_VACATE = false", "", "5 in", "5 Killing, 1011 0s"},
		{"KILL", "PREEMPT = In; KILL = time() - EnteredCurrentActivity > 2", "", "5 in", "5 Vacating, 1011 10s, 8 Killing"},
		{"held", `PREEMPT = In; WANT_HOLD = Bad; WANT_HOLD_REASON = "bad"; WANT_HOLD_SUBCODE = 7`, "Bad = true", "5 in", "5 Vacating, 1011 10s, {Error from slot1@m: bad 7}"},
		{"only PREEMPT holds", "WANT_HOLD = true", "", "5 rank", "5 Vacating, 1018 10s"},
		{"vanilla", "PREEMPT_VANILLA = In", "JobUniverse = 5", "5 in", "5 Vacating, 1011 10s"},
		{"not vanilla", "PREEMPT_VANILLA = In", "JobUniverse = 11", "5 in", ""},
		{"runtime", "PREEMPT = TotalJobRunTime > 30", "", "5 suspend 15 continue", "5 Suspended, 15 Busy, 41 Vacating, 1011 10s"},
		{"retires", "PREEMPT = In; MaxJobRetirementTime = 60", "", "5 in 6 out", "5 Retiring, 50 Vacating, 1011 10s"},
		{"asks for less", "MaxJobRetirementTime = 60", "MaxJobRetirementTime = 30; JobMaxVacateTime = 2", "5 rank", "5 Retiring, 28 Vacating, 1018 2s"},
		{"asks for more", "MaxJobRetirementTime = 60", "MaxJobRetirementTime = 900; JobMaxVacateTime = 900", "5 rank", "5 Vacating, 1018 55s"},
		{"suspension is free", desk + "MaxJobRetirementTime = 60", "", "5 rank 10 in 30 out", "5 Retiring, 10 Suspended, 30 Retiring, 70 Vacating, 1018 10s"},
		{"but not a user's under notice", "MaxJobRetirementTime = 60", "", "5 rank 10 suspend", "5 Retiring, 10 Suspended, 50 Vacating, 1018 10s"},
		{"withdrawn", "MaxJobRetirementTime = 60", "", "5 rank 10 withdraw", "5 Retiring, 10 Busy"},
		{"peaceful", "", "", "5 peaceful", "5 Retiring"},
		{"hurried", "MaxJobRetirementTime = 60", "", "5 graceful 7 quick 9 fast", "5 Retiring, 7 Vacating, 1010 10s, 9 Killing"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(c.knobs, c.job)
			for rest := strings.NewReader(c.actions); rest.Len() > 0; {
				var second int
				var action string
				if _, err := fmt.Fscan(rest, &second, &action); err != nil {
					t.Fatal(err)
				}
				b.runUntil(second)
				b.do(action)
			}
			if b.runUntil(200); strings.Join(b.transcript, ", ") != c.want {
				t.Errorf("got %q, want %q", strings.Join(b.transcript, ", "), c.want)
			}
		})
	}
}

func TestRulesThatCannotChangeAreNotPolled(t *testing.T) {
	for _, c := range []struct {
		knobs, job string
		polled     bool
	}{
		{"PREEMPT = false", "", false},
		{"PREEMPT = Alarm && TARGET.Greedy", "Greedy = true", false},
		{"PREEMPT = TARGET.Late", "Late = time() < 5", true},
		{"PREEMPT = MemoryUsage > Memory", "", true},
		{"PREEMPT = Busy; Busy = KeyboardIdle < 60", "", true},
	} {
		if next := newBench(c.knobs, c.job).last.Next; next.IsZero() == c.polled {
			t.Errorf("%s: the next step is at %v", c.knobs, next)
		}
	}
}

// A tenant that steps only when its verdicts say must fare as one that steps every second, and keep every promise.
func TestPromisesHoldUnderAnyPolicy(t *testing.T) {
	conditions := rapid.SampledFrom([]string{
		"false", "false", "true", "undefined", "In", "In", "!In", "TotalJobRunTime > 20", "time() - EnteredCurrentActivity > 5", `Activity == "Suspended"`,
	})
	actions := rapid.SampledFrom([]string{"", "", "in", "out", "suspend", "continue", "rank", "withdraw", "peaceful", "graceful", "quick", "fast"})
	rapid.Check(t, func(t *rapid.T) {
		retirement, vacate := rapid.IntRange(0, 40).Draw(t, "retirement"), rapid.IntRange(0, 15).Draw(t, "vacate")
		rules := []string{fmt.Sprintf("In = false; MaxJobRetirementTime = %d; MachineMaxVacateTime = %d", retirement, vacate)}
		for _, rule := range []string{"WANT_SUSPEND", "SUSPEND", "CONTINUE", "PREEMPT", "WANT_VACATE", "KILL", "WANT_HOLD"} {
			rules = append(rules, rule+" = "+conditions.Draw(t, rule))
		}
		knobs := strings.Join(rules, "; ")
		jobAd := rapid.SampledFrom([]string{"", "JobMaxVacateTime = 3", "JobMaxVacateTime = 30"}).Draw(t, "job")
		lazy, eager := newBench(knobs, jobAd), newBench(knobs, jobAd)
		var byUser bool
		var running time.Duration // with no suspension by the machine
		for second := 1; second <= 90; second++ {
			before, evicted := eager.last, eager.eviction != nil
			if before.Suspension == "" {
				running += time.Second
			}
			action := ""
			if rapid.IntRange(0, 9).Draw(t, "acts") == 9 {
				action = actions.Draw(t, "action")
			}
			if eager.now = epoch.Add(time.Duration(second) * time.Second); action == "" {
				lazy.runUntil(second)
			} else {
				lazy.now = eager.now
				lazy.do(action)
			}
			eager.do(action)
			byUser = action == "suspend" || byUser && action != "continue"

			v := eager.last
			switch {
			case lazy.last.Phase != v.Phase:
				t.Fatalf("at %d s, it is %v if it waits for its verdicts, and %v otherwise", second, lazy.last.Phase, v.Phase)
			case !v.Next.IsZero() && !v.Next.After(eager.now):
				t.Fatalf("the next step is not in the future")
			case evicted && (v.Evict != nil || v.Phase < before.Phase || v.Suspension != ""):
				t.Fatalf("an evicted job went from %v to %+v", before.Phase, v)
			case !v.Phase.Preempting() && (v.Phase == Suspended) != (byUser || v.Suspension != ""):
				t.Fatalf("it is %v; its user suspends it: %v; the machine: %q", v.Phase, byUser, v.Suspension)
			case action == "fast" && v.Phase != Killing, action == "quick" && !v.Phase.Preempting():
				t.Fatalf("after a %s notice it is %v", action, v.Phase)
			case v.Phase == Retiring && eager.spent >= job.Seconds(int64(retirement)) && eager.notices[0].Haste != Peaceful:
				t.Fatalf("it has outstayed its retirement")
			}
			if e := v.Evict; e != nil && (e.Haste == Peaceful || e.Haste == Graceful && running+e.Grace < job.Seconds(int64(retirement))) {
				t.Fatalf("it had run for %v of its %d s, and got %+v", running, retirement, *e)
			}
		}
		var total time.Duration
		for phase := range phases {
			total += eager.status.Total(eager.now, phase)
		}
		if total != 90*time.Second || eager.Ran(eager.now) != total-eager.status.Total(eager.now, Suspended) {
			t.Fatalf("the totals add up to %v, and it ran for %v", total, eager.ran)
		}
	})
}
