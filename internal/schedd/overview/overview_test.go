package overview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A world is a queue and its history, with an overview that hears of each change.
type world struct {
	rapid.TB
	*Overview
	now      time.Time
	clusters int
	queued   map[job.ID]*queue.Job
	history  []*queue.Job
}

func newWorld(t rapid.TB) *world {
	now := time.Unix(1_800_000_000, 0)
	return &world{TB: t, Overview: New(now, nil, nil), now: now, queued: map[job.ID]*queue.Job{}}
}

func (w *world) submit(owner, name string, jobs int, lines ...string) {
	w.clusters++
	ad := fmt.Sprintf("ClusterId = %d\nOwner = %q\nJobBatchName = %q\nTotalSubmitProcs = %d\n%s", w.clusters, owner, name, jobs, strings.Join(lines, ""))
	cluster, err := queue.RestoreCluster(job.Packed(ad), "ap")
	if err != nil {
		w.Fatal(err)
	}
	for proc := range jobs {
		j := queue.RestoreJob(cluster, proc, job.Idle, w.now.Unix(), "")
		w.queued[j.ID()] = j
		w.Put(w.now, nil, j)
	}
	w.Committed(w.now)
}

func (w *world) change(id job.ID, status job.Status, code int) {
	old := w.queued[id]
	j := queue.RestoreJob(old.Cluster, id.Proc, status, w.now.Unix(), job.Packed(fmt.Sprintf("ExitCode = %d\n", code)))
	if w.queued[id] = j; status.Ended() {
		delete(w.queued, id)
		w.history = append(w.history, j)
		w.Drop(w.now, old, j)
	} else {
		w.Put(w.now, old, j)
	}
	w.Committed(w.now)
}

func (w *world) ids() []job.ID { return slices.SortedFunc(maps.Keys(w.queued), job.ID.Compare) }

func (w *world) restart() {
	var jobs []*queue.Job
	for _, id := range w.ids() {
		jobs = append(jobs, w.queued[id])
	}
	w.Overview = New(w.now, jobs, nil)
	past := Past{}
	for _, j := range slices.Backward(w.history) {
		past.Add(j)
	}
	w.Recall(past)
}

func TestBatchesCountEachJobOnceAcrossRestarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		t.Repeat(map[string]func(*rapid.T){
			"submit": func(t *rapid.T) {
				w.submit(rapid.SampledFrom([]string{"ann", "bo"}).Draw(t, "owner"), rapid.SampledFrom([]string{"", "x"}).Draw(t, "name"), rapid.IntRange(1, 3).Draw(t, "jobs"))
			},
			"change": func(t *rapid.T) {
				for i := 0; i < 3 && len(w.queued) > 0; i++ {
					w.change(rapid.SampledFrom(w.ids()).Draw(t, "job"), job.Status(rapid.IntRange(1, 5).Draw(t, "status")), rapid.IntRange(0, 1).Draw(t, "code"))
				}
			},
			"restart": func(*rapid.T) { w.restart() },
			"": func(t *rapid.T) {
				want, open := map[int64]*tally{}, map[int64]bool{}
				for _, j := range slices.AppendSeq(slices.Clone(w.history), maps.Values(w.queued)) {
					b := w.Batches(w.now, &wire.BatchQuery{Clusters: []int64{int64(j.Cluster.ID)}, Owners: []string{j.Cluster.Owner}}).Batches[0]
					if want[b.Id] == nil {
						want[b.Id] = new(tally)
					}
					want[b.Id][standingOf(j)]++
					open[b.Id] = open[b.Id] || !j.Status.Ended()
				}
				seen := 0
				for query := (&wire.BatchQuery{Limit: 2}); ; {
					list := w.Batches(w.now, query)
					for _, b := range list.Batches {
						got := tally{int(b.Idle), int(b.Running), int(b.Held), int(b.Done), int(b.Failed), int(b.Removed)}
						if query.Before, seen = b.Id, seen+1; got != *want[b.Id] || open[b.Id] != (b.Finished == 0) || int(list.Total) != len(want) {
							t.Fatalf("%v should have %v", b, *want[b.Id])
						}
					}
					if !list.More {
						break
					}
				}
				if seen != len(want) {
					t.Fatalf("%d of %d batches are listed", seen, len(want))
				}
			},
		})
	})
}

// ended returns how many jobs the samples count as done and as failed.
func (w *world) ended() (count [2]int64) {
	for _, s := range w.Samples(w.now, 3600).Samples {
		count[0], count[1] = count[0]+s.Done, count[1]+s.Failed
	}
	return count
}

