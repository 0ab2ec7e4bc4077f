package queue

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestAClaimsNextJobSeesTheMachineAsItIsNow(t *testing.T) {
	const asks = "Args = \"$$(Room:0)\"\n"
	s := newStage(t, asks, asks)
	s.tell("judge grant start")
	s.check(s.Report(s.now, "node", &wire.Report{Report: &wire.Report_Machine{Machine: nodeAd + "Room = 205\n"}}))
	s.tell("exit")
	if next := s.find(job.ID{Cluster: 1, Proc: 1}); next.Status != job.Running || !strings.Contains(string(next.Own), "205") {
		t.Errorf("the next job is %v, with %q", next.Status, next.Own)
	}
}
