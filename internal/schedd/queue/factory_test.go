package queue

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// factory opens cluster 2 with jobs of priorities 0, 1 and so on, has the requests applied to it, and returns its latent jobs.
func (s *stage) factory(jobs int, requests ...*wire.Action) (latent []*Job) {
	admission, err := Admit(s.site, s.now, "ann", 2, sharedAd+"JobMaterializeLimit = 1000\nJobPrio = 0\n")
	s.check(err)
	for i := range jobs {
		j, err := admission.Next(job.Packed(fmt.Sprintf("JobPrio = %d\n", i)))
		s.check(err)
		latent = append(latent, j)
	}
	s.Open(Factory{Cluster: admission.Cluster, Total: jobs})
	for _, request := range requests {
		action, err := s.site.NewAction(request, "ann", false)
		s.check(err)
		s.ActOnFactory(s.now, 2, action)
	}
	return latent
}

func TestAStepInPriorityKeepsTheOrderOfJobsToCome(t *testing.T) {
	step, set := &wire.Action{Verb: wire.Verb_ADD_PRIORITY, Subcode: 5}, &wire.Action{Verb: wire.Verb_EDIT, Set: "jobprio = 100\n"}
	for _, c := range []struct {
		requests []*wire.Action
		want     []int64
	}{
		{[]*wire.Action{step, step}, []int64{10, 11, 12}},
		{[]*wire.Action{step, set}, []int64{100, 100, 100}},
		{[]*wire.Action{set, step}, []int64{105, 105, 105}},
	} {
		s := newStage(t)
		latent := s.factory(3, c.requests...)
		s.Materialize(s.now, s.Wants()[0], latent)
		var got []int64
		for _, j := range s.Snapshot(Selection{}, 0) {
			got = append(got, job.Of(j).Int("JobPrio"))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("after %v the priorities are %v, want %v", c.requests, got, c.want)
		}
	}
}

func TestLargeEditsMakeJobsEnterAFewAtATime(t *testing.T) {
	s := newStage(t)
	s.factory(100, &wire.Action{Verb: wire.Verb_EDIT, Set: `Note = "` + strings.Repeat("x", 400<<10) + "\"\n"})
	if count := s.Wants()[0].Count; count != 2 {
		t.Errorf("%d jobs are to enter in one command", count)
	}
}
