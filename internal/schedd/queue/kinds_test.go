package queue

import (
	"fmt"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestJobsWithTheSameAttributesWaitApartIfTheValuesMatter(t *testing.T) {
	for _, c := range []struct {
		shared, own  string
		kinds, first int
	}{
		{"", "Args = \"%d\"\n", 1, 0},
		{"", "JobPrio = %d\n", 1, 2},
		{"JobPrio = ProcId\n", "Args = \"%d\"\n", 1, 2},
		{"JobPrio = Size\n", "Size = %d\n", 1, 2},
		{"RequestMemory = Size\n", "Size = %d\n", 3, 0},
		{"RequestMemory = ProcId\n", "Args = \"%d\"\n", 3, 0},
		{"", "RequestMemory = %d\n", 3, 0},
	} {
		s := newStage(t)
		admission, err := Admit(s.site, s.now, "ann", 2, job.Packed(sharedAd+c.shared))
		s.check(err)
		for proc := range 3 {
			j, err := admission.Next(job.Packed(fmt.Sprintf(c.own, proc)))
			s.check(err)
			s.Enter(Record{Job: j})
		}
		if kinds := s.Demand(true).Kinds; len(kinds) != c.kinds || job.FromKey(kinds[0].First).Proc != c.first {
			t.Errorf("%q with %q waits as %v", c.shared, c.own, kinds)
		}
	}
}
