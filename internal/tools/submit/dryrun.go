package submit

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// dryRun checks all the jobs before it writes any, so that a mistake leaves the file of ads as it was.
func (r *request) dryRun(ctx context.Context, description *submit.Description, out *report) (err error) {
	warnings, err := description.Generate(ctx, &countingSink{first: r.firstCluster})
	if err != nil {
		return err
	}
	r.warn(warnings)
	printer := &adSink{countingSink: countingSink{first: r.firstCluster}, ads: out.Writer, out: out, factory: r.factory || description.Factory()}
	if r.adFile != "-" {
		file, openErr := os.OpenFile(r.adFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
		if openErr != nil {
			return openErr
		}
		printer.ads = bufio.NewWriterSize(file, 64<<10)
		defer func() { err = cmp.Or(err, printer.ads.Flush(), file.Close()) }()
	}
	heading, verb := "Dry-Run job(s)", "dry-run"
	if r.dump {
		heading, verb = "Storing job ClassAd(s)", "submitted"
	}
	out.begin(heading)
	var sink submit.Sink = printer
	if r.verbose {
		sink = &verboseSink{Sink: printer, out: out}
	}
	if _, err = description.Generate(ctx, sink); err == nil {
		out.end(printer.clusters, verb)
	}
	return err
}

// A countingSink numbers clusters as an empty queue would, and counts their jobs.
type countingSink struct {
	first    int
	clusters []pool.Submitted
}

func (s *countingSink) NewCluster() (int, error) {
	s.clusters = append(s.clusters, pool.Submitted{Cluster: s.first + len(s.clusters)})
	return s.current().Cluster, nil
}

func (s *countingSink) Cluster(int, *classad.Ad) error { return nil }

func (s *countingSink) Job(*classad.Ad) error {
	s.current().Jobs++
	return nil
}

func (s *countingSink) current() *pool.Submitted { return &s.clusters[len(s.clusters)-1] }

// An adSink prints the first ad of each cluster whole, and the others as their differences from it.
// Of a factory it prints only what its jobs share.
type adSink struct {
	countingSink
	ads     *bufio.Writer
	out     *report
	factory bool
	status  *classad.Expr
}

func (s *adSink) Cluster(_ int, shared *classad.Ad) error {
	s.status = shared.Get("JobStatus")
	s.open()
	s.print(shared)
	return nil
}

func (s *adSink) Job(own *classad.Ad) error {
	proc := s.current().Jobs
	s.current().Jobs++
	if s.factory {
		return nil
	}
	if proc > 0 {
		s.open()
	}
	fmt.Fprintf(s.ads, "ProcId=%d\nJobStatus=%s\n", proc, cmp.Or(own.Get("JobStatus"), s.status).OldString())
	s.print(own)
	if s.ads != s.out.Writer {
		fmt.Fprintln(s.ads)
	}
	s.out.progress()
	_, err := s.ads.Write(nil) // stop at a full disk or a closed pipe
	return err
}

// open starts an ad. On standard output it must get off the line that the dots are on.
func (s *adSink) open() {
	if s.ads == s.out.Writer {
		fmt.Fprintln(s.ads)
	}
}

func (s *adSink) print(ad *classad.Ad) {
	for name, expr := range ad.Own() {
		if name != "JobStatus" {
			fmt.Fprintf(s.ads, "%s=%s\n", name, expr.OldString())
		}
	}
}
