package schedd

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
)

func TestOthersAreServedWhileAFactoryMakesItsJobs(t *testing.T) {
	const jobs = 10 * sliceJobs
	d := newDesk(t)
	d.turn(func(turn *turn) {
		ad := strings.ReplaceAll(d.ads["cluster"], "%", "1") + "JobMaterializeLimit = 1000000\n"
		admission, err := queue.Admit(d.site, turn.now, "ann", 1, job.Packed(ad))
		d.must(err)
		for range jobs {
			j, err := admission.Next("")
			d.must(err)
			turn.batch.Latent = append(turn.batch.Latent, j)
		}
		admission.Cluster.Seal(jobs)
		factory := queue.Factory{Cluster: admission.Cluster, Total: jobs}
		turn.batch.Clusters = []store.Cluster{{Cluster: admission.Cluster, Schedd: "ap", Submit: "ann 1", Jobs: jobs}}
		turn.batch.Factories = []queue.Factory{factory}
		turn.queue.Open(factory)
	})
	served := false
	d.must(d.post(t.Context(), command{urgent: true, run: func(*turn) { served = true }}))
	next := &turn{writer: d.writer}
	busy, err := next.materialize()
	if d.must(err); !busy || next.queue.Pending() < sliceJobs {
		t.Fatalf("the factory made %d jobs", next.queue.Pending())
	}
	if next.gather(); !served {
		t.Error("a request has to wait for the factory's other jobs")
	}
}

func TestARunsCallComesAfterWhatItsStartdHasReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const reports = 100
		w := newWriter(queue.New(queue.Site{Policy: &policy.Site{}}), nil, slog.New(slog.DiscardHandler))
		heard, before := 0, -1
		for range reports {
			if err := w.postReport(t.Context(), command{run: func(*turn) { heard++ }}); err != nil {
				t.Fatal(err)
			}
		}
		answered := make(chan error)
		go func() { answered <- w.doForRun(t.Context(), func(*turn) { before = heard }) }()
		synctest.Wait()
		next := &turn{writer: w}
		next.await(t.Context(), time.NewTimer(time.Hour))
		next.gather()
		for _, f := range next.after {
			f()
		}
		if err := <-answered; err != nil || before != reports {
			t.Errorf("it came after %d of %d reports, with %v", before, reports, err)
		}
	})
}
