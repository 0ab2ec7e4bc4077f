package queue

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// judge holds every hearing that is due, and returns how many jobs were heard.
func (s *stage) judge() (heard int) {
	for hearings := s.Hearings(); hearings != nil; hearings = s.Hearings() {
		for _, h := range hearings {
			h.Judge(s.now)
			s.Conclude(s.now, h, 0)
			heard += len(h.jobs)
		}
	}
	return heard
}

func TestWhatPolicyDoesToAJob(t *testing.T) {
	for _, c := range [][4]string{
		{"it waits for its verdict", "PeriodicHold = Bad", "grant judge grant", "Release | | Start0"},
		{"a verdict on an older state is dropped", "PeriodicRemove = JobStatus == 1", "open HOLD conclude judge", "| 012 | |"},
		{"a hold logs no eviction", "PeriodicHold = NumJobStarts > 0", "judge grant start judge exit", "| Start0 | 001 | Stop | 012 Ack Release"},
		{"time passes", "PeriodicRemove = time() > 1100", "judge minute judge minute judge", "| | | | 009 history"},
		{"an exit outweighs a vacate", "", "grant start VACATE exit", "Start0 | 001 | Stop | 005 Ack Release history"},
		{"a vacate is said again", "", "grant start lose VACATE_FAST back stopped", "Start0 | 001 | 022 | | 023 Kill | 004 Ack"},
		{"so is a suspension", "", "grant start lose SUSPEND back frozen frozen", "Start0 | 001 | 022 | | 023 Freeze | 010 |"},
	} {
		s := newStage(t, job.Packed(strings.TrimLeft(c[1]+"\n", "\n")))
		if got := s.tell(c[2]); got != c[3] {
			t.Errorf("%s: %s gives %q, want %q", c[0], c[2], got, c[3])
		}
	}
}

func TestOnlyJobsThatMentionTimeAreJudgedAgain(t *testing.T) {
	s := newStage(t, "PeriodicHold = NumJobStarts > 3\n", "", "PeriodicHold = time() < 0\n")
	if heard := s.judge(); heard != 2 {
		t.Errorf("%d jobs were heard at first", heard)
	}
	if s.play("minute"); s.judge() != 1 {
		t.Error("not just one job was heard a minute later")
	}
	action, err := s.site.NewAction(&wire.Action{Verb: wire.Verb_REMOVE}, "ann", false)
	s.check(err)
	s.Act(s.now, s.find(job.ID{Cluster: 1, Proc: 2}), Selection{}, action)
	s.tell("minute judge")
	if due, ok := s.NextTick(); ok {
		t.Errorf("with no job that mentions time, there is still a tick at %v", due)
	}
}

func TestStopsKeepToTheirPace(t *testing.T) {
	s := newStage(t, "", "", "", "", "")
	s.site.Policy.StopCount, s.site.Policy.StopDelay = 2, time.Minute
	s.tell("grant grant grant grant grant")
	action, err := s.site.NewAction(&wire.Action{Verb: wire.Verb_REMOVE}, "ann", false)
	s.check(err)
	for _, j := range s.Snapshot(Selection{}, 0) {
		s.Act(s.now, j, Selection{}, action)
	}
	if got, want := s.tell("judge minute minute minute"), "Stop Stop | Stop Stop | Stop |"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnOwnersChangesDoNotPutOffTheRound(t *testing.T) {
	s := newStage(t, "PeriodicHold = Bad\n", "PeriodicRemove = time() > 1010\n")
	s.tell("judge minute")
	for range 4 {
		s.tell("ADD_PRIORITY open conclude")
	}
	if s.find(job.ID{Cluster: 1, Proc: 1}) != nil {
		t.Error("the job that mentions time has not been judged again")
	}
}

// The stage begins at 1000, so the first minute is 1020. A machine whose clock is ahead gets there first.
func TestACronJobGetsEachOccurrenceOnce(t *testing.T) {
	for _, c := range []struct {
		name, steps  string
		next, missed int64
	}{
		{"it ends before its time, by the schedd's clock", "start exit", 1080, 0},
		{"the machine finds its time gone", "late", 1080, 1020},
		{"it loses its slot while it waits", "stopped", 1020, 0},
	} {
		s := newStage(t, "CronMinute = \"*\"\nOnExitRemove = false\nDeferralPrepTime = 300\n")
		s.tell("judge grant " + c.steps + " judge")
		if has := job.Of(s.first()); has.Int("DeferralTime") != c.next || has.Int("LastMissedDeferralTime") != c.missed {
			t.Errorf("%s: the job has\n%s", c.name, s.first().Own)
		}
	}
}

func TestANewScheduleDoesNotStartAJobThatWaitsInItsSlot(t *testing.T) {
	s := newStage(t, "CronMinute = \"*\"\nDeferralPrepTime = 300\n")
	s.tell("judge grant")
	s.act(&wire.Action{Verb: wire.Verb_EDIT, Set: "CronMinute = \"*/5\"\n"})
	update := job.Packed(s.Take(s.now).Orders["node"][0].GetUpdate().Own)
	if got := job.Of(update).Int("DeferralTime"); got != 1200 {
		t.Errorf("the machine is told to start it at %d", got)
	}
}

func TestOnlyTheScheduleResetsADeferral(t *testing.T) {
	s := newStage(t, "DeferralTime = 9000\n")
	s.act(&wire.Action{Verb: wire.Verb_EDIT, Set: "CronologicalOrder = 1\n"})
	if got := s.tell("judge grant"); got != "| Release" {
		t.Errorf("got %q", got)
	}
}

func TestARetryChangesNothingThatTheSiteGuards(t *testing.T) {
	const retry = "RequestMemory = 1\nTransformOnEvict = \"a\"\nTransformBody_a = \"SET RequestMemory 2\\036SET %s 64\"\n"
	for name, want := range map[string]job.Status{"Note": job.Idle, "RequestCpus": job.Held, "project": job.Held} {
		s := newStage(t, job.Packed(fmt.Sprintf(retry, name)))
		s.site.Policy.Immutable, s.site.Policy.Protected = []string{"RequestCpus"}, []string{"Project"}
		s.tell("grant start overrun")
		if j := s.first(); j.Status != want || (job.Of(j).Int(name) == 64) != (want == job.Idle) {
			t.Errorf("a transform of %s leaves status %d and\n%s", name, j.Status, j.Own)
		}
	}
}

// An expression could give another universe later: past a submit requirement, and out of the count of its own.
func TestTheUniverseIsANumber(t *testing.T) {
	s := newStage(t)
	admission, err := Admit(s.site, s.now, "ann", 2, sharedAd)
	s.check(err)
	if _, err := admission.Next("JobUniverse = U\nU = 12\n"); err == nil {
		t.Error("a universe that an edit can change is admitted")
	}
}

func TestARemoteErrorNamesItsMachineOnce(t *testing.T) {
	event := remoteError(job.Of(job.Packed("RemoteHost = \"slot1@node\"\n")), &wire.Failure{Reason: "Error from slot1@node: too hot"})
	if event.Host != "slot1@node" || event.Message != "too hot" {
		t.Errorf("got %+v", event)
	}
}
