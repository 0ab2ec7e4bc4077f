package queue

import (
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestTalliesAgreeWithCountingEveryJob(t *testing.T) {
	names := rapid.SampledFrom([]job.Packed{"Tag = 1\n", "AccountingGroup = \"a\"\n", "accountinggroup = \"b\"\n", "AccountingGroup = \"\"\n", "NiceUser = true\n", "RequestCpus = 3\n"})
	rapid.Check(t, func(r *rapid.T) {
		s := newStage(t, rapid.SliceOfN(names, 1, 6).Draw(r, "jobs")...)
		for range 20 {
			jobs := s.Snapshot(Selection{}, 0)
			if len(jobs) == 0 {
				return
			}
			request := &wire.Action{Verb: rapid.SampledFrom([]wire.Verb{wire.Verb_EDIT, wire.Verb_HOLD, wire.Verb_RELEASE, wire.Verb_REMOVE}).Draw(r, "verb")}
			if request.Verb == wire.Verb_EDIT {
				request.Set = string(names.Draw(r, "edit"))
			}
			action, err := s.site.NewAction(request, "ann", false)
			s.check(err)
			if s.Act(s.now, rapid.SampledFrom(jobs).Draw(r, "job"), Selection{}, action); rapid.Bool().Draw(r, "grant") {
				s.play("grant")
			}
			want := map[string]Tally{}
			for _, j := range s.Snapshot(Selection{}, 0) {
				tally := want[job.Submitter(j, "ann@lab")]
				tally.Pool[j.Status]++
				tally.Cores[j.Status] += int(max(job.Of(j).Int("RequestCpus"), 1))
				want[job.Submitter(j, "ann@lab")] = tally
			}
			if s.Tallies(); !maps.Equal(s.Tallies(), want) { // the first call drops those that have emptied
				r.Fatalf("the tallies are %v, want %v", s.Tallies(), want)
			}
		}
	})
}

func TestAVerdictUnderTheOldRulesIsNotCarriedOut(t *testing.T) {
	s := newStage(t, "PeriodicHold = true\n")
	s.play("open")
	site, rules := s.site, *s.site.Policy
	site.Policy, rules.Interval = &rules, 0
	s.Reconfigure(s.now, site)
	s.play("conclude")
	if s.play("judge"); s.first().Status != job.Idle || s.first().kind == nil {
		t.Errorf("with periodic policy turned off meanwhile, the job has the status %v, and is in line: %v", s.first().Status, s.first().kind != nil)
	}
}
