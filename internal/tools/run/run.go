// Package run is "kuntur run": submit, wait, and say how it went. The files named dag*.go do so for a workflow.
package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/submit"
	"github.com/kuntur-htc/kuntur/internal/tools/why"
)

// interrupted is the status of a program that Ctrl-C ended.
const interrupted = 130

// Command returns "kuntur run".
func Command(call *cli.Call) *cobra.Command {
	var flags dagFlags
	command := &cobra.Command{
		Use:   "run FILE.sub [KEY=VALUE...] | FILE.dag",
		Short: "Run the jobs of a submit file, or a DAG, and wait for them",
		Long: "Run the jobs of a submit file and wait for them. With no configuration, it starts a personal pool.\n" +
			"It exits 0 only if every job succeeded. Each KEY=VALUE is read as if it stood at the top of the file.\n" +
			"A DAG that has failed resumes where it stopped, and one that is still in the queue is followed.",
		Example: "  kuntur run sweep.sub\n  kuntur run sweep.sub samples=1000\n  kuntur run pipeline.dag --max-jobs 50",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a submit file, as in `kuntur run sweep.sub`")
			}
			if why.NamesDAG(args[0]) {
				return runDAG(command.Context(), call, &flags, args)
			} else if given := flags.given(); given != nil {
				return fmt.Errorf("%s is for a DAG, and the name %s does not end in .dag", given[0], args[0])
			}
			return run(command.Context(), call, args[0], args[1:])
		},
	}
	flags.declare(command)
	return command
}

// A batch is the jobs of one submit.
type batch struct {
	call     *cli.Call
	cfg      *config.Config
	pool     *pool.Pool
	clusters []pool.Submitted
	total    int
	began    time.Time
}

func run(ctx context.Context, call *cli.Call, file string, assignments []string) error {
	for _, word := range assignments {
		if !strings.Contains(word, "=") {
			return fmt.Errorf("%q is not KEY=VALUE; run takes one submit file", word)
		}
	}
	cfg, err := config.Load(config.Options{Subsystem: "SUBMIT"})
	if err != nil {
		return err
	}
	b := &batch{call: call, cfg: cfg, pool: pool.Open(cfg), began: time.Now()}
	defer b.pool.Close()
	if b.clusters, err = submit.File(ctx, call, cfg, b.pool, file, assignments); err != nil {
		return err
	}
	for _, cluster := range b.clusters {
		b.total += cluster.Jobs
	}
	if b.total == 0 {
		fmt.Fprintf(call.Stdout, "%s describes no jobs.\n", file)
		return nil
	}
	ctx, release := signal.NotifyContext(ctx, os.Interrupt)
	defer release()
	fmt.Fprintf(call.Stdout, "Submitted %s as %s.\n", phrase.Count(b.total, "job"), b.name())

	err = b.follow(ctx)
	if ctx.Err() != nil {
		fmt.Fprintf(call.Stderr, "\nThe jobs go on without this command.\n  Follow them:  kuntur q %s\n  Remove them:  kuntur rm %[1]s\n", b.ids())
		return cli.Exit(interrupted)
	}
	if errors.Is(err, pool.ErrNotRunning) {
		return fmt.Errorf("the pool stopped, and the unfinished jobs stay queued; resume them with `kuntur up`, and follow them with `kuntur q %s`", b.ids())
	}
	return err
}

func (b *batch) follow(ctx context.Context) error {
	for {
		if err := b.wait(ctx); err != nil {
			return err
		}
		outcome, err := b.outcome(ctx)
		if err != nil {
			return err
		}
		if !outcome.unfinished { // someone may have released a job just now
			return b.report(ctx, outcome)
		}
	}
}

// wait shows progress until no job can run.
func (b *batch) wait(ctx context.Context) error {
	meter := newMeter(b.call.Stdout, b.total, b.began)
	defer meter.close()
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	background.Go(func() { meter.animate(ctx, func(running bool) string { return b.explainWait(ctx, running) }) })
	return b.pool.Watch(ctx, b.clusters, meter.update)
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
