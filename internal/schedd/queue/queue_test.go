package queue

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	sharedAd = "JobUniverse = 5\nCmd = \"/bin/work\"\nIwd = \"/home\"\nUserLog = \"log\"\nRequirements = true\nJobLeaseDuration = 100\n"
	nodeAd   = "Cpus = 1\nMemory = 1\nDisk = 1\nRequirements = true\n"
)

// A stage is a queue with one cluster and one startd. Its steps concern the first run of the first job.
type stage struct {
	testing.TB
	*Queue
	now    time.Time
	claims uint64
	opened []*Hearing
}

var firstRun = attempt{job: job.ID{Cluster: 1}, number: 1}.message()

func newStage(t testing.TB, jobs ...job.Packed) *stage {
	s := &stage{TB: t, Queue: New(Site{Name: "ap", UIDDomain: "lab", Policy: &policy.Site{Interval: time.Minute, MaxInterval: time.Hour, Timeslice: 0.01}}), now: time.Unix(1000, 0)}
	admission, err := Admit(s.site, s.now, "ann", 1, sharedAd)
	s.check(err)
	for _, own := range jobs {
		j, err := admission.Next(own)
		s.check(err)
		s.Enter(Record{Job: j})
	}
	s.play("hello")
	return s
}

func (s *stage) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stage) play(step string) {
	report := func(r *wire.Report) { s.check(s.Report(s.now, "node", r)) }
	finish := func(f *wire.Finished) {
		f.Run = firstRun
		report(&wire.Report{Report: &wire.Report_Finished{Finished: f}})
	}
	switch step {
	case "hello":
		s.check(s.Connect(s.now, "node", &wire.Hello{Machine: nodeAd}))
	case "back":
		s.check(s.Connect(s.now, "node", &wire.Hello{Machine: nodeAd, Runs: []*wire.HeldRun{{Run: firstRun}}}))
	case "lose":
		s.Disconnect(s.now, "node")
	case "minute":
		s.now = s.now.Add(time.Minute)
		s.Tick(s.now)
	case "grant":
		s.claims++
		report(&wire.Report{Report: &wire.Report_Granted{Granted: &wire.Granted{Claims: []*wire.Claim{{Id: s.claims, User: "ann@lab"}}}}})
	case "start":
		report(&wire.Report{Report: &wire.Report_Started{Started: &wire.Started{Run: firstRun}}})
	case "stall":
		report(&wire.Report{Report: &wire.Report_Stalled{Stalled: &wire.Stalled{Run: firstRun, Reason: "hung"}}})
	case "exit":
		finish(&wire.Finished{Exit: &wire.Exit{}})
	case "stopped":
		finish(&wire.Finished{Stopped: true})
	case "frozen":
		report(&wire.Report{Report: &wire.Report_Frozen{Frozen: &wire.Freeze{Run: firstRun, Frozen: true}}})
	case "judge":
		s.judge()
	case "open":
		s.opened = s.Hearings()
	case "conclude":
		s.opened[0].Judge(s.now)
		s.Conclude(s.now, s.opened[0], 0)
	case "late":
		finish(&wire.Finished{Failure: &wire.Failure{Code: int32(job.HoldMissedDeferral)}})
	case "overrun":
		finish(&wire.Finished{Failure: &wire.Failure{Code: int32(job.HoldOutOfResources)}, ClaimEnded: true})
	case "fail":
		finish(&wire.Finished{Failure: &wire.Failure{Code: int32(job.HoldInputTransfer)}})
	default:
		s.act(&wire.Action{Verb: wire.Verb(wire.Verb_value[step])})
	}
}

func (s *stage) first() *Job { return s.find(job.ID{Cluster: 1}) }

func (s *stage) act(request *wire.Action) wire.ActionResult {
	action, err := s.site.NewAction(request, "ann", false)
	s.check(err)
	return s.Act(s.now, s.first(), Selection{}, action)
}

