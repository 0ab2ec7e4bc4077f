package dagtools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/dagman"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/submit"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
)

// SubmitDAG is condor_submit_dag.
func SubmitDAG(ctx context.Context, call *cli.Call) error {
	o, err := NewOptions()
	if err != nil {
		return err
	}
	var noSubmit bool
	var target pool.Target
	syntax := cli.Syntax{
		Summary: "Check a workflow, and queue the DAGMan that runs it.", Operands: "DAG...", AnyCase: true,
		Operand: func(file string) error { o.Files = append(o.Files, file); return nil },
		Flags: slices.Concat([]cli.Flag{
			{Name: "f|orce", Help: "run all of it again, setting rescue files aside", Set: cli.On(&o.Force)},
			{Name: "no_s|ubmit", Help: "only write the .condor.sub file", Set: cli.On(&noSubmit)},
			{Name: "a|ppend", Args: "LINE", Help: "add a line to that file", Set: func(use cli.Use) error { o.Append = append(o.Append, use.Args[0]); return nil }},
			{Name: "insert_s|ub_file", Args: "FILE", Help: "add the lines of a file to it", Set: cli.Text(&o.InsertFile)},
			{Name: "r|emote", Args: "NAME", Help: "queue it at this schedd, which must see the same files", Set: cli.Text(&target.Schedd)},
		}, sharedFlags(call, o), query.Refused("val|grind", "schedd-d|aemon-ad-file", "schedd-a|ddress-file", "dump|rescue")),
	}
	if err := syntax.Parse(call); err != nil {
		return err
	}
	cfg, err := config.Load(config.Options{Subsystem: "DAGMAN"})
	if err != nil {
		return err
	}
	if noSubmit {
		if err := prepare(ctx, call, cfg, o, nil); err != nil {
			return err
		}
		listFiles(call, o, fmt.Sprintf("-no_submit given, not submitting DAG to HTCondor. You can do this with:\n\"condor_submit %s\"\n", o.Path(".condor.sub")))
		return nil
	}
	queue := pool.Open(cfg).At(target)
	defer queue.Close()
	submitted, err := Submit(ctx, call, cfg, queue, o)
	if err != nil {
		return err
	}
	fmt.Fprintf(call.Stdout, "Submitting job(s).\n1 job(s) submitted to cluster %d.\n", submitted.Cluster)
	listFiles(call, o, "")
	return nil
}

// Submit checks a DAG and queues its DAGMan. It writes warnings to the call's standard error, and nothing to its standard output.
func Submit(ctx context.Context, call *cli.Call, cfg *config.Config, queue *pool.Pool, o *dagman.Options) (pool.Submitted, error) {
	if err := prepare(ctx, call, cfg, o, queue); err != nil {
		return pool.Submitted{}, err
	}
	submitted, err := submit.File(ctx, call, cfg, queue, o.Path(".condor.sub"), nil)
	if err != nil {
		return pool.Submitted{}, errors.Join(err, os.Remove(o.At(".condor.sub"))) // or the next try would be taken for a second run
	}
	return submitted[0], nil
}

func prepare(ctx context.Context, call *cli.Call, cfg *config.Config, o *dagman.Options, queue *pool.Pool) error {
	if len(o.Files) == 0 {
		return errNoDAG
	}
	workflow, err := dagman.Load(*o, cfg)
	if err != nil {
		return err
	}
	// A personal pool has a copy of this program that outlasts it, once it has started.
	if queue != nil && queue.Personal() && !queue.Remote() {
		if _, err := queue.Start(ctx, pool.OnDemand); err != nil {
			return err
		}
	}
	if queue != nil {
		if err := checkStart(ctx, queue, o); err != nil {
			return err
		}
	}
	if err = workflow.Prepare(ctx); len(workflow.Warnings) > 0 {
		fmt.Fprintln(call.Stderr, workflow.Warnings)
	}
	return err
}

// checkStart refuses a DAGMan that would be held at once, or would share its files with one that waits and so has no lock on them.
func checkStart(ctx context.Context, queue *pool.Pool, o *dagman.Options) error {
	if _, err := os.Stat(o.OutfileDir + "/."); o.OutfileDir != "" && err != nil {
		return fmt.Errorf("-outfile_dir: cannot enter %s: %w", o.OutfileDir, errors.Unwrap(err))
	}
	if _, err := os.Lstat(o.At(".dagman.log")); errors.Is(err, os.ErrNotExist) {
		return nil // it has never been submitted
	}
	ad, err := ask.QueuedDAG(ctx, queue, o.At(""))
	if err != nil || ad == nil {
		return err
	}
	switch has := job.Of(ad); job.Status(has.Int("JobStatus")) {
	case job.Held:
		return fmt.Errorf("%s is in the queue already, as job %v, which is held; let it go on with condor_release, or remove it with condor_rm first", o.Files[0], has.ID())
	case job.Idle:
		return fmt.Errorf("%s is in the queue already, as job %v, which waits to start; remove it with condor_rm first", o.Files[0], has.ID())
	default:
		return nil
	}
}

func listFiles(call *cli.Call, o *dagman.Options, last string) {
	rule := strings.Repeat("-", 71)
	fmt.Fprintf(call.Stdout, "\n%s\n", rule)
	for _, file := range [][2]string{
		{"File for submitting this DAG to HTCondor", ".condor.sub"}, {"Log of DAGMan debugging messages", ".dagman.out"},
		{"Log of HTCondor library output", ".lib.out"}, {"Log of HTCondor library error messages", ".lib.err"},
		{"Log of the life of condor_dagman itself", ".dagman.log"},
	} {
		fmt.Fprintf(call.Stdout, "%-51s: %s\n", file[0], o.Path(file[1]))
	}
	fmt.Fprintf(call.Stdout, "\n%s%s\n", last, rule)
}
