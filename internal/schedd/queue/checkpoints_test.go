package queue

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func (s *stage) checkpoint(startd string) bool {
	return s.Checkpointed(s.now, startd, &wire.TransferRequest{Run: firstRun, Checkpoint: &wire.Checkpointing{}}, "saved")
}

func TestOnlyTheCurrentRunWritesACheckpoint(t *testing.T) {
	for steps, want := range map[string]bool{
		"": true, "HOLD": true, "lose": true,
		"REMOVE": false, "stopped": false, "stopped grant": false, "lose minute minute": false,
	} {
		s := newStage(t, "")
		for step := range strings.FieldsSeq("grant start " + steps) {
			s.play(step)
		}
		if s.checkpoint("another") || s.checkpoint("node") != want || (s.first().Checkpoint() == "saved") != want {
			t.Errorf("after %q, taken should be %v", steps, want)
		}
	}
}

func TestACheckpointCommitsTimeOnce(t *testing.T) {
	s := newStage(t, "LeaveJobInQueue = true\n")
	for step := range strings.FieldsSeq("grant start minute save minute save minute exit") {
		if step == "save" {
			s.checkpoint("node")
		} else {
			s.play(step)
		}
	}
	if has := job.Of(s.first()); has.Int("CommittedTime") != 180 || has.Int("CheckpointNumber") != 1 || has.Int("JobLastCheckpointTime") != 1120 {
		t.Errorf("the job has\n%s", s.first().Own)
	}
}
