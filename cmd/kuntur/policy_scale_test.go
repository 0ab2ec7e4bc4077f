package main

import (
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// BenchmarkQueuedPolicy reports the part of a core that a schedd spends on 100,000 idle jobs that each have a policy.
// The interval is a second, a sixtieth of the usual.
func BenchmarkQueuedPolicy(b *testing.B) {
	for _, c := range [][2]string{{"without time", "NumJobStarts > 3 || MemoryUsage > RequestMemory"}, {"with time", "time() - QDate > 86400"}} {
		b.Run(c[0], func(b *testing.B) {
			p := testpool.New(b, "PERIODIC_EXPR_INTERVAL=1", "SYSTEM_PERIODIC_REMOVE=NumHolds > 10")
			p.Write("a.sub", "executable = /bin/true\narguments = $(Process)\nrequirements = TARGET.HasNothing =?= true\n"+
				"periodic_release = HoldReasonCode == 13\nperiodic_hold = "+c[1]+" || ProcId == 99999\nqueue 100000\n")
			p.Run("condor_submit", "-terse", "a.sub")
			testpool.Await(b, "the last job to be judged", func() bool { return p.Run("condor_q", "1.99999", "-af", "JobStatus") == "5\n" })
			began, before := time.Now(), p.ProcessorTime(layout.Schedd)
			for b.Loop() {
				time.Sleep(time.Minute)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*(p.ProcessorTime(layout.Schedd)-before).Seconds()/time.Since(began).Seconds(), "%core")
		})
	}
}