func TestARoutedJobCountsOnce(t *testing.T) {
	for _, name := range []string{"x", ""} {
		w := newWorld(t)
		check := func(when string, done int64) {
			list := w.Batches(w.now, &wire.BatchQuery{})
			if b := list.Batches[0]; list.Total != 1 || b.Total != 1 || b.Done != done || b.Done+b.Idle != 1 || b.Removed != 0 {
				t.Errorf("%s, the batches are %v", when, list)
			}
			if list := w.Batches(w.now, &wire.BatchQuery{Clusters: []int64{2, 3}}); list.Total != 0 {
				t.Errorf("%s, the copies are in %v", when, list)
			}
		}
		w.submit("ann", name, 1)
		w.submit("ann", name, 1, "RoutedFromJobId = \"1.0\"\n")
		w.change(job.ID{Cluster: 2}, job.Removed, 0)
		w.submit("ann", name, 1, "RoutedFromJobId = \"1.0\"\n")
		check("with a second copy", 0)
		w.restart()
		check("after a restart", 0)
		w.change(job.ID{Cluster: 3}, job.Completed, 0)
		w.change(job.ID{Cluster: 1}, job.Completed, 0)
		if check("at the end", 1); w.ended() != [2]int64{1, 0} {
			t.Errorf("the samples have %v", w.ended())
		}
	}
}

func TestADAGMansEndIsSampledOnce(t *testing.T) {
	w := newWorld(t)
	w.submit("ann", "", 1, "JobUniverse = 7\n", "Arguments = \"-Dag a.dag\"\n")
	id := job.ID{Cluster: 1}
	stopping := queue.RestoreJob(w.queued[id].Cluster, 0, job.Removed, w.now.Unix(), "")
	w.Put(w.now, w.queued[id], stopping)
	w.queued[id] = stopping
	if w.change(id, job.Removed, 0); w.ended() != [2]int64{0, 1} {
		t.Errorf("the samples have %v", w.ended())
	}
}

func TestOnlyTheLatestToFinishAreKept(t *testing.T) {
	w := newWorld(t)
	w.submit("ann", "", 1)
	for range 3 * mostFinished {
		w.submit("ann", "", 1)
		w.change(job.ID{Cluster: w.clusters}, job.Completed, 0)
	}
	list := w.Batches(w.now, &wire.BatchQuery{})
	if last := list.Batches[len(list.Batches)-1]; list.Total != mostFinished+1 || len(list.Batches) != mostFinished+1 || last.Id != 1 || len(w.batches) > 2*mostFinished+2 {
		t.Errorf("%d batches are listed, down to %v, and %d are kept", list.Total, last, len(w.batches))
	}
}

func TestTimeLeftFollowsThePaceOfLate(t *testing.T) {
	w, next := newWorld(t), 0
	w.submit("ann", "", 1000)
	run := func(jobs int, each time.Duration) int64 {
		for range jobs {
			w.change(job.ID{Cluster: 1, Proc: next}, job.Running, 0)
			w.now = w.now.Add(each)
			w.change(job.ID{Cluster: 1, Proc: next}, job.Completed, 0)
			next++
		}
		return w.Batches(w.now, &wire.BatchQuery{}).Batches[0].SecondsLeft
	}
	w.now = w.now.Add(time.Hour) // a wait for the first start is no part of the pace
	if got := []int64{run(0, 0), run(100, time.Second), run(100, 10*time.Second)}; !slices.Equal(got, []int64{0, 900, 8000}) {
		t.Errorf("the seconds left are %v", got)
	}
}

func TestSamplesFillTheQuietTimes(t *testing.T) {
	w := newWorld(t)
	w.submit("ann", "", 3)
	w.now = w.now.Add(2 * time.Second)
	w.change(job.ID{Cluster: 1}, job.Completed, 0)
	w.change(job.ID{Cluster: 1, Proc: 1}, job.Completed, 1)
	var got []string
	for _, s := range w.Samples(w.now.Add(time.Second), 3600).Samples {
		got = append(got, fmt.Sprint(s.Idle, s.Done, s.Failed))
	}
	if !slices.Equal(got, []string{"3 0 0", "3 0 0", "1 1 1", "1 0 0"}) {
		t.Errorf("the samples are %q", got)
	}
	for span, step := range map[int64]int64{600: 2, 3600: 10, 86400: 240, 604800: 1680} {
		list := w.Samples(w.now.Add(30*24*time.Hour), span)
		if first := list.Samples[0]; list.StepSeconds != step || int64(len(list.Samples)) != span/step || first.Idle != 1 || first.Done != 0 {
			t.Errorf("%d seconds are %d steps of %d, from %v", span, len(list.Samples), list.StepSeconds, first)
		}
	}
}

// BenchmarkJob is all that counting adds to a job that has a cluster and each of its commits to itself.
func BenchmarkJob(b *testing.B) {
	w := newWorld(b)
	w.submit("ann", "", 1)
	model := *w.queued[job.ID{Cluster: 1}].Cluster
	for b.Loop() {
		model.ID++
		var old *queue.Job
		for _, status := range []job.Status{job.Idle, job.Running, job.Completed} {
			j := queue.RestoreJob(&model, 0, status, 0, "ExitCode = 0\n")
			if status.Ended() {
				w.Drop(w.now, old, j)
			} else {
				w.Put(w.now, old, j)
			}
			w.Committed(w.now)
			old = j
		}
	}
}