// tell plays steps, and returns the events, orders and history records of each, with bars between the steps.
func (s *stage) tell(steps string) string {
	var told []string
	for step := range strings.FieldsSeq(steps) {
		s.play(step)
		effects := s.Take(s.now)
		for _, event := range effects.Events {
			told = append(told, fmt.Sprintf("%03d", event.Body.Type()))
		}
		for _, order := range effects.Orders["node"] {
			name := strings.TrimPrefix(fmt.Sprintf("%T", order.Order), "*wire.Order_")
			if start := order.GetStart(); start != nil {
				name += fmt.Sprint(job.FromKey(start.Run.Job).Proc)
			} else if order.GetStop().GetNow() {
				name = "Kill"
			}
			told = append(told, name)
		}
		for range effects.Archived {
			told = append(told, "history")
		}
		told = append(told, "|")
	}
	return strings.Join(told[:len(told)-1], " ")
}

func TestWhatBecomesOfARunningJob(t *testing.T) {
	for _, c := range [][3]string{
		{"a repeated result counts once", "start exit exit", "005 Ack Release history | Ack"},
		{"a failure holds it", "fail RELEASE grant", "021 004 012 Ack Release | 013 | Start0"},
		{"a hold outweighs a result", "HOLD exit", "Stop | 004 012 Ack Release"},
		{"a released job waits for its old run", "HOLD RELEASE grant exit", "Stop | 004 012 013 | Release | Ack Start0"},
		{"a removed job waits for its run", "REMOVE exit", "Stop | 004 009 Ack Release history"},
		{"unless it is forced", "REMOVE FORCE_REMOVE exit", "Stop | 004 009 Kill history | Ack Release"},
		{"a short absence costs nothing", "lose minute back minute exit", "022 | | 023 | | 005 Ack history"},
		{"a result after the lease is dropped", "lose minute minute back exit grant", "022 | | 024 | Kill | Ack | Start0"},
		{"a new startd has no runs", "lose hello grant", "022 | 024 | Start0"},
		{"a stop is said again", "lose HOLD back", "022 | | 023 Stop"},
	} {
		s := newStage(t, "")
		s.tell("grant start")
		if got := strings.TrimPrefix(s.tell(c[1]), "| "); got != c[2] {
			t.Errorf("%s: %s gives %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestClaimTakesJobsByPriorityAndThenByID(t *testing.T) {
	s := newStage(t, "", "JobPrio = 5\n", "JobStatus = 5\n", "Requirements = false\n", "")
	if got, want := s.tell("grant grant grant grant"), "Start1 | Start0 | Start4 | Release"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStalledRunHoldsBackItsCluster(t *testing.T) {
	if got, want := newStage(t, "", "").tell("grant stall grant exit"), "Start0 | | Release | 005 Ack Start1 history"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStallEndsWithItsConnection(t *testing.T) {
	s := newStage(t, "")
	s.tell("grant stall lose back start")
	if reason := job.Of(s.first()).Text("StalledReason"); reason != "" {
		t.Errorf("a run that resumed while out of reach is still said to be stalled: %s", reason)
	}
}

func TestEdits(t *testing.T) {
	s := newStage(t, "")
	s.tell("grant")
	for set, want := range map[string]wire.ActionResult{
		"JobLeaseDuration = 50\n": wire.ActionResult_WRONG_STATUS, "JobLeaseDuration = 200\n": wire.ActionResult_DONE,
	} {
		if got := s.act(&wire.Action{Verb: wire.Verb_EDIT, Set: set}); got != want {
			t.Errorf("%q on a running job: got %v, want %v", set, got, want)
		}
	}
	for _, name := range []string{"owner", "JobStatus", "JobRunCount", "JobUniverse"} {
		if _, err := (Site{Policy: &policy.Site{}}).NewAction(&wire.Action{Verb: wire.Verb_EDIT, Set: name + " = 1\n"}, "ann", false); err == nil {
			t.Errorf("%s can be edited", name)
		}
	}
}

func TestAdmission(t *testing.T) {
	for own, want := range map[job.Packed]string{
		"JobStatus = 2\n": "starts idle", "JobUniverse = 1\n": "JobUniverse", "Cmd = 1\n": "Cmd", "Iwd = \"here\"\n": "absolute",
	} {
		admission, err := Admit(Site{Policy: &policy.Site{}}, time.Time{}, "ann", 1, sharedAd)
		if err == nil {
			_, err = admission.Next(own)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", own, err, want)
		}
	}
	if has := job.Of(newStage(t, "OWNER = \"bob\"\nUser = \"bob@lab\"\n").first()); has.Text("Owner") != "ann" || has.Text("User") != "ann@lab" {
		t.Errorf("a job chose its owner: %s", has.Text("User"))
	}
}
