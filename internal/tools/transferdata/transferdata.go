// Package transferdata is condor_transfer_data, which fetches the outputs and logs of spooled jobs.
package transferdata

import (
	"context"
	"errors"
	"fmt"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// A fetch is one use of the tool.
type fetch struct {
	query.Selector
	all    bool
	target pool.Target

	call   *cli.Call
	pool   *pool.Pool
	failed bool
}

// Run fetches the files of the selected jobs. One that fails does not keep the others back.
func Run(ctx context.Context, call *cli.Call) (err error) {
	f := &fetch{call: call}
	if err := f.parse(); err != nil {
		return err
	}
	if f.pool, _, err = query.Connect(f.target); err != nil {
		return err
	}
	defer f.pool.Close()
	retrieval, err := f.pool.Retrieve(ctx, f.say)
	if err != nil {
		return err
	}
	jobs, err := f.selected(ctx, retrieval.Caller)
	if err != nil {
		return err
	}
	fmt.Fprintln(call.Stdout, "Fetching data files...")
	for _, ad := range jobs {
		if err := retrieval.Job(ctx, ad); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			f.fail("job %v: %v", job.Of(ad).ID(), err)
		}
	}
	if err := retrieval.Finish(ctx); err != nil || !f.failed {
		return err
	}
	return cli.Exit(1)
}

func (f *fetch) parse() error {
	err := cli.Syntax{
		Summary:  "Fetch the outputs and event logs of jobs that were submitted with -spool.",
		Operands: "[CLUSTER | CLUSTER.PROC | OWNER]...",
		Operand:  f.Operand,
		Flags: []cli.Flag{
			{Name: "a|ll", Help: "all of your spooled jobs", Set: cli.On(&f.all)},
			f.ConstraintFlag(), query.NameFlag(&f.target), query.PoolFlag("p|ool", &f.target),
			{Name: "ad|dr"}, query.DebugFlag(), query.VersionFlag(f.call),
		},
	}.Parse(f.call)
	switch named := len(f.IDs)+len(f.Owners)+len(f.Constraints) > 0; {
	case err != nil:
		return err
	case named == f.all:
		return errors.New("name the jobs by id, cluster, owner or -constraint, or else give -all alone")
	}
	return nil
}

func (f *fetch) say(format string, args ...any) {
	fmt.Fprintf(f.call.Stderr, "%s: %s\n", f.call.Name, fmt.Sprintf(format, args...))
}

func (f *fetch) fail(format string, args ...any) {
	f.say(format, args...)
	f.failed = true
}

// selected returns the spooled jobs that the command line names, and reports each operand that names none.
func (f *fetch) selected(ctx context.Context, caller string) (jobs []*classad.Ad, _ error) {
	selection, ids, owners := f.Selection, map[job.ID]bool{}, map[string]bool{}
	if len(f.IDs)+len(f.Owners) == 0 {
		selection.Owners = []string{caller}
	}
	for ad, err := range f.pool.Jobs(ctx, pool.Query{Selection: selection}) {
		if err != nil {
			return nil, err
		}
		if has := job.Of(ad); spool.Spooled(has) {
			jobs = append(jobs, ad)
			id := has.ID()
			ids[id], ids[job.ID{Cluster: id.Cluster, Proc: job.AllProcs}], owners[has.Text("Owner")] = true, true, true
		}
	}
	for _, id := range f.IDs {
		if !ids[id] {
			f.fail("%v is no job in the queue that was submitted with -spool", id)
		}
	}
	for _, owner := range f.Owners {
		if !owners[owner] {
			f.fail("%s has no job in the queue that was submitted with -spool", owner)
		}
	}
	if len(jobs) == 0 && !f.failed {
		f.say("there is no such job of yours that was submitted with -spool")
	}
	return jobs, nil
}
