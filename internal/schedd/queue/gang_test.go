package queue

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A troupe is a queue with one job of two nodes. Each step ends in the number of a node, which is also its startd's name.
type troupe struct{ *stage }

func newTroupe(t *testing.T, attributes job.Packed, laterParts ...job.Packed) troupe {
	s := &stage{TB: t, Queue: New(Site{Name: "ap", UIDDomain: "lab", Policy: &policy.Site{}}), now: time.Unix(1000, 0)}
	admission, err := Admit(s.site, s.now, "ann", 1, job.Packed(sharedAd).With(job.Packed("JobUniverse = 11\nMinHosts = 2\n").Changes()).With(attributes.Changes()))
	s.check(err)
	for _, own := range append([]job.Packed{""}, laterParts...) {
		j, err := admission.Next(own)
		s.check(err)
		s.Enter(Record{Job: j})
	}
	s.check(s.Connect(s.now, "0", &wire.Hello{Machine: nodeAd}))
	s.check(s.Connect(s.now, "1", &wire.Hello{Machine: nodeAd}))
	s.Take(s.now)
	return troupe{s}
}

func (s troupe) play(step string) {
	verb, startd := step[:len(step)-1], step[len(step)-1:]
	id := &wire.RunId{Job: firstRun.Job, Attempt: 1, Node: int32(startd[0]-'0') + 1}
	report := func(r *wire.Report) { s.check(s.Report(s.now, startd, r)) }
	granted := &wire.Granted{Kind: s.kinds.lastID, Share: &wire.Share{Placement: 1, Nodes: 1}}
	ends := map[string]*wire.Finished{
		"exit": {Exit: &wire.Exit{}}, "error": {Exit: &wire.Exit{Code: 1}}, "stopped": {Stopped: true},
		"evict": {Stopped: true, Interruption: "the owner is back"}, "fail": {Failure: &wire.Failure{Code: int32(job.HoldInputTransfer)}},
	}
	switch verb {
	case "grant":
		granted.Claims = []*wire.Claim{{Id: 1, User: "ann@lab"}}
		fallthrough
	case "deny":
		report(&wire.Report{Report: &wire.Report_Granted{Granted: granted}})
	case "ready":
		report(&wire.Report{Report: &wire.Report_Ready{Ready: id}})
	case "start":
		report(&wire.Report{Report: &wire.Report_Started{Started: &wire.Started{Run: id}}})
	case "lose":
		s.Disconnect(s.now, startd)
	case "bury":
		s.Bury(s.now, []string{startd})
	case "back":
		s.check(s.Connect(s.now, startd, &wire.Hello{Machine: nodeAd, Runs: []*wire.HeldRun{{Run: id}}}))
	default:
		if end := ends[verb]; end != nil {
			end.Run, end.ClaimEnded = id, true
			report(&wire.Report{Report: &wire.Report_Finished{Finished: end}})
		} else {
			s.stage.play(step)
		}
	}
}

// tell plays steps, and returns the events and orders of each but for acknowledgements, with bars between the steps.
func (s troupe) tell(steps string) string {
	var told []string
	for step := range strings.FieldsSeq(steps) {
		s.play(step)
		effects := s.Take(s.now)
		for _, event := range effects.Events {
			told = append(told, fmt.Sprintf("%03d", event.Body.Type()))
		}
		for _, startd := range []string{"0", "1"} {
			for _, order := range effects.Orders[startd] {
				if cue := order.GetCue(); cue != nil {
					told = append(told, cue.Stage.String()+startd)
				} else if order.GetAck() == nil {
					told = append(told, strings.TrimPrefix(fmt.Sprintf("%T", order.Order), "*wire.Order_")+startd)
				}
			}
		}
		told = append(told, "|")
	}
	return strings.Join(told[:len(told)-1], " ")
}

