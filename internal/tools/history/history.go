// Package history is condor_history, which lists the jobs that have left the queue, newest first.
package history

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

type options struct {
	target        pool.Target
	selector      query.Selector
	query         pool.Query
	output        report.Output
	file, userLog query.File
}

func (o *options) syntax(call *cli.Call) cli.Syntax {
	forwards := func(on bool) func(cli.Use) error {
		return func(cli.Use) error { o.query.Forwards = on; return nil }
	}
	return cli.Syntax{
		Summary:  "List the jobs that have left the queue, newest first.",
		Operands: "[CLUSTER | CLUSTER.PROC | OWNER]...",
		Operand:  o.selector.Operand,
		Flags: slices.Concat([]cli.Flag{
			o.selector.ConstraintFlag(),
			{Name: "lim|it", Alias: "m|atch", Args: "N", Help: "list at most this many jobs", Set: query.Count(&o.query.Limit, -1)},
			{Name: "sca|nlimit", Args: "N", Help: "look at no more than this many jobs", Set: query.Count(&o.query.ScanLimit, -1)},
			{Name: "si|nce", Args: "ID|EXPR", Help: "stop at this job, or the first for which this is true", Set: o.since},
			{Name: "com|pletedsince", Args: "TIME", Help: "stop at the first job that completed by this Unix time", Set: o.completedSince},
			{Name: "forw|ards", Help: "list the oldest first", Set: forwards(true)},
			{Name: "b|ackwards", Help: "list the newest first (the default)", Set: forwards(false)},
			o.file.Flag("fi|le", "read a history file of HTCondor's, or any file of ads"),
			o.userLog.Flag("u|serlog", "read the jobs from a job event log"),
		}, o.output.Flags(), []cli.Flag{
			query.Harmless("loc|al", "the history is always this machine's"),
			query.Harmless("sch|edd", "the history is always the schedd's"),
			query.Harmless("str|eam-results", "output is always streamed"),
			query.DebugFlag(), query.VersionFlag(call),
			query.NameFlag(&o.target), query.PoolFlag("p|ool", &o.target),
		}, query.Refused("se|arch", "sta|rtd", "ep|ochs", "tr|ansfer-history", "ty|pe", "da|emon", "di|rectory", "ex|tract")),
	}
}

func (o *options) since(use cli.Use) error {
	if id, err := job.ParseID(use.Args[0]); err == nil {
		return o.stopAt(query.IsJob(id))
	}
	return o.stopAt(use.Args[0])
}

func (o *options) completedSince(use cli.Use) error {
	if _, err := query.Expression(use.Args[0]); err != nil {
		return err
	}
	// A removed job has no date of completion, and must not end the list.
	return o.stopAt("CompletionDate > 0 && CompletionDate <= (" + use.Args[0] + ")")
}

func (o *options) stopAt(text string) (err error) {
	if o.query.Since != nil {
		return errors.New("give only one of -since and -completedsince, once")
	}
	o.query.Since, err = query.Expression(text)
	return err
}

// Run is the command.
func Run(ctx context.Context, call *cli.Call) error {
	o := options{output: report.Output{Tool: report.History}}
	if err := o.syntax(call).Parse(call); err != nil {
		return err
	}
	if o.query.Forwards && o.query.Since != nil {
		return errors.New("-since and -completedsince read from the newest job, so they cannot be used with -forwards")
	}
	out := query.Buffer(call)
	printer := o.output.Printer(out)
	if printer == nil {
		printer = table(out, cmp.Or(o.output.Width, o.output.TerminalWidth(call.Stdout)))
	}
	o.query.Selection, o.query.Attributes = o.selector.Selection, printer.Needs()
	o.query.Limit, o.query.ScanLimit = max(o.query.Limit, 0), max(o.query.ScanLimit, 0)
	if o.file.Path != "" || o.userLog.Path != "" {
		ads, err := o.read(call)
		if err != nil {
			return err
		}
		return query.Print(out, printer, query.Filter(ads, o.query))
	}
	schedd, _, err := query.Connect(o.target)
	if err != nil {
		return err
	}
	defer schedd.Close()
	return query.Print(out, printer, schedd.History(ctx, o.query))
}

func (o *options) read(call *cli.Call) ([]*classad.Ad, error) {
	if o.userLog.Path != "" {
		return o.userLog.Replay(call)
	}
	ads, err := o.file.Read(call.Stdin)
	if !o.query.Forwards {
		slices.Reverse(ads)
	}
	return ads, err
}

func table(out *bufio.Writer, width int) report.Printer {
	type layout = report.AdColumn
	style := report.Plain()
	style.MaxWidth = width
	return report.NewTable(out, style,
		report.JobID(layout{Heading: " ID", Width: 12}), report.Owner(), report.Submitted(report.Unknown),
		report.Of("RemoteWallClockTime ?: RemoteUserCpu ?: 0", report.Duration, layout{Heading: "  RUN_TIME", Width: 12}),
		report.JobState(),
		report.Of("CompletionDate", report.Date, layout{Heading: "  COMPLETED", Width: 11}),
		report.Command())
}
