package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const gridJobs, gridLimit = 6, 3

// A gridWorld is the real queue and the real engine, around a resource that takes every submit at its word.
// So it shows what those two guarantee before a backend's own guard against a second copy.
type gridWorld struct {
	*testing.T
	random *rand.Rand
	now    time.Time
	faulty bool

	site   queue.Site
	queue  *queue.Queue
	stored map[job.ID]queue.Record
	left   map[job.ID]*queue.Job
	logs   map[job.ID]string

	engine  *engine.Engine
	news    []*wire.GridNews
	reports []*wire.GridReport
	calls   []*engine.Call // to be made
	made    []*engine.Call // whose results are on their way

	remote    map[string]*remoteRun // by key; a forgotten one stays, marked
	down      bool
	forced    map[job.ID]bool
	collected map[job.ID]bool
}

type remoteRun struct {
	job       job.ID
	seen      backend.Sighting
	forgotten bool
}

func (w *gridWorld) outage() error {
	if w.down {
		return errors.New("down")
	}
	return nil
}

func (w *gridWorld) Submit(_ context.Context, run backend.Run) (string, error) {
	switch {
	case w.down:
		return "", backend.Undone{Cause: w.outage()}
	case w.remote[run.Key] != nil:
		w.Fatalf("%s was submitted twice", run.Key)
	case w.chance(12):
		return "", &backend.Refusal{Reason: "no"}
	case w.chance(8):
		return "", errors.New("lost on the way there")
	}
	for key, other := range w.remote {
		if other.job == run.Job && other.seen.Phase != backend.Over {
			w.Fatalf("%s was submitted while %s lives", run.Key, key)
		}
	}
	id := strconv.Itoa(len(w.remote))
	if w.remote[run.Key] = (&remoteRun{job: run.Job, seen: backend.Sighting{Phase: backend.Waiting, ID: id}}); w.chance(5) {
		return "", errors.New("lost on the way back")
	}
	return id, nil
}

func (w *gridWorld) Follow(_ context.Context, runs []backend.Run) ([]backend.Sighting, error) {
	seen := make([]backend.Sighting, len(runs))
	for i, run := range runs {
		if r := w.remote[run.Key]; r != nil && r.forgotten {
			w.Fatalf("%s was forgotten before its outcome was safe", run.Key)
		} else if r != nil {
			seen[i] = r.seen
		}
	}
	return seen, w.outage()
}

func (w *gridWorld) Cancel(_ context.Context, runs []backend.Run) error {
	for _, run := range runs {
		if r := w.remote[run.Key]; r != nil && r.seen.Phase != backend.Over && !w.down && !w.chance(4) {
			r.seen.Phase, r.seen.End = backend.Over, &wire.Finished{Failure: &wire.Failure{Reason: "cancelled"}}
		}
	}
	return w.outage()
}

func (w *gridWorld) Collect(_ context.Context, run backend.Run, end *wire.Finished) error {
	w.collected[run.Job] = !w.down && end.Exit != nil
	return w.outage()
}

func (w *gridWorld) Forget(_ context.Context, run backend.Run) error {
	if r := w.remote[run.Key]; r != nil && !w.down {
		if r.forgotten = true; r.seen.Phase != backend.Over {
			w.Fatalf("%s was forgotten while it lives", run.Key)
		}
	}
	return w.outage()
}

func (w *gridWorld) chance(oneIn int) bool { return w.faulty && w.random.IntN(oneIn) == 0 }

func (w *gridWorld) commit() {
	effects := w.queue.Take(w.now)
	maps.Copy(w.stored, effects.Saved)
	for _, j := range effects.Archived {
		if delete(w.stored, j.ID()); w.left[j.ID()] != nil {
			w.Fatalf("%v left twice", j.ID())
		}
		w.left[j.ID()] = j
	}
	for _, event := range effects.Events {
		w.logs[event.Job.ID()] += fmt.Sprintf("%03d ", event.Body.Type())
	}
	if runs := effects.Grid["ann"]; runs != nil {
		w.news = append(w.news, &wire.GridNews{Runs: runs})
	}
	if w.queue.Runs() > gridLimit {
		w.Fatalf("there are %d runs", w.queue.Runs())
	}
}

func (w *gridWorld) restartSchedd() {
	w.queue = queue.New(w.site)
	for _, id := range slices.SortedFunc(maps.Keys(w.stored), job.ID.Compare) {
		j := w.stored[id].Job
		w.queue.Enter(queue.Record{Job: queue.RestoreJob(j.Cluster, id.Proc, j.Status, j.Entered, j.Own), Run: w.stored[id].Run})
	}
	w.queue.Reloaded(w.now)
	w.restartGridmanager()
}

func (w *gridWorld) restartGridmanager() {
	w.commit()
	settings := &wire.GridSettings{ProbeSeconds: map[string]int64{grid.Batch: 5}, ResourceProbeSeconds: 5, CallsAtOnce: 2}
	w.engine, w.calls, w.made, w.reports = engine.New(), nil, nil, nil
	w.news = []*wire.GridNews{{Settings: settings, Runs: w.queue.GridRuns("ann")}}
}

