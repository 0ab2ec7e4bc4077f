package queue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// newGridStage has one job at each of some resources.
func newGridStage(t *testing.T, resources int) *stage {
	s := newStage(t)
	admission, err := Admit(s.site, s.now, "ann", 1, job.Packed(strings.Replace(sharedAd, "JobUniverse = 5\n", "JobUniverse = 9\nGridResource = \"batch slurm\"\n", 1)))
	s.check(err)
	for i := range resources {
		j, err := admission.Next(job.Packed(fmt.Sprintf("GridResource = \"condor ap%d pool\"\n", i)))
		s.check(err)
		s.Enter(Record{Job: j})
	}
	s.Take(s.now)
	return s
}

func (s *stage) hearOfFirst(report *wire.GridReport) job.Attributes {
	report.Job, report.Key = s.first().ID().Key(), job.Of(s.first()).Text(runKey)
	s.HearGrid(s.now, "ann", report)
	return job.Of(s.first())
}

func progressOf(news *wire.GridProgress) *wire.GridReport {
	return &wire.GridReport{Report: &wire.GridReport_Progress{Progress: news}}
}

func TestAUsersGridResourcesAreBounded(t *testing.T) {
	s := newGridStage(t, mostResources+1)
	reason := job.Of(s.find(job.ID{Cluster: 1, Proc: mostResources})).Text("HoldReason")
	if ads := len(s.GridAds()); ads != mostResources || !strings.HasPrefix(reason, "grid_resource: a user may have jobs at 64") {
		t.Errorf("there are %d ads, and the last job is held with %q", ads, reason)
	}
}

func TestARunThatCannotBeClearedSaysWhy(t *testing.T) {
	s := newGridStage(t, 1)
	s.hearOfFirst(&wire.GridReport{Report: &wire.GridReport_Outcome{Outcome: &wire.Finished{Exit: &wire.Exit{}}}})
	if got := s.hearOfFirst(progressOf(&wire.GridProgress{Reason: "the token has expired"})).Text("GridWaitReason"); got != "the token has expired" {
		t.Errorf("its reason is %q", got)
	}
}

func TestAJobThatIsEvictedInAnotherPoolIsIdle(t *testing.T) {
	s := newGridStage(t, 1)
	for i, want := range []job.Status{job.Idle, job.Running, job.Idle, job.Running} {
		if s.hearOfFirst(progressOf(&wire.GridProgress{Id: "1.0", Started: int64(i % 2)})); s.first().Status != want {
			t.Errorf("after report %d its status is %d", i, s.first().Status)
		}
	}
	var story strings.Builder
	for _, event := range s.Take(s.now).Events {
		fmt.Fprintf(&story, "%03d ", event.Body.Type())
	}
	if story.String() != "027 001 004 001 " {
		t.Errorf("its log has %s", story.String())
	}
}
