package admin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type who struct {
	query.Selector
	output                  report.Output
	address, show           string
	limit                   int
	daemons, quick, verbose bool
	awaited                 *classad.Expr
	patience                time.Duration
}

func (w *who) syntax(call *cli.Call) cli.Syntax {
	show := func(what string) func(cli.Use) error { return func(cli.Use) error { w.show = what; return nil } }
	return cli.Syntax{
		Summary: "List the jobs that run on this machine. It needs no manager.",
		Flags: slices.Concat([]cli.Flag{
			{Name: "dae|mons", Help: "list the daemons instead", Set: cli.On(&w.daemons)},
			{Name: "q|uickdaemons", Help: "print the master's ad of their states instead", Set: cli.On(&w.quick)},
			{Name: "wait|-for-ready", Options: "SECONDS", Args: "EXPR", Help: "print that ad once this is true of it, or fail", Set: w.await},
			{Name: "verb|ose", Help: "list the daemons first", Set: cli.On(&w.verbose)},
			{Name: "ad|dress", Args: "<ADDRESS>", Help: "ask the startd with this MyAddress, through the manager", Set: cli.Text(&w.address)},
			{Name: "jo|bs", Help: "show the jobs' ads, and not their slots'", Set: show("jobs")},
			{Name: "start|d", Help: "show the startd's own ad", Set: show("startd")},
			w.ConstraintFlag(),
			{Name: "lim|it", Args: "N", Help: "list at most this many", Set: query.Count(&w.limit, 0)},
		}, query.Refused("all|pids", "log|dir", "pi|d", "sn|apshot", "stat|istics", "ba|nner-format", "os|pool", "dia|gnostic"),
			w.output.Flags(), []cli.Flag{query.DebugFlag(), query.VersionFlag(call)}),
	}
}

func (w *who) await(use cli.Use) (err error) {
	seconds, err := strconv.ParseUint(cmp.Or(use.Options, "0"), 10, 31)
	if err != nil {
		return fmt.Errorf("%q is not a number of seconds", use.Options)
	}
	w.quick, w.patience = true, time.Duration(seconds)*time.Second
	w.awaited, err = query.Expression(use.Args[0])
	return err
}

// Who is condor_who.
func Who(ctx context.Context, call *cli.Call) error {
	w := who{output: report.Output{Tool: report.Status}}
	if err := w.syntax(call).Parse(call); err != nil {
		return err
	}
	p, err := query.ConnectAnyway(ctx, pool.Target{})
	if err != nil {
		return err
	}
	defer p.Close()
	out := query.Buffer(call)
	if w.quick {
		return w.printReadiness(ctx, p, out)
	}
	if w.daemons || w.verbose {
		states, err := p.Readiness(ctx)
		if err != nil {
			return err
		}
		printDaemons(out, p.Dirs(), job.Of(states))
		if w.daemons {
			return out.Flush()
		}
	}
	ads, err := w.ask(ctx, p)
	if err != nil {
		return cmp.Or(err, out.Flush())
	}
	picked := query.Filter(ads, pool.Query{Selection: pool.Selection{Constraint: query.And(w.Constraint, w.output.Layout().Where)}, Limit: w.limit})
	if printer := w.output.Printer(out); printer != nil {
		return query.Print(out, printer, picked)
	}
	if len(ads) == 0 {
		return out.Flush()
	}
	fmt.Fprintln(out)
	if err := query.Print(out, w.table(out, call), picked); err != nil {
		return err
	}
	fmt.Fprintln(out)
	return out.Flush()
}

func (w *who) ask(ctx context.Context, p *pool.Pool) (ads []*classad.Ad, _ error) {
	answer, err := p.Ask(ctx, layout.Startd, w.address, &wire.Command{Verb: wire.VerbWho, Arguments: map[string]string{"show": w.show}})
	if err != nil {
		return nil, err
	}
	for text := range strings.SplitSeq(string(answer.Result), "\n\n") {
		if text == "" {
			continue
		}
		ad, err := job.Packed(text + "\n").Unpack(nil)
		if err != nil {
			return nil, err
		}
		ads = append(ads, ad)
	}
	return ads, nil
}

func (w *who) table(out *bufio.Writer, call *cli.Call) report.Printer {
	style := report.Plain()
	style.MaxWidth = max(cmp.Or(w.output.Width, w.output.TerminalWidth(call.Stdout))-1, 0)
	if w.show == "startd" {
		return w.output.Table(out, style, report.Columns("Name", "PID PRINTF %d", "MyCurrentTime - DaemonStartTime AS Uptime PRINTAS TIME")...)
	}
	column := func(heading, expr string, render report.Render, width int) report.AdColumn {
		return report.Of(expr, render, report.AdColumn{Heading: heading, Width: width, Grow: true})
	}
	return w.output.Table(out, style,
		column("OWNER", "RemoteUser", report.Text, 5), column("CLIENT", "ClientMachine", report.Text, 6),
		column("SLOT", `regexps("^slot([^@]*)", RemoteHost ?: Name, "\\1")`, report.Text, 4), column("JOB", "JobId", report.Text, 6),
		column("  RUNTIME", "MyCurrentTime - JobStart", report.Duration, 12), column("PID", "JobPid", report.Integer, 6),
		column("PROGRAM", "JobCommand", report.Text, 7))
}

// printReadiness waits by asking again, since the master that it waits for may not have started.
func (w *who) printReadiness(ctx context.Context, p *pool.Pool, out *bufio.Writer) error {
	for deadline := time.Now().Add(w.patience); ; flow.Pause(ctx, 50*time.Millisecond) {
		states, err := p.Readiness(ctx)
		met := err == nil && (w.awaited == nil || classad.Eval(w.awaited, states).IsTrue())
		if !met && time.Now().Before(deadline) && (err == nil || errors.Is(err, pool.ErrNotRunning)) {
			continue
		}
		if err == nil {
			err = cmp.Or(classad.NewWriter(out, classad.Old).Write(states), out.Flush())
		}
		if err == nil && !met {
			err = fmt.Errorf("%v is not true", w.awaited)
		}
		return err
	}
}

func printDaemons(out *bufio.Writer, dirs layout.Dirs, states job.Attributes) {
	const row = "%-12s %-6s %-6s %-6s %-6s %-24s %s\n"
	fmt.Fprintf(out, "\nLOG directory %q\n\n", dirs.Log)
	fmt.Fprintf(out, row, "Daemon", "Alive", "PID", "PPID", "Exit", "Addr", "Executable")
	fmt.Fprintf(out, row, "------", "-----", "---", "----", "----", "----", "----------")
	for _, name := range []string{"Collector", "Master", "Negotiator", "Schedd", "Startd"} {
		pid, parent := fmt.Sprint(states.Int(name+"_PID")), states.Int("MASTER_PID")
		if name == "Master" {
			parent = states.Int("MASTER_PPID")
		}
		switch states.Text(name) {
		case "":
		case "Alive":
			fmt.Fprintf(out, row, name, "yes", pid, fmt.Sprint(parent), "no", states.Text(name+"_Addr"), layout.DaemonFor(name))
		default:
			fmt.Fprintf(out, row, name, "no", "no", "no", "no", "", layout.DaemonFor(name))
		}
	}
}
