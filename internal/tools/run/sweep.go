package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/sweep"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/submit"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// brokenPipe is the status of a program whose reader has left.
const brokenPipe = 141

// runSweep runs a command for each item. Standard output belongs to the jobs.
func runSweep(ctx context.Context, call *cli.Call, flags *sweepFlags, assignments, words []string) error {
	s, err := flags.plan(call, assignments, words)
	if err != nil {
		return err
	}
	cfg, err := config.Load(config.Options{Subsystem: "SUBMIT"})
	if err != nil {
		return err
	}
	b := &batch{call: call, news: call.Stderr, cfg: cfg, pool: pool.Open(cfg), began: time.Now()}
	defer b.pool.Close()
	if s.Items.Len() == 0 {
		fmt.Fprintln(call.Stderr, "There are no items, and so no jobs.")
		return call.Print(b.summary(outcome{}))
	}
	dirs, err := checkFiles(s)
	if err != nil {
		return err
	}
	getenv, err := b.getenv(ctx, s, !flags.print)
	if err != nil {
		return err
	}
	if s.Commands = slices.Insert(s.Commands, 0, getenv); flags.print {
		return printSubmitFile(call, s)
	}
	for dir := range dirs {
		if err := os.MkdirAll(dir, 0o777); err != nil { //nolint:gosec // the umask decides, as for mkdir
			return err
		}
	}
	if s.StreamDir, err = makeStreamDir(); err != nil {
		return err
	}
	b.sweep = &printer{Sweep: s, call: call, keepOrder: flags.keepOrder, tag: flags.tag, ended: make([]*ending, s.Items.Len())}
	if err = b.submitSweep(ctx); err != nil {
		_ = os.Remove(s.StreamDir) // it is empty
		return err
	}
	return b.awaitSweep(ctx)
}

func submitFile(call *cli.Call, s *sweep.Sweep) (string, error) {
	text, outside, err := s.SubmitFile()
	if outside != "" {
		fmt.Fprintf(call.Stderr, "warning: %s is not named from below this directory, so the jobs run only on machines that share your files\n", why.Quote(outside))
	}
	return text, err
}

// printSubmitFile gives the streams that would have been printed a file each.
func printSubmitFile(call *cli.Call, s *sweep.Sweep) error {
	s.StreamDir = "."
	text, err := submitFile(call, s)
	if err == nil {
		_, err = io.WriteString(call.Stdout, text)
	}
	if err != nil {
		return err
	}
	return call.Print(cli.Object{"submit_file": text})
}

func (b *batch) submitSweep(ctx context.Context) error {
	b.sweep.Commands = slices.Insert(b.sweep.Commands, 0, "job_machine_attrs = FileSystemDomain")
	text, err := submitFile(b.call, b.sweep.Sweep)
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return fmt.Errorf("cannot find the working directory: %w", err)
	}
	b.clusters, err = submit.Text(ctx, b.call, b.cfg, b.pool, dir, text)
	return err
}

func (b *batch) awaitSweep(ctx context.Context) error {
	// A write to a closed pipe must fail, and not end the process, or the jobs would run on for nobody.
	signal.Ignore(syscall.SIGPIPE)
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	b.sweep.cluster, b.sweep.fail = b.clusters[0].Cluster, stop
	err := b.await(waiting)
	if cause := context.Cause(waiting); readerLeft(cause) {
		return b.abandon(ctx)
	} else if cause != nil { // a full disk, or a terminal that is gone, must not cost the results
		b.over, err = false, fmt.Errorf("cannot print the jobs' output, but they go on as %s: %w", b.name(), cause)
	}
	if b.over {
		return cmp.Or(retireStreamDir(b.sweep.StreamDir), err)
	}
	if b.sweep.Stdout == "" || b.sweep.Stderr == "" {
		fmt.Fprintf(b.call.Stderr, "The output that was not printed goes to %s; `kuntur logs JOB` shows a job's.\n", b.sweep.StreamDir)
	}
	return err
}

func readerLeft(err error) bool {
	const noData, pipeBroken = syscall.Errno(232), syscall.Errno(109) // Windows never says EPIPE
	return errors.Is(err, syscall.EPIPE) || runtime.GOOS == "windows" && (errors.Is(err, noData) || errors.Is(err, pipeBroken))
}

// abandon removes the jobs and their output, which nobody wants.
func (b *batch) abandon(ctx context.Context) error {
	_, err := b.pool.Act(ctx, pool.Action{Verb: pool.Remove, Selection: b.selection(), Reason: "the reader of its output left"})
	if err == nil {
		err = b.pool.Watch(ctx, b.clusters, func(job.Counts) {})
	}
	if err = errors.Join(err, os.RemoveAll(b.sweep.StreamDir)); err != nil {
		return fmt.Errorf("the reader of the output has left, but clearing away %s failed: %w", b.name(), err)
	}
	return cli.Exit(brokenPipe)
}

// subject names a job of a sweep, or any other, at the start of a sentence.
func (b *batch) subject(id job.ID) string {
	if items := b.items(id); items != "" {
		return fmt.Sprintf("Job %v (%s)", id, items)
	}
	return "Job " + id.String()
}

// items returns those of a sweep's job, as they would be typed, or "".
func (b *batch) items(id job.ID) string {
	if b.sweep == nil {
		return ""
	}
	return label(b.sweep.Sweep, id.Proc)
}
