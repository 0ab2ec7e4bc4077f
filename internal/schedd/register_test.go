package schedd

import (
	"slices"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

func TestTheRegisterShowsEachCommitAndNothingBeforeIt(t *testing.T) {
	const clusters, jobs = 2, 300
	d := newDesk(t)
	var each queue.Selection
	for cluster := range clusters + 1 {
		for proc := range jobs + 1 {
			each.IDs = append(each.IDs, job.ID{Cluster: cluster + 1, Proc: proc})
		}
	}
	agrees := func() bool {
		reading, ok := d.register.read(each, "ann")
		mine, all := d.queue.Totals("ann")
		return ok && reading.Mine == mine && reading.All == all &&
			slices.EqualFunc(reading.Jobs, d.queue.Snapshot(each, 0), func(a, b *queue.Job) bool { return a.Differences() == b.Differences() })
	}
	d.submit(clusters, jobs)
	d.join(2, 10)
	for d.archived < clusters*jobs-40 {
		if d.finish(5); !agrees() {
			t.Fatalf("it differs from the queue after %d jobs", d.archived)
		}
	}
	d.turn(func(turn *turn) {
		if d.reportStarts(turn); agrees() {
			t.Error("it has starts that are not committed")
		}
	})
	d.must(d.store.Close())
	if d.boot(); !agrees() {
		t.Error("it differs from the queue after a restart")
	}
	if _, ok := d.register.read(queue.Selection{IDs: []job.ID{{Cluster: 2, Proc: job.AllProcs}}}, "ann"); ok {
		t.Error("it answers for a whole cluster")
	}
}
