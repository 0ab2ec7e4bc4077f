//go:build linux

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// layered returns a DAG of layers of a hundred nodes, each of which waits for the whole layer before it.
func layered(nodes int, suffix string) string {
	const width = 100
	var text strings.Builder
	var before string
	for layer := range nodes / width {
		var names strings.Builder
		for node := layer * width; node < (layer+1)*width; node++ {
			fmt.Fprintf(&text, "JOB node%d n.sub%s\nVARS node%[1]d sample=\"sample%[1]d\"\n", node, suffix)
			fmt.Fprint(&names, " node", node)
		}
		if layer > 0 {
			fmt.Fprintf(&text, "PARENT%s CHILD%s\n", before, &names)
		}
		before = names.String()
	}
	return text.String()
}

// BenchmarkCheckMillionNodes times condor_submit_dag -no_submit, and reports its peak memory.
func BenchmarkCheckMillionNodes(b *testing.B) {
	p := testpool.New(b)
	p.Write("w.dag", layered(1_000_000, ""))
	var peakKB int64
	for b.Loop() {
		command := p.Command("condor_submit_dag", "-no_submit", "-force", "w.dag")
		if output, err := command.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, output)
		}
		peakKB = max(peakKB, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(float64(peakKB<<10)/1e6, "peak-MB")
}

// BenchmarkRunDAG runs workflows to their end, of real jobs and of NOOP nodes, to show that a node costs the same in any size.
func BenchmarkRunDAG(b *testing.B) {
	for _, c := range []struct {
		nodes  int
		suffix string
	}{{1000, ""}, {10_000, ""}, {100_000, " NOOP"}, {1_000_000, " NOOP"}} {
		b.Run(fmt.Sprint(c.nodes, c.suffix), func(b *testing.B) {
			p := testpool.New(b)
			p.Write("n.sub", "executable = /bin/true\narguments = $(sample)\nqueue\n")
			p.Write("w.dag", layered(c.nodes, c.suffix))
			p.Run("kuntur", "up")
			for b.Loop() {
				p.Run("condor_submit_dag", "-force", "w.dag")
				p.Run("condor_wait", "w.dag.dagman.log")
				if exit := p.Run("condor_history", "-limit", "1", "-af", "JobUniverse", "ExitCode"); exit != "7 0\n" {
					b.Fatalf("the last job to end gave %q", exit)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*c.nodes), "µs/node")
		})
	}
}