func (w *gridWorld) act(verb wire.Verb) {
	action, _ := w.site.NewAction(&wire.Action{Verb: verb}, "ann", false)
	for _, j := range w.queue.Snapshot(queue.Selection{}, 0) {
		if (!w.faulty || w.random.IntN(gridJobs) == 0) && w.queue.Act(w.now, j, queue.Selection{}, action) == wire.ActionResult_DONE && verb == wire.Verb_FORCE_REMOVE {
			w.forced[j.ID()] = true
		}
	}
}

// pluck takes any one of a list, since calls overtake each other.
func (w *gridWorld) pluck(calls *[]*engine.Call) *engine.Call {
	at := w.random.IntN(len(*calls))
	call := (*calls)[at]
	*calls = slices.Delete(*calls, at, at+1)
	return call
}

func (w *gridWorld) step() {
	w.now = w.now.Add(time.Duration(w.random.IntN(300)) * time.Millisecond)
	switch choice := w.random.IntN(7); {
	case w.chance(150):
		w.restartSchedd()
	case w.chance(100):
		w.restartGridmanager()
	case w.chance(80):
		w.down = !w.down && w.chance(2)
	case w.chance(12):
		w.act([]wire.Verb{wire.Verb_HOLD, wire.Verb_HOLD, wire.Verb_RELEASE, wire.Verb_RELEASE, wire.Verb_VACATE, wire.Verb_SUSPEND, wire.Verb_REMOVE, wire.Verb_FORCE_REMOVE}[w.random.IntN(8)])
	case choice == 0:
		w.commit()
	case choice == 1 && len(w.news) > 0:
		w.engine.Hear(w.now, w.news[0])
		w.news = w.news[1:]
	case choice == 2 && len(w.reports) > 0:
		w.queue.HearGrid(w.now, "ann", w.reports[0])
		w.reports = w.reports[1:]
	case choice == 3 && len(w.calls) > 0:
		call := w.pluck(&w.calls)
		call.Make(w.Context(), w)
		w.made = append(w.made, call)
	case choice == 4 && len(w.made) > 0:
		w.engine.Done(w.now, w.pluck(&w.made))
	case choice == 5:
		w.advance()
	default:
		calls, reports, _ := w.engine.Step(w.now)
		w.calls, w.reports = append(w.calls, calls...), append(w.reports, reports...)
	}
}

func (w *gridWorld) advance() {
	for _, key := range slices.Sorted(maps.Keys(w.remote)) {
		switch seen := &w.remote[key].seen; {
		case w.random.IntN(8) != 0:
		case seen.Phase == backend.Waiting:
			seen.Phase, seen.Started = backend.Running, w.now
		case seen.Phase == backend.Running:
			seen.Phase, seen.End = backend.Over, &wire.Finished{Exit: &wire.Exit{Code: int32(w.remote[key].job.Proc)}}
		}
	}
}

func TestGridJobsAreNeitherDoubledNorLost(t *testing.T) {
	// A start is answered by an eviction, a hold or the end; a hold by a release or a removal; and there is one end.
	story := regexp.MustCompile(`^((027 )?(001 004 )?((012 )+013 )?|027 001 (012 )+013 )*(027 001 005 |(027 )?(001 (004 )?)?(012 )*009 )$`)
	outages := regexp.MustCompile(`02[56] `)
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &gridWorld{
				T: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1000, 0), faulty: true,
				site:   queue.Site{Name: "ap", Policy: &policy.Site{}, GridLimit: func(grid.Resource) int { return gridLimit }},
				stored: map[job.ID]queue.Record{}, left: map[job.ID]*queue.Job{}, logs: map[job.ID]string{},
				remote: map[string]*remoteRun{}, forced: map[job.ID]bool{}, collected: map[job.ID]bool{},
			}
			admission, err := queue.Admit(w.site, w.now, "ann", 1, job.Packed("JobUniverse = 9\nGridResource = \"batch slurm\"\nCmd = \"x\"\nIwd = "+strconv.Quote(t.TempDir())+"\n"))
			for i := 0; i < gridJobs && err == nil; i++ {
				var j *queue.Job
				if j, err = admission.Next(""); err == nil {
					w.stored[j.ID()] = queue.Record{Job: j}
				}
			}
			if err != nil {
				t.Fatal(err)
			}
			w.restartSchedd()
			for range 800 {
				w.step()
			}
			w.faulty, w.down = false, false
			for steps := 0; len(w.left) < gridJobs; steps++ {
				if w.step(); steps%200 == 0 {
					w.act(wire.Verb_RELEASE)
				}
				if steps > 20_000 {
					t.Fatalf("jobs stay: %v", w.logs)
				}
			}
			for id, j := range w.left {
				if !story.MatchString(outages.ReplaceAllString(w.logs[id], "")) {
					t.Errorf("the log of %v has %s", id, w.logs[id])
				}
				if j.Status == job.Completed && (!w.collected[id] || job.Of(j).Int("ExitCode") != int64(id.Proc)) {
					t.Errorf("%v completed without its files or its exit status", id)
				}
			}
			for key, r := range w.remote {
				if !r.forgotten && !w.forced[r.job] {
					t.Errorf("%s stays at the resource", key)
				}
			}
		})
	}
}
