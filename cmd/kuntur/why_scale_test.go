package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// BenchmarkSubmitWarning times three submits in turn on a busy machine: of a held job, which is not checked,
// of one that a known machine could run, and of one for which the manager is asked and a warning written.
func BenchmarkSubmitWarning(b *testing.B) {
	p := testpool.New(b, "NUM_CPUS=1")
	p.Write("a.sub", "executable = /bin/sleep\narguments = 3600\nqueue\n")
	p.Run("condor_submit", "a.sub")
	submits, took := [][2]string{{"held", "hold=true"}, {"runnable", "hold=false"}, {"warned", "request_memory=1TB"}}, map[string][]time.Duration{}
	for b.Loop() {
		for _, submit := range submits {
			began := time.Now()
			p.Run("condor_submit", "a.sub", submit[1])
			took[submit[0]] = append(took[submit[0]], time.Since(began))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, times := range took {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, "ms/"+name)
	}
}

// BenchmarkWhyAmongAMillion explains the last of a million jobs that wait for one busy core, and then their cluster.
func BenchmarkWhyAmongAMillion(b *testing.B) {
	p := testpool.New(b, "NUM_CPUS=1")
	p.Write("a.sub", "executable = /bin/sleep\narguments = 3600 $(Process)\nqueue 1000000\n")
	p.Run("condor_submit", "-terse", "a.sub")
	testpool.Await(b, "the first job to run", func() bool { return strings.Contains(p.Run("kuntur", "why", "1.1"), "is busy") })
	for _, id := range []string{"1.999999", "1"} {
		b.Run(id, func(b *testing.B) {
			for b.Loop() {
				if answer := p.Run("kuntur", "why", id); !strings.Contains(answer, "is busy") {
					b.Fatal(answer)
				}
			}
		})
	}
}
