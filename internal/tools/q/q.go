// Package q is condor_q, which lists the jobs in the queue: by batch (batch.go),
// one a line (views.go), or as the user's format says.
package q

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

type options struct {
	query.Selector
	target           pool.Target
	output           report.Output
	jobAds, userLog  query.File
	limit            int
	state            job.Status // the one to list, or 0 for all
	batch            *bool      // nil if no flag says
	allUsers, totals bool
	cpuTime          bool
}

func (o *options) syntax(call *cli.Call) cli.Syntax {
	batch := func(on bool) func(cli.Use) error {
		return func(cli.Use) error { o.batch = &on; return nil }
	}
	return cli.Syntax{
		Summary:  "List the jobs in the queue. Without ids, owners or -allusers, list your own.",
		Operands: "[CLUSTER | CLUSTER.PROC | OWNER]...",
		Operand:  o.Operand,
		Flags: slices.Concat([]cli.Flag{
			o.ConstraintFlag(),
			{Name: "all|users", Help: "list everyone's jobs", Set: cli.On(&o.allUsers)},
			{Name: "r|un", Help: "list running jobs, and where they run", Set: o.only(job.Running)},
			{Name: "ho|ld", Alias: "held", Help: "list held jobs, and why", Set: o.only(job.Held)},
			{Name: "id|le", Help: "list idle jobs, and what they ask for", Set: o.only(job.Idle)},
			{Name: "lim|it", Args: "N", Help: "list at most this many jobs", Set: query.Count(&o.limit, 0)},
			{Name: "ba|tch", Help: "print a line for each batch of jobs (the default)", Set: batch(true)},
			{Name: "nob|atch", Help: "print a line for each job", Set: batch(false)},
			{Name: "tot|als", Help: "print only the number of jobs in each state", Set: cli.On(&o.totals)},
			{Name: "cp|utime", Help: "show processor time in place of run time", Set: cli.On(&o.cpuTime)},
			o.jobAds.Flag("job|ads", "read the jobs from a file of ads"),
			o.userLog.Flag("userl|og", "read the jobs from a job event log"),
		}, o.output.Flags(), []cli.Flag{
			query.Harmless("cu|rrentrun", "the run time is always that of the current run"),
			query.Harmless("st|ream-results", "output is always streamed where its format allows"),
			query.Harmless("ex|pert", "error messages are always short"),
			query.DebugFlag(), query.VersionFlag(call), query.NameFlag(&o.target), query.PoolFlag("p|ool", &o.target),
		}, query.Refused("g|lobal", "s|ubmitter", "schedd-c|onstraint", "an|alyze", "b|etter-analyze",
			"rev|erse-analyze", "m|achine", "mc|onstraint", "slot|ads", "userp|rios", "nouserp|rios", "verb|ose", "unm|atchable",
			"da|g", "gr|id", "go|odput", "io", "hold-|codes", "fa|ctory", "jobs|et", "autoc|luster")),
	}
}

func (o *options) only(state job.Status) func(cli.Use) error {
	return func(cli.Use) error {
		if o.state != 0 && o.state != state {
			return errors.New("give only one of -run, -hold and -idle")
		}
		test := fmt.Sprintf("JobStatus == %d", state)
		if state == job.Running {
			test += fmt.Sprintf(" || JobStatus == %d || JobStatus == %d", job.TransferringOutput, job.Suspended)
		}
		o.state, o.Constraint = state, query.And(o.Constraint, classad.MustParse(test))
		return nil
	}
}

// Run is the command.
func Run(ctx context.Context, call *cli.Call) error {
	var o options
	if err := o.syntax(call).Parse(call); err != nil {
		return err
	}
	l := listing{options: o, call: call, out: query.Buffer(call), now: time.Now()}
	if o.jobAds.Path != "" || o.userLog.Path != "" {
		return l.fromFile()
	}
	return l.fromSchedd(ctx)
}

