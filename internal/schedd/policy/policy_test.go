package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

const now = 6000

func packed(attributes string) job.Packed {
	return job.Packed(strings.ReplaceAll(attributes, "; ", "\n") + "\n")
}

func describe(v Verdict) string {
	told := []string{[...]string{"", "hold", "release", "remove", "vacate", "requeue", "skip", "leave", "edit"}[v.Action]}
	switch v.Action {
	case Hold:
		told = append(told, fmt.Sprintf("%d/%d", v.Code, v.Subcode))
	case Edit:
		told = append(told, strings.ReplaceAll(string(v.Set), "\n", ";"))
	case None:
		for _, part := range []struct {
			is   bool
			text string
		}{{v.Waits, "waits"}, {!v.Changes.IsZero(), fmt.Sprint("until ", v.Changes.Unix())}, {v.Timed, "timed"}} {
			if part.is {
				told = append(told, part.text)
			}
		}
	}
	return strings.TrimSpace(strings.Join(told, " "))
}

func TestJudge(t *testing.T) {
	site := &Site{Interval: time.Minute, MaxReleases: 20, Hold: []Rule{{"S", classad.MustParse("Bad"), nil, classad.MustParse("9")}}}
	for _, c := range []struct {
		status   job.Status
		ad, want string
	}{
		{job.Idle, "PeriodicHold = Absent > 1; PeriodicRemove = error", ""},
		{job.Idle, "PeriodicHold = true; PeriodicHoldSubCode = 1 + 1; PeriodicRemove = true; Bad = true", "hold 3/2"},
		{job.Idle, "PeriodicRemove = true; Bad = true", "hold 26/9"},
		{job.Idle, "PeriodicRemove = Age > 9000; Age = time() - 0", "timed"},
		{job.Idle, "PeriodicRemove = A; A = B; B = A", ""},
		{job.Idle, "PeriodicRelease = time() > 0; PeriodicVacate = true", ""},
		{job.Idle, "PeriodicHold = RemoteWallClockTime > 50; RemoteWallClockTime = 45", ""},
		{job.Running, "PeriodicHold = RemoteWallClockTime > 50; RemoteWallClockTime = 45; JobCurrentStartDate = 5999", "timed"},
		{job.Running, "PeriodicHold = RemoteWallClockTime > 50; RemoteWallClockTime = 45; JobCurrentStartDate = 5990", "hold 3/0"},
		{job.Running, "AllowedJobDuration = 10; JobCurrentStartDate = 5990", "until 6001"},
		{job.Suspended, "AllowedJobDuration = 9; JobCurrentStartDate = 5990", "hold 46/0"},
		{job.Running, "PeriodicVacate = true; JobCurrentStartDate = 5990", "vacate"},
		{job.Running, "PeriodicVacate = true; JobCurrentStartDate = 5990; NumVacates = 4", "waits until 6006"},
		{job.Held, "PeriodicRelease = true; HoldReasonCode = 1", ""},
		{job.Held, "PeriodicRelease = true; NumHolds = 1; EnteredCurrentStatus = 5999", "release"},
		{job.Held, "PeriodicRelease = true; NumHolds = 19; EnteredCurrentStatus = 5999", "waits until 6059"},
		{job.Held, "PeriodicRelease = true; NumHolds = 21", ""},
		{job.Held, "PeriodicRelease = true; PeriodicRemove = true", "remove"},
		{job.Completed, "LeaveJobInQueue = time() < 7000; Bad = true", "timed"},
		{job.Completed, "LeaveJobInQueue = time() < 5000", "leave"},
		{job.Completed, "LeaveJobInQueue = true; PeriodicRemove = true", "remove"},
		{job.Idle, "IsNoopJob = true", "skip"},
		{job.Idle, "JobCoolDownExpiration = 6030", "waits until 6030"},
		{job.Idle, "DeferralTime = 7000; DeferralPrepTime = 300", "waits until 6700"},
		{job.Idle, "DeferralTime = 6100; DeferralPrepTime = 300; DeferralWindow = 5", "until 6105"},
		{job.Idle, "DeferralTime = 5000; DeferralWindow = 1000", "hold 20/0"},
		{job.Idle, "DeferralTime = time() + 60", "edit DeferralTime = 6060;"},
		{job.Idle, `CronMinute = "*/5"`, "edit DeferralTime = 6300;"},
		{job.Idle, `CronMinute = 41; DeferralTime = 5000`, "edit DeferralTime = 6060;LastMissedDeferralTime = 5000;"},
		{job.Idle, `CronHour = "noon"`, "hold 25/0"},
	} {
		ad := packed(c.ad)
		got := describe(site.Judge(time.Unix(now, 0).UTC(), Case{Ad: ad, Status: c.status, Traits: TraitsOf(ad), Executes: c.status.Active()}))
		if got != c.want {
			t.Errorf("status %d with %s: %q, want %q", c.status, c.ad, got, c.want)
		}
	}
}

