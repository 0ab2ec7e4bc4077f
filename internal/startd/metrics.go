package startd

import (
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func (s *startd) measure(page metrics.Page) {
	s.mu.Lock()
	has, used := job.Of(s.machine.Ad()), s.machine.Used()
	s.mu.Unlock()
	split := func(g metrics.Gauge, claimed, total int64) {
		page.AddTo(g, "claimed", float64(claimed))
		page.AddTo(g, "unclaimed", float64(max(total-claimed, 0)))
	}
	split(metrics.Cores, used.Cpus, has.Int("TotalCpus"))
	split(metrics.Memory, used.Memory<<20, has.Int("TotalMemory")<<20)
	page.Set(metrics.Scratch, float64(s.diskKB.Load()<<10))
	page.Set(metrics.Runs, float64(s.panel.runs.Load()))
}

func countRun(finished *wire.Finished) {
	outcome := "done"
	switch {
	case finished.Stopped:
		outcome = "stopped"
	case finished.Failure != nil || finished.Exit == nil:
		outcome = "broken"
	case finished.Exit.BySignal || finished.Exit.Code != 0:
		outcome = "failed"
	}
	metrics.RunsFinished.AddTo(outcome, 1)
}