// A listing is one run of the command.
type listing struct {
	options
	call *cli.Call
	out  *bufio.Writer
	now  time.Time // when the queue was looked at
}

// custom returns the printer of the user's format, or nil.
func (l *listing) custom() report.Printer {
	if l.totals {
		return nil
	}
	return l.output.Printer(l.out)
}

func (l *listing) query(printer report.Printer) pool.Query {
	return pool.Query{Selection: l.Selection, Attributes: printer.Needs(), Limit: l.limit}
}

func (l *listing) fromFile() (err error) {
	var ads []*classad.Ad
	origin := "Jobads: " + l.jobAds.Path
	if l.userLog.Path != "" {
		origin = "Userlog: " + l.userLog.Path
		ads, err = l.userLog.Replay(l.call)
	} else {
		ads, err = l.jobAds.Read(l.call.Stdin)
	}
	if err != nil {
		return err
	}
	if len(ads) > 0 {
		if then, ok := ads[0].Eval("ServerTime").AsInt(); ok {
			l.now = time.Unix(then, 0)
		}
	}
	idOf := query.IDs()
	slices.SortStableFunc(ads, func(a, b *classad.Ad) int { return idOf(a).Compare(idOf(b)) })
	printer := l.custom()
	if printer == nil {
		printer = l.view(origin, true, "")
	}
	return query.Print(l.out, printer, query.Filter(ads, l.query(printer)))
}

func (l *listing) fromSchedd(ctx context.Context) error {
	queue, cfg, err := query.Connect(l.target)
	if err != nil {
		return err
	}
	defer queue.Close()
	onlyMine, mineErr := cfg.Bool("CONDOR_Q_ONLY_MY_JOBS")
	byBatch, batchErr := cfg.Bool("CONDOR_Q_DASH_BATCH_IS_DEFAULT")
	if err := errors.Join(mineErr, batchErr); err != nil {
		return err
	}
	schedd, err := queue.Schedd(ctx)
	if err != nil {
		return err
	}
	// Root administers a shared pool and has no jobs there, and nor has a user of another domain.
	onlyMine = onlyMine && !l.allUsers && len(l.IDs)+len(l.Owners) == 0 && schedd.Caller != "root" && schedd.Caller != ""
	if onlyMine {
		l.Owners = []string{schedd.Caller}
	}
	if printer := l.custom(); printer != nil {
		return query.Print(l.out, printer, queue.Jobs(ctx, l.query(printer)))
	}
	totals, err := queue.Totals(ctx, l.Selection)
	if err != nil {
		return err
	}
	wider := strings.Replace(summary("all users", totals.All), " \n", "\n", 1) // only this line has no space at its end
	if onlyMine && (totals.Mine != totals.All || totals.All.Total() == 0) {
		wider = summary(schedd.Caller, totals.Mine) + wider
	}
	origin := describe(schedd)
	if l.totals {
		fmt.Fprint(l.out, l.title(origin)+summary("query", totals.Selected)+wider+"\n")
		return l.out.Flush()
	}
	printer := l.view(origin, byBatch, wider)
	return query.Print(l.out, printer, queue.Jobs(ctx, l.query(printer)))
}

func describe(schedd pool.Schedd) string {
	address, _, hasOptions := strings.Cut(schedd.Address, "?")
	if hasOptions {
		address += "?..."
	}
	return "Schedd: " + schedd.Name + " : " + address
}

func (l *listing) title(origin string) string {
	return "\n\n-- " + origin + " @ " + l.now.Format("01/02/06 15:04:05") + "\n"
}

func summary(whose string, c job.Counts) string {
	return fmt.Sprintf("Total for %s: %d jobs; %d completed, %d removed, %d idle, %d running, %d held, %d suspended \n",
		whose, c.Total(), c[job.Completed], c[job.Removed], c[job.Idle],
		c[job.Running]+c[job.TransferringOutput], c[job.Held], c[job.Suspended])
}
