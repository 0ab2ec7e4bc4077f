package schedd

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

func TestASampleIsBoundedEvenAndHasBothEnds(t *testing.T) {
	cluster := &queue.Cluster{}
	for _, jobs := range []int{1, 2, maxSample, maxSample + 1, maxSample + 2, 100_000} {
		var s sample
		for proc := range jobs {
			s.offer(queue.RestoreJob(cluster, proc, job.Idle, 0, ""))
		}
		taken, next := s.all(), 0
		for _, j := range taken {
			if j.ID().Proc < next || j.ID().Proc > next+2*(jobs-1)/maxSample {
				t.Fatalf("of %d jobs, %d follows %d", jobs, j.ID().Proc, next-1)
			}
			next = j.ID().Proc + 1
		}
		if len(taken) > maxSample+1 || taken[0].ID().Proc != 0 || next != jobs || jobs <= maxSample && len(taken) != jobs {
			t.Errorf("of %d jobs it has %d, up to %d", jobs, len(taken), next-1)
		}
	}
}
