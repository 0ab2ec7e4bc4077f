// Package history is condor_history, which lists the jobs that have left the queue, newest first.
// They come from the schedd, from files (files.go), or from a startd (startd.go).
package history

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"slices"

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
	search        string // a history file, with those that it was rotated to
	extract       string
	startd        bool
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
			{Name: "se|arch", Args: "FILE", Help: "read a history file and those that it was rotated to", Set: cli.Text(&o.search)},
			{Name: "ex|tract", Args: "FILE", Help: "also copy the chosen jobs to a new history file", Set: cli.Text(&o.extract)},
			o.userLog.Flag("u|serlog", "read the jobs from a job event log"),
			{Name: "sta|rtd", Help: "list the runs on this machine, or on that of -name", Set: cli.On(&o.startd)},
		}, o.output.Flags(), []cli.Flag{
			query.Harmless("loc|al", "the history is always this machine's"),
			query.Harmless("sch|edd", "the schedd's history is the default"),
			query.Harmless("str|eam-results", "output is always streamed"),
			query.Harmless("no-l|ibrarian", "the history has its own index"),
			query.DebugFlag(), query.VersionFlag(call),
			query.NameFlag(&o.target), query.PoolFlag("p|ool", &o.target),
		}, query.Refused("ep|ochs", "tr|ansfer-history", "ty|pe", "da|emon", "di|rectory")),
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
	if err := o.settle(); err != nil {
		return err
	}
	out := query.Buffer(call)
	printer := o.output.Printer(out)
	if printer == nil {
		printer = o.table(out, cmp.Or(o.output.Width, o.output.TerminalWidth(call.Stdout)))
	}
	if o.extract != "" {
		printer = &extractor{Printer: printer, out: out, path: o.extract, forwards: o.query.Forwards, quiet: o.output.ForScripts()}
	}
	o.query.Attributes = printer.Needs()
	if o.query.IDs != nil && !o.output.ForScripts() {
		o.query.Attributes = report.NeedsWith(printer, "ClusterId", "ProcId")
	}
	absence := query.NewAbsence(o.query.Selection, &o.output)
	if o.query.Limit+o.query.ScanLimit > 0 || o.query.Since != nil {
		absence.Drop()
	}
	err := o.withAds(ctx, call, func(ads query.Ads) error { return query.Print(out, printer, absence.Watch(ads)) })
	if err == nil {
		absence.Tell(call, "in the history")
	}
	return err
}

// settle checks the flags against each other, and completes the query.
func (o *options) settle() error {
	o.query.Selection = o.selector.Selection
	o.query.Constraint = query.And(o.query.Constraint, o.output.Layout().Where)
	files := slices.DeleteFunc([]string{o.file.Path, o.userLog.Path, o.search}, func(path string) bool { return path == "" })
	switch {
	case len(files) > 1 || len(files) > 0 && o.startd:
		return errors.New("give only one of -file, -search, -userlog and -startd")
	case o.query.Forwards && o.query.Since != nil:
		return errors.New("-since and -completedsince read from the newest job, so they cannot be used with -forwards")
	case o.extract == "":
	case o.query.Constraint == nil && len(o.query.IDs)+len(o.query.Owners) == 0:
		return errors.New("-extract needs an id, an owner or a constraint that says which jobs to copy")
	case o.query.Limit == 0:
		o.query.Limit = extractLimit
	}
	o.query.Limit, o.query.ScanLimit = max(o.query.Limit, 0), max(o.query.ScanLimit, 0)
	return nil
}

// withAds calls use with the chosen jobs, from wherever they are.
func (o *options) withAds(ctx context.Context, call *cli.Call, use func(query.Ads) error) error {
	if cmp.Or(o.file.Path, o.userLog.Path, o.search) != "" || o.startd {
		ads, err := o.read(ctx, call)
		if err != nil {
			return err
		}
		return use(query.Filter(ads, o.query))
	}
	schedd, _, err := query.Connect(o.target)
	if err != nil {
		return err
	}
	defer schedd.Close()
	return use(schedd.History(ctx, o.query))
}

func (o *options) table(out *bufio.Writer, width int) report.Printer {
	type layout = report.AdColumn
	style := report.Plain()
	style.Stream = true
	if o.output.Appended() == nil || o.output.Width > 0 {
		style.MaxWidth = width
	}
	return o.output.Table(out, style,
		report.JobID(layout{Heading: " ID", Width: 12}), report.Owner(), report.Submitted(report.Unknown),
		report.Of("RemoteWallClockTime ?: RemoteUserCpu ?: 0", report.Duration, layout{Heading: "  RUN_TIME", Width: 12}),
		report.JobState(),
		report.Of("CompletionDate", report.Date, layout{Heading: "  COMPLETED", Width: 11}),
		report.Command())
}