func TestAtExit(t *testing.T) {
	for ad, want := range map[string]string{
		"OnExitRemove = Absent > 1; OnExitHold = Absent > 1":  "",
		"onexitremove = false":                                "requeue",
		"OnExitHold = true; OnExitRemove = false":             "hold 3/0",
		"OnExitHold = true; PeriodicRemove = ExitCode =!= -1": "remove",
	} {
		if got := describe((&Site{Interval: time.Minute}).AtExit(time.Unix(now, 0), Case{Ad: packed(ad), Status: job.Running, Traits: TraitsOf(packed(ad))})); got != want {
			t.Errorf("%s: %q, want %q", ad, got, want)
		}
	}
}

func TestAnOrdinaryJobIsNeverJudged(t *testing.T) {
	if traits := TraitsOf(packed("JobUniverse = 5; PeriodicHold = false; OnExitRemove = true; Cmd = \"$(x)\"")); traits != 0 || new(Site).Concerns(job.Idle, traits) {
		t.Errorf("its traits are %b", traits)
	}
}

func TestCostlyRoundsComeLessOften(t *testing.T) {
	site := &Site{Interval: time.Minute, MaxInterval: 20 * time.Minute, Timeslice: 0.01}
	for took, want := range map[time.Duration]time.Duration{0: time.Minute, 2 * time.Second: 200 * time.Second, time.Hour: 20 * time.Minute} {
		if got := site.Pause(took); got != want {
			t.Errorf("after %v the pause is %v, want %v", took, got, want)
		}
	}
}

func TestSubstitute(t *testing.T) {
	slot := packed(`Name = "slot1@node"; Site = "cusco"; Cpus = 2; Evil = "../.ssh/id"; Loop = "$$(Loop)"; Encoded = "%2E%2E%2Fid"; Padded = " .."`)
	for _, c := range [][2]string{
		{`Args = "$$(Site)-$$(cpus) $$(Moon:a b) $$(Loop)"`, `MATCH_EXP_Args = "cusco-2 a b $$(Loop)"`},
		{`Args = "$$([TARGET.Cpus * (1 + N)]) $$(DOLLARDOLLAR)(x) $$(open"; N = 2`, `MATCH_EXP_Args = "6 $$(x) $$(open"`},
		{`Args = "$$(Evil)"`, `MATCH_Evil = "../.ssh/id"`},
		{`Args = "$$(Moon)"`, "slot1@node has no attribute Moon"},
		{`Args = "$$([1 +])"`, "cannot be expanded"},
		{`TransferInput = "$$(Evil)"`, "only a plain part of a name"},
		{`TransferInput = "$$(Padded)"`, "only a plain part of a name"},
		{`TransferInput = "$$(Encoded)"`, "only a plain part of a name"},
		{`out = "x/$$([TARGET.Evil])"`, "only a plain part of a name"},
		{`Out = "$$([MY.Dir])/$$(Site)"; Dir = "/home/ann"`, `MATCH_EXP_Out = "/home/ann/cusco"`},
		{`Cmd = "$$(Evil)"; TransferExecutable = false`, `MATCH_EXP_Cmd = "../.ssh/id"`},
	} {
		ad, err := packed(c[0]).Unpack(nil)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Match{Job: ad, Slot: slot, Foreign: true}.Substitute()
		if !strings.Contains(fmt.Sprint(got, err), c[1]) {
			t.Errorf("%s gives %q, %v; want %s", c[0], got, err, c[1])
		}
	}
}
