// Package transferdata is condor_transfer_data, which fetches the outputs and logs of spooled jobs.
package transferdata

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// A fetch is one use of the tool.
type fetch struct {
	query.Selector
	all    bool
	target pool.Target

	call    *cli.Call
	pool    *pool.Pool
	caller  string
	logs    map[string]bool // in the spool, that have been fetched
	fetched []job.ID        // the caller's completed jobs
	failed  bool
}

// Run fetches the files of the selected jobs. One that fails does not keep the others back.
func Run(ctx context.Context, call *cli.Call) (err error) {
	f := &fetch{call: call, logs: map[string]bool{}}
	if err := f.parse(); err != nil {
		return err
	}
	if f.pool, _, err = query.Connect(f.target); err != nil {
		return err
	}
	defer f.pool.Close()
	began := time.Now()
	jobs, err := f.selected(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(call.Stdout, "Fetching data files...")
	for _, ad := range jobs {
		if err := f.job(ctx, ad); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			f.fail("job %v: %v", job.Of(ad).ID(), err)
		}
	}
	if err := f.mark(ctx, began); err != nil || !f.failed {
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
func (f *fetch) selected(ctx context.Context) (jobs []*classad.Ad, _ error) {
	schedd, err := f.pool.Schedd(ctx)
	if err != nil {
		return nil, err
	}
	selection, found := f.Selection, map[string]bool{}
	if f.caller = schedd.Caller; len(f.IDs)+len(f.Owners) == 0 {
		selection.Owners = []string{f.caller}
	}
	for ad, err := range f.pool.Jobs(ctx, pool.Query{Selection: selection}) {
		if err != nil {
			return nil, err
		}
		if has := job.Of(ad); spool.Spooled(has) {
			jobs = append(jobs, ad)
			found[has.ID().String()], found[spool.ClusterDir(has.ID().Cluster)], found[has.Text("Owner")] = true, true, true
		}
	}
	for _, id := range f.IDs {
		if !found[id.String()] {
			f.fail("%v is no job in the queue that was submitted with -spool", id)
		}
	}
	for _, owner := range f.Owners {
		if !found[owner] {
			f.fail("%s has no job in the queue that was submitted with -spool", owner)
		}
	}
	if len(jobs) == 0 && !f.failed {
		f.say("there is no such job of yours that was submitted with -spool")
	}
	return jobs, nil
}

func (f *fetch) job(ctx context.Context, ad *classad.Ad) error {
	has := job.Of(spool.Original(ad))
	id, plan, log, own := has.ID(), transfer.PlanOf(has), has.Text("UserLog"), has.Text("Owner") == f.caller
	if !own {
		// The paths in the ad are its owner's choice, and must not be written with anyone else's rights.
		plan, log = transfer.Confined(transfer.PlanOf(job.Of(ad)), id.String()), "_condor_log"
		if os.Mkdir(plan.Iwd, 0o700) == nil {
			defer os.Remove(plan.Iwd) // if it stays empty
		}
	} else if _, err := os.Stat(plan.Iwd); err != nil {
		return fmt.Errorf("the directory that it was submitted from is not here: %w; make it, or fetch on that machine", err)
	}
	landing := transfer.NewLanding(plan)
	outputs := landing.Finish(ctx, f.pool.Fetch(ctx, id, false, landing))
	if len(landing.Declined) > 0 {
		f.say("job %v: not written, since the job does not list them and they exist: %s", id, strings.Join(landing.Declined, ", "))
	}
	var events error
	there := job.Of(ad)
	if spooled := filepath.Join(there.Text("Iwd"), there.Text("UserLog")); there.Text("SUBMIT_UserLog") != "" && (!f.logs[spooled] || !own) {
		f.logs[spooled], events = true, f.log(ctx, id, transfer.Resolve(plan.Iwd, log))
	}
	switch err := cmp.Or(outputs, events); {
	case err != nil:
		return err
	case job.Status(has.Int("JobStatus")) != job.Completed:
		f.say("job %v has not completed; fetch again when it has", id)
	case own:
		f.fetched = append(f.fetched, id)
	}
	if !own {
		f.say("job %v belongs to %s, so its files are in ./%[1]v", id, has.Text("Owner"))
	}
	return nil
}

// log adds a job's events to a log here, which keeps those of other submits.
func (f *fetch) log(ctx context.Context, id job.ID, path string) error {
	events := &memory{}
	if err := f.pool.Fetch(ctx, id, true, events); err != nil {
		return err
	}
	return delegate.MergeLog(path, events.Bytes())
}

// A memory is the sink for one file.
type memory struct{ bytes.Buffer }

func (m *memory) Put(ctx context.Context, entry transfer.Entry, content io.Reader) error {
	m.Reset()
	return transfer.Copy(ctx, m, content, entry.Size)
}

// mark notes in the jobs' ads that their outputs are safely here, which their leave_in_queue may ask about.
func (f *fetch) mark(ctx context.Context, began time.Time) error {
	if len(f.fetched) == 0 {
		return nil
	}
	times := classad.NewAd()
	times.SetValue("StageOutStart", classad.Int(began.Unix()))
	times.SetValue("StageOutFinish", classad.Int(time.Now().Unix()))
	_, err := f.pool.Act(ctx, pool.Action{Verb: pool.Edit, Selection: pool.Selection{IDs: f.fetched}, Set: times})
	return err
}