func TestWhatBecomesOfAParallelJob(t *testing.T) {
	const running, all = "grant0 grant1 ready0 ready1 start0 start1", "ParallelShutdownPolicy = \"WAIT_FOR_ALL\"\n"
	for name, c := range map[string]struct {
		attributes           job.Packed
		prelude, steps, want string
		status               job.Status // 0 for history
	}{
		"all start together":            {"", "", running, "| Start0 Start1 | | BEGIN0 BEGIN1 | | 014 014 001", job.Running},
		"one ends before all are heard": {all, "grant0 grant1 ready0 ready1", "start1 exit1 start0 exit0", "| 014 014 001 015 | | 015 005", 0},
		"one cannot execute":            {"", "grant0 grant1 ready0 ready1", "start0 fail1", "| 014 001 Stop0", job.Running},
		"a claim that never comes":      {"", "", "grant0 minute", "| Release0", job.Idle},
		"a claim that is denied":        {"", "", "deny0 grant1", "| Release1", job.Idle},
		"a claim that is lost":          {"", "", "grant0 lose0 grant1", "| | Release1", job.Idle},
		"held while it gathers":         {"", "", "grant0 HOLD grant1", "| 012 | Release0 Release1", job.Held},
		"one lacks its inputs":          {"", "grant0 grant1", "ready0 fail1 stopped0", "| Stop0 | 021 004 012", job.Held},
		"node 0 ends it":                {"", running, "exit0 error1", "015 DISMISSED1 | 005", 0},
		"it waits for all":              {all, running, "exit0 exit1", "015 FIRST_GONE1 | 015 005", 0},
		"a node is evicted":             {"", running, "evict1 stopped0", "Stop0 | 004", job.Idle},
		"node 0 feels the loss first":   {"", running, "error0 evict1", "015 DISMISSED1 | 004", job.Idle},
		"a loss outweighs a failure":    {"", running, "fail0 evict1", "Stop1 | 004", job.Idle},
		"a loss after success":          {"", running, "exit0 evict1", "015 DISMISSED1 | 021 005", 0},
		"a loss while it waits for all": {all, running, "exit0 evict1", "015 FIRST_GONE1 | 004", job.Idle},
		"a lease ends":                  {"", running, "lose1 minute minute stopped0", "022 | | 024 Stop0 | 004", job.Idle},
		"a pilot is known to be dead":   {"", running, "lose1 bury1 stopped0", "022 | 024 Stop0 | 004", job.Idle},
		"both come back":                {"", running, "lose0 lose1 back0 back1", "022 | | | 023", job.Running},
		"a lost cue is given again":     {"", running, "lose1 exit0 back1 ready1", "022 | 015 | 023 | DISMISSED1", job.Running},
		"so is a lost stop":             {"", running, "lose1 REMOVE stopped0 back1 stopped1", "022 | Stop0 | | 023 Stop1 | 004 009", 0},
		"removed by force":              {"", running, "REMOVE FORCE_REMOVE exit0", "Stop0 Stop1 | 004 009 Stop0 Stop1 |", 0},
	} {
		s := newTroupe(t, c.attributes)
		if c.prelude != "" {
			s.tell(c.prelude)
		}
		got, status := s.tell(c.steps), job.Status(0)
		if s.first() != nil {
			status = s.first().Status
		}
		if got != c.want || status != c.status {
			t.Errorf("%s: %s led to status %d and\n%s, want %d and\n%s", name, c.steps, status, got, c.status, c.want)
		}
	}
}

// A request picks its jobs from a snapshot, and the job may start before the writer gets to them.
func TestAnActionOnALaterPartHoldsThoughTheJobHasMovedOn(t *testing.T) {
	for verb, want := range map[wire.Verb]job.Status{wire.Verb_REMOVE: job.Removed, wire.Verb_HOLD: job.Held} {
		s := newTroupe(t, "MinHosts = 1\n", "", "")
		picked := slices.Clone(s.companionsOf(s.first()))
		s.tell("grant0 grant1 grant0")
		if s.first().Status != job.Running {
			t.Fatal("the job has not started")
		}
		action, err := s.site.NewAction(&wire.Action{Verb: verb}, "ann", false)
		s.check(err)
		for _, part := range picked {
			if result := s.Act(s.now, part, Selection{}, action); result != wire.ActionResult_DONE || s.first().Status != want {
				t.Errorf("%v of %v gives %v, and leaves the status %d", verb, part.ID(), result, s.first().Status)
			}
		}
	}
}

