package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/dagtools"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
)

// A workflow is one run of a DAG.
type workflow struct {
	call    *cli.Call
	cfg     *config.Config
	pool    *pool.Pool
	file    string
	options *dagman.Options
	id      job.ID // of its DAGMan
	began   time.Time

	journal  *dagman.Journal // nil until it is this run's
	warnings int             // of the journal's, those that have been dealt with
	said     strings.Builder // the warnings so far
}

func runDAG(ctx context.Context, call *cli.Call, flags *dagFlags, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("run takes one DAG and no KEY=VALUE, but %q follows it; set macros with VARS in the DAG's file", args[1])
	}
	here, err := dagtools.NewOptions()
	if err != nil {
		return err
	}
	options, throttles, err := flags.resolve(here.Dir, args[0])
	if err != nil {
		return err
	}
	cfg, err := config.Load(config.Options{Subsystem: "DAGMAN"})
	if err != nil {
		return err
	}
	w := &workflow{call: call, cfg: cfg, pool: pool.Open(cfg), file: args[0], options: options, began: time.Now()}
	defer w.pool.Close()
	queued, err := w.findQueued(ctx)
	if queued != nil {
		err = w.attach(ctx, queued, throttles, given(flags.set))
	} else if err == nil {
		err = w.submit(ctx)
	}
	if err != nil {
		return err
	}
	ctx, release := signal.NotifyContext(ctx, os.Interrupt)
	defer release()
	if queued != nil {
		fmt.Fprintf(call.Stdout, "Following %s, which is in the queue as cluster %d.\n", w.file, w.id.Cluster)
	} else {
		fmt.Fprintf(call.Stdout, "Submitted %s as cluster %d.\n", w.file, w.id.Cluster)
	}

	err = w.follow(ctx)
	if ctx.Err() != nil {
		fmt.Fprintf(call.Stderr, "\nThe DAG goes on without this command.\n  Follow it:  run this command again\n  Remove it:  kuntur rm %d\n", w.id.Cluster)
		return interruption(call, fmt.Sprint("the DAG goes on, as cluster ", w.id.Cluster))
	}
	if errors.Is(err, pool.ErrNotRunning) {
		return errors.New("the pool stopped, and the DAG stays queued; resume it with `kuntur up`, and follow it by running this command again")
	}
	return err
}

// findQueued returns the DAG's job if it is still at work. It waits for one that is being removed to write its rescue file.
func (w *workflow) findQueued(ctx context.Context) (*classad.Ad, error) {
	if _, err := os.Lstat(w.options.At(".condor.sub")); err != nil && !w.options.Running(ctx) {
		return nil, nil // it has never been submitted
	}
	if w.pool.Personal() && !w.pool.Remote() {
		if _, err := w.pool.Start(ctx, pool.OnDemand); err != nil {
			return nil, err
		}
	}
	ad, err := ask.QueuedDAG(ctx, w.pool, w.file)
	if err != nil || ad == nil || !statusOf(ad).Ended() {
		return ad, err
	}
	for began, told := time.Now(), false; w.options.Running(ctx) && flow.Pause(ctx, frame); {
		if !told && time.Since(began) > stalledAfter {
			told = true
			fmt.Fprintf(w.call.Stdout, "Waiting for the DAG's last run, job %v, to end.\n", idOf(ad))
		}
	}
	return nil, ctx.Err()
}

func statusOf(ad *classad.Ad) job.Status { return job.Status(job.Of(ad).Int("JobStatus")) }

func (w *workflow) attach(ctx context.Context, ad, throttles *classad.Ad, flags []string) error {
	w.id = idOf(ad)
	w.options, _ = dagman.OptionsOf(ad)
	late := slices.DeleteFunc(flags, func(flag string) bool {
		return strings.HasPrefix(flag, "--max-") || flag == "--use-dag-dir" && w.options.UseDagDir
	})
	if len(late) > 0 {
		fmt.Fprintf(w.call.Stderr, "warning: %s cannot change a run that has begun; to start anew, first use `kuntur rm %d`\n", strings.Join(late, " and "), w.id.Cluster)
	}
	if throttles.Len() == 0 {
		return nil
	}
	_, err := w.pool.Act(ctx, pool.Action{Verb: pool.Edit, Selection: w.selection(), Set: throttles})
	return err
}

// submit runs all of a DAG whose last run succeeded, whatever rescue files are left from runs before that.
func (w *workflow) submit(ctx context.Context) error {
	o := w.options
	last, err := o.ReadJournal()
	if err != nil {
		return err
	}
	o.Force = o.Force || last.End != nil && last.End.Exit == 0 && last.End.Rescue == "" && o.RescueFrom == 0
	// The old submit file would pass its throttles on.
	o.UpdateSubmit = true
	if err := os.Remove(o.At(".condor.sub")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	call := *w.call
	call.Stderr = io.MultiWriter(call.Stderr, &w.said)
	submitted, err := dagtools.Submit(ctx, &call, w.cfg, w.pool, o)
	w.id = job.ID{Cluster: submitted.Cluster}
	return err
}

func (w *workflow) selection() pool.Selection { return pool.Selection{IDs: []job.ID{w.id}} }

// self returns DAGMan's job. It reads the queue first, so that one on its way to the history is in either.
func (w *workflow) self(ctx context.Context, p *pool.Pool) (*classad.Ad, error) {
	for ad, err := range p.Jobs(ctx, pool.Query{Selection: w.selection()}) {
		return ad, err
	}
	for ad, err := range p.History(ctx, pool.Query{Selection: w.selection()}) {
		return ad, err
	}
	return nil, fmt.Errorf("the DAG's job %v is in neither the queue nor the history; see %s", w.id, w.options.Path(".dagman.out"))
}

// readJournal tells what DAGMan has recorded since the last call, after calling makeRoom.
func (w *workflow) readJournal(self *classad.Ad, makeRoom func()) {
	if has := job.Of(self); w.journal == nil {
		if has.Text("DAG_RunId") == "" {
			return
		}
		journal, err := w.options.ReadJournal()
		if err != nil || journal.Job != has.Text("GlobalJobId") {
			return
		}
		if w.journal = journal; journal.Rescue != "" {
			makeRoom()
			fmt.Fprintf(w.call.Stdout, "Resuming from %s; --force would run all of it.\n", journal.Rescue)
		}
	} else if _, err := w.options.ReadOn(w.journal); err != nil {
		return // the outcome does not depend on it
	}
	for _, warning := range w.journal.Warnings[w.warnings:] {
		if !strings.Contains(w.said.String(), warning) {
			makeRoom()
			fmt.Fprintln(&w.said, warning)
			tellWarning(w.call.Stderr, warning)
		}
	}
	w.warnings = len(w.journal.Warnings)
}
