package submit

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// A report is the standard output, which programs parse. Its first error waits for Flush.
type report struct {
	*bufio.Writer
	*request
}

func (out *report) begin(heading string) {
	if !out.terse && out.file != "-" {
		fmt.Fprint(out, heading)
	}
}

// progress marks one job.
func (out *report) progress() {
	if !out.terse && !out.verbose {
		fmt.Fprint(out, ".")
	}
}

func (out *report) end(clusters []pool.Submitted, verb string) {
	if !out.terse {
		fmt.Fprintln(out)
	}
	if out.verbose {
		fmt.Fprintln(out)
		return
	}
	for _, c := range clusters {
		if out.parallel[c.Cluster] {
			c.Jobs = 1
		}
		if out.terse {
			fmt.Fprintf(out, "%d.0 - %d.%d\n", c.Cluster, c.Cluster, c.Jobs-1)
		} else {
			fmt.Fprintf(out, "%d job(s) %s to cluster %d.\n", c.Jobs, verb, c.Cluster)
		}
	}
}

// A parallelSink notes the clusters whose procs are the parts of one job.
type parallelSink struct {
	pool.Sink
	clusters map[int]bool
}

func (s parallelSink) Cluster(id int, shared *classad.Ad) error {
	s.clusters[id] = job.Of(shared).Int("JobUniverse") == job.Parallel
	return s.Sink.Cluster(id, shared)
}

// A verboseSink lists the whole ad of each job that passes through it.
type verboseSink struct {
	pool.Sink
	out           io.Writer
	shared        *classad.Ad
	cluster, proc int
}

func (s *verboseSink) Cluster(id int, shared *classad.Ad) error {
	s.shared, s.cluster, s.proc = shared, id, 0
	return s.Sink.Cluster(id, shared)
}

func (s *verboseSink) Job(own *classad.Ad) error {
	whole := s.shared.Child()
	whole.SetValue("ProcId", classad.Int(int64(s.proc)))
	for name, expr := range own.Own() {
		whole.Set(name, expr)
	}
	var lines []string
	for name, expr := range whole.All() {
		lines = append(lines, name+" = "+expr.OldString()+"\n")
	}
	slices.SortFunc(lines, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	fmt.Fprintf(s.out, "\n** Proc %d.%d:\n%s", s.cluster, s.proc, strings.Join(lines, ""))
	s.proc++
	return s.Sink.Job(own)
}