func TestEachNodeIsToldOfItsOwnDevices(t *testing.T) {
	const slot = "MachineResources = \"Cpus Memory Disk GPUs\"\nGPUsIds = \"GPU-%s\"\nCustomResources = \"GPUs#0=1\"\n"
	for name, s := range map[string]troupe{"one part": newTroupe(t, ""), "two parts": newTroupe(t, "MinHosts = 1\n", "")} {
		for _, startd := range []string{"0", "1"} {
			claims := []*wire.Claim{{Id: 1, User: "ann@lab", Slot: fmt.Sprintf(slot, startd)}}
			granted := &wire.Granted{Kind: s.kinds.lastID, Share: &wire.Share{Placement: 1, Nodes: 1}, Claims: claims}
			s.check(s.Report(s.now, startd, &wire.Report{Report: &wire.Report_Granted{Granted: granted}}))
		}
		orders := s.Take(s.now).Orders
		for _, startd := range []string{"0", "1"} {
			has := job.Of(job.Packed(orders[startd][0].GetStart().Own))
			if count, ids := has.Int("GPUsProvisioned"), has.Text("AssignedGPUs"); count != 1 || ids != "GPU-"+startd {
				t.Errorf("%s: node %s is told of %d GPUs, %q", name, startd, count, ids)
			}
		}
	}
}

func TestANodeWithoutDevicesIsNotToldOfTheFirstOnes(t *testing.T) {
	s := newTroupe(t, "")
	for startd, slot := range []string{"MachineResources = \"Cpus Memory Disk GPUs\"\nGPUsIds = \"GPU-0\"\nCustomResources = \"GPUs#0=1\"\n", ""} {
		granted := &wire.Granted{Kind: s.kinds.lastID, Share: &wire.Share{Placement: 1, Nodes: 1}, Claims: []*wire.Claim{{Id: 1, User: "ann@lab", Slot: slot}}}
		s.check(s.Report(s.now, fmt.Sprint(startd), &wire.Report{Report: &wire.Report_Granted{Granted: granted}}))
	}
	orders := s.Take(s.now).Orders
	for startd, want := range map[string]string{"0": "GPU-0", "1": ""} {
		if got := job.Of(job.Packed(orders[startd][0].GetStart().Own)).Text("AssignedGPUs"); got != want {
			t.Errorf("node %s is told of %q", startd, got)
		}
	}
}

func TestALaunchCostsInProportionToItsNodes(t *testing.T) {
	allocated := func(nodes int) uint64 {
		s := newTroupe(t, job.Packed(fmt.Sprintf("MinHosts = %d\n", nodes)))
		granted := &wire.Granted{Kind: s.kinds.lastID, Share: &wire.Share{Placement: 1, Nodes: int64(nodes)}}
		for i := range nodes {
			granted.Claims = append(granted.Claims, &wire.Claim{Id: uint64(i), User: "ann@lab", Slot: fmt.Sprintf("Name = \"slot%d@worker.lab.example\"\n", i)})
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s.check(s.Report(s.now, "0", &wire.Report{Report: &wire.Report_Granted{Granted: granted}}))
		if runtime.ReadMemStats(&after); len(s.Take(s.now).Orders["0"]) != nodes {
			t.Fatal("the job has not started")
		}
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(400), allocated(1600); many > 6*few {
		t.Errorf("400 nodes take %d bytes, and 1,600 take %d", few, many)
	}
}
