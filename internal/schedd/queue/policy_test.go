package queue

import (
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
