package engine

import (
	"cmp"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A bench drives an engine one call at a time. Package sim has it meet the real queue.
type bench struct {
	*testing.T
	*Engine
	now time.Time
}

func newBench(t *testing.T) *bench {
	b := &bench{t, New(), time.Unix(1000, 0)}
	b.Hear(b.now, &wire.GridNews{Settings: &wire.GridSettings{ResourceProbeSeconds: 300, CallsAtOnce: 10}})
	return b
}

func (b *bench) hear(state *wire.GridRun) {
	state.Resource, state.Ad = string(grid.Slurm), "A = 1\n"
	b.Hear(b.now, &wire.GridNews{Runs: []*wire.GridRun{state}})
}

// answer lets a second pass, and carries out the calls that are due. It returns their verbs.
func (b *bench) answer(seen backend.Sighting, submitted error) (verbs []Verb) {
	b.now = b.now.Add(time.Second)
	calls, _, _ := b.Step(b.now)
	for _, call := range calls {
		if call.Sightings = slices.Repeat([]backend.Sighting{seen}, len(call.Runs)); call.Verb == Submit {
			call.Err = submitted
		}
		b.Done(b.now, call)
		verbs = append(verbs, call.Verb)
	}
	return verbs
}

func (b *bench) expect(verb Verb, among []Verb) {
	b.Helper()
	if !slices.Contains(among, verb) {
		b.Fatalf("call %v is not among %v", verb, among)
	}
}

var errFull = backend.Undone{Cause: errors.New("the user has too many jobs")}

func TestAResourceThatTakesNoMoreJobsStillGivesThemBack(t *testing.T) {
	b := newBench(t)
	b.hear(&wire.GridRun{Key: "there", Id: "1"})
	b.hear(&wire.GridRun{Key: "waiting", Fresh: true})
	for range 600 {
		b.answer(backend.Sighting{Phase: backend.Running}, errFull)
	}
	over := backend.Sighting{Phase: backend.Over, End: &wire.Finished{Exit: &wire.Exit{}}}
	b.expect(Follow, b.answer(over, errFull))
	b.expect(Collect, b.answer(over, errFull))
	b.expect(Submit, b.answer(over, errFull)) // since there may be room now
	b.hear(&wire.GridRun{Key: "there", Id: "1", Concluded: true})
	b.expect(Forget, b.answer(over, errFull))
}

func TestARunWhoseSubmitMayYetArriveIsCancelled(t *testing.T) {
	b := newBench(t)
	b.hear(&wire.GridRun{Key: "late"})
	b.expect(Follow, b.answer(backend.Sighting{}, nil))
	b.hear(&wire.GridRun{Key: "late", Stop: true})
	b.expect(Cancel, b.answer(backend.Sighting{}, nil))
}

func TestAResourceThatWillNotCancelIsNotDown(t *testing.T) {
	b := newBench(t)
	b.hear(&wire.GridRun{Key: "unwanted", Id: "1", Stop: true})
	cancels, outages, reason := 0, 0, ""
	for range 600 {
		b.now = b.now.Add(time.Second)
		calls, reports, _ := b.Step(b.now)
		for _, call := range calls {
			call.Sightings = []backend.Sighting{{Phase: backend.Running}}
			if call.Verb == Cancel {
				cancels, call.Err = cancels+1, errors.New("permission denied")
			}
			b.Done(b.now, call)
		}
		for _, report := range reports {
			if report.GetHealth().GetTrouble() != "" {
				outages++
			}
			reason = cmp.Or(report.GetProgress().GetReason(), reason)
		}
	}
	if cancels < 5 || cancels > 15 || outages > 0 || reason != "it cannot be cancelled: permission denied" {
		t.Errorf("in ten minutes there were %d tries and %d outages, and the job says %q", cancels, outages, reason)
	}

	b.hear(&wire.GridRun{Key: "another", Id: "2", Stop: true})
	if calls, _, _ := b.Step(b.now); len(calls) != 1 || calls[0].Verb != Cancel || len(calls[0].Runs) != 1 || calls[0].Runs[0].Key != "another" {
		t.Errorf("another run has to wait for that one's next try: %+v", calls)
	}
}
