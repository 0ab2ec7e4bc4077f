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

// BenchmarkMillion gives the longest that the queue is kept from other work: by one cluster's entering, and by its regrouping.
func BenchmarkMillion(b *testing.B) {
	s := newStage(b)
	admission, err := Admit(s.site, s.now, "ann", 2, sharedAd)
	s.check(err)
	jobs := make([]*Job, 1_000_000)
	for proc := range jobs {
		jobs[proc], err = admission.Next(job.Packed(fmt.Sprintf("Args = \"--seed %d\"\nOut = \"out.%[1]d\"\nErr = \"err.%[1]d\"\n", proc)))
		s.check(err)
	}
	enter := func() {
		s.Queue = New(s.site)
		for _, j := range jobs {
			s.Enter(Record{Job: j})
		}
	}
	b.Run("enter", func(b *testing.B) {
		for b.Loop() {
			enter()
		}
	})
	b.Run("regroup", func(b *testing.B) {
		enter()
		for b.Loop() {
			s.regroup(&s.kinds)
		}
		if kinds := s.Demand(true).Kinds; len(kinds) != 1 || kinds[0].Idle != int64(len(jobs)) {
			b.Fatalf("they wait as %v", kinds)
		}
	})
}
