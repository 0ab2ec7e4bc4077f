package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// BenchmarkMillionQueued holds a million idle jobs, each with its own arguments and output, in a real schedd.
// It reports that daemon's peak memory, and the time from its kill -9 until its successor answers.
func BenchmarkMillionQueued(b *testing.B) {
	const jobs = 1_000_000
	for _, clusters := range []int{1, 1000} {
		b.Run(fmt.Sprint(clusters, " clusters"), func(b *testing.B) {
			p := testpool.New(b)
			p.Write("a.sub", fmt.Sprintf("executable = /bin/true\narguments = $(Process)\noutput = out.$(Cluster).$(Process)\n"+
				"requirements = TARGET.HasNothing =?= true\nqueue %d\n", jobs/clusters))
			for range clusters {
				p.Run("condor_submit", "-terse", "a.sub")
			}
			peak, reloading := p.PeakMemory(layout.Schedd), time.Duration(0)
			for b.Loop() {
				began := time.Now()
				p.Kill(layout.Schedd)
				p.Run("condor_q", "1.0", "-af", "ProcId")
				reloading += time.Since(began)
				if totals := p.Run("condor_q", "-totals"); !strings.Contains(totals, fmt.Sprint(jobs, " idle")) {
					b.Fatalf("after the restart the queue has:\n%s", totals)
				}
				peak = max(peak, p.PeakMemory(layout.Schedd))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(peak)/1e6, "peak-MB")
			b.ReportMetric(reloading.Seconds()/float64(b.N), "s/reload")
		})
	}
}
