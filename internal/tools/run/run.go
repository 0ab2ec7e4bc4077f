// Package run is "kuntur run": submit, wait, and say how it went. The files named dag*.go do so for a workflow, and
// those named sweep*.go for a command and its items.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/submit"
)

// interrupted is the status of a program that Ctrl-C ended.
const interrupted = 130

func interruption(call *cli.Call, consequence string) error {
	return cmp.Or(call.PrintError("interrupted; "+consequence), error(cli.Exit(interrupted)))
}

// A batch is the jobs of one submit.
type batch struct {
	call     *cli.Call
	news     io.Writer // for progress and good news
	cfg      *config.Config
	pool     *pool.Pool
	clusters []pool.Submitted
	total    int
	began    time.Time
	sweep    *printer // nil for a submit file
	over     bool     // none of the jobs can run again
}

func runFile(ctx context.Context, call *cli.Call, file string, assignments []string) error {
	for _, word := range assignments {
		if !strings.Contains(word, "=") {
			return fmt.Errorf("%q is not KEY=VALUE; run takes one submit file", word)
		}
	}
	cfg, err := config.Load(config.Options{Subsystem: "SUBMIT"})
	if err != nil {
		return err
	}
	b := &batch{call: call, news: call.Stdout, cfg: cfg, pool: pool.Open(cfg), began: time.Now()}
	defer b.pool.Close()
	if b.clusters, err = submit.File(ctx, call, cfg, b.pool, file, assignments); err != nil {
		return err
	}
	if len(b.clusters) == 0 {
		fmt.Fprintf(call.Stdout, "%s describes no jobs.\n", file)
		return call.Print(b.summary(outcome{}))
	}
	return b.await(ctx)
}

// await follows the jobs that have been submitted, and reports on them.
func (b *batch) await(ctx context.Context) error {
	for _, cluster := range b.clusters {
		b.total += cluster.Jobs
	}
	whole := ctx
	ctx, release := signal.NotifyContext(ctx, os.Interrupt)
	defer release()
	fmt.Fprintf(b.news, "Submitted %s as %s.\n", phrase.Count(b.total, "job"), b.name())

	err := b.follow(ctx)
	if ctx.Err() != nil && whole.Err() == nil {
		fmt.Fprintf(b.call.Stderr, "\nThe jobs go on without this command.\n  Follow them:  kuntur q %s\n  Remove them:  kuntur rm %[1]s\n", b.ids())
		return interruption(b.call, "the jobs go on, as "+b.name())
	}
	if errors.Is(err, pool.ErrNotRunning) {
		return fmt.Errorf("the pool stopped, and the unfinished jobs stay queued; resume them with `kuntur up`, and follow them with `kuntur q %s`", b.ids())
	}
	return err
}

func (b *batch) follow(ctx context.Context) error {
	for {
		counts, err := b.wait(ctx)
		if err != nil {
			return err
		}
		outcome, err := b.outcome(ctx, counts)
		if err != nil {
			return err
		}
		if !outcome.unfinished { // someone may have released a job just now
			if b.over = counts[job.Held] == 0 && !outcome.held(); b.sweep != nil {
				b.sweep.flush(outcome)
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return b.report(ctx, outcome)
		}
	}
}

// wait shows progress until no job can run, and returns the last counts.
func (b *batch) wait(ctx context.Context) (last job.Counts, err error) {
	meter := newMeter(b.news, b.total, b.began)
	meter.barOnly = b.sweep != nil
	defer meter.close()
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	background.Go(func() { meter.animate(ctx, func(running bool) string { return b.explainWait(ctx, running) }) })
	if b.sweep != nil {
		background.Go(func() { b.sweep.listen(ctx, pool.Open(b.cfg), meter) })
	}
	err = b.pool.Watch(ctx, b.clusters, func(counts job.Counts) { last = counts; meter.update(counts) })
	return last, err
}

func (b *batch) selection() (selection pool.Selection) {
	for _, cluster := range b.clusters {
		selection.IDs = append(selection.IDs, job.ID{Cluster: cluster.Cluster, Proc: job.AllProcs})
	}
	return selection
}

// ids returns the clusters as arguments for a command.
func (b *batch) ids() string {
	ids := make([]string, len(b.clusters))
	for i, cluster := range b.clusters {
		ids[i] = strconv.Itoa(cluster.Cluster)
	}
	return strings.Join(ids, " ")
}

func (b *batch) name() string {
	if len(b.clusters) == 1 {
		return "cluster " + b.ids()
	}
	return "clusters " + b.ids()
}
