package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// BenchmarkMillionInHistory times condor_history, from its start to its exit, on a million removed jobs in a thousand clusters.
// Each figure is a median. The one named extra-ms is how much longer the command takes than on an empty history.
func BenchmarkMillionInHistory(b *testing.B) {
	const clusters, procs = 1000, 1000
	full, empty := testpool.New(b), testpool.New(b)
	empty.Run("kuntur", "up")
	full.Write("a.sub", fmt.Sprintf("executable = /bin/true\narguments = $(Process)\noutput = out.$(Cluster).$(Process)\n"+
		"requirements = TARGET.HasNothing =?= true\nqueue %d\n", procs))
	full.Run("kuntur", "up")
	for range clusters {
		full.Run("condor_submit", "-terse", "a.sub")
	}
	full.Run("condor_rm", "-all")
	testpool.Await(b, "an empty queue", func() bool { return full.Run("condor_q", "-limit", "1", "-af", "ProcId") == "" })
	owner := strings.TrimSpace(full.Run("condor_history", "-limit", "1", "-af", "Owner"))
	recent := strings.Fields(full.Run("condor_history", "-limit", "101", "-af:j", "ProcId"))[200]

	for _, c := range []struct {
		name        string
		args        []string
		jobs, tries int
	}{
		{"id", []string{"5.2"}, 1, 31},
		{"id as a constraint", []string{"-constraint", "ClusterId == 5 && ProcId == 2"}, 1, 31},
		{"two ids as a constraint", []string{"-constraint", "(ClusterId == 5 && ProcId == 2) || (ClusterId == 700 && ProcId == 9)"}, 2, 31},
		{"cluster", []string{"5"}, procs, 11},
		{"newest ten", []string{"-limit", "10"}, 10, 11},
		{"since", []string{"-since", recent}, 100, 11},
		{"owner with no jobs", []string{"nobody-at-all"}, 0, 11},
		{"newest ten of the owner", []string{owner, "-limit", "10"}, 10, 11},
		{"scan that finds nothing", []string{"-constraint", "ExitCode == 77"}, 0, 1},
		{"all of the owner", []string{owner}, clusters * procs, 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			timed := func(p *testpool.Pool, want int) time.Duration {
				began := time.Now()
				output := p.In(b).Run("condor_history", append(slices.Clip(c.args), "-af:j", "JobStatus")...)
				took := time.Since(began)
				if got := strings.Count(output, "\n"); got != want {
					b.Fatalf("%d jobs, want %d", got, want)
				}
				return took
			}
			var onFull, onEmpty []time.Duration
			for b.Loop() {
				for range c.tries {
					onFull, onEmpty = append(onFull, timed(full, c.jobs)), append(onEmpty, timed(empty, 0))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(medianMilliseconds(onFull), "ms")
			b.ReportMetric(medianMilliseconds(onFull)-medianMilliseconds(onEmpty), "extra-ms")
		})
	}
}

func medianMilliseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}
