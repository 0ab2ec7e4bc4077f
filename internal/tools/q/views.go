package q

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// A kind is one of the tool's tables, named as in the knob that replaces it.
type kind string

const (
	plain        kind = ""
	running      kind = "RUN"
	held         kind = "HOLD"
	idle         kind = "IDLE"
	holdCodes    kind = "HOLD_CODES"
	inputOutput  kind = "IO"
	goodput      kind = "GOODPUT"
	grid         kind = "GRID"
	gridEC2      kind = "GRID_EC2"
	autoclusters kind = "AUTOCLUSTER"
	factories    kind = "FACTORY"
)

// constraint picks the jobs that belong in the table, or is nil for all.
func (k kind) constraint(forScripts bool) *classad.Expr {
	switch {
	case k == running, k == inputOutput && !forScripts:
		return classad.MustParse(fmt.Sprintf("JobStatus == %d || JobStatus == %d || JobStatus == %d", job.Running, job.TransferringOutput, job.Suspended))
	case k == held, k == holdCodes:
		return classad.MustParse(fmt.Sprintf("JobStatus == %d", job.Held))
	case k == idle:
		return classad.MustParse(fmt.Sprintf("JobStatus == %d", job.Idle))
	case k == grid, k == gridEC2:
		return classad.MustParse(fmt.Sprintf("JobUniverse == %d", job.Grid))
	}
	return nil
}

// batches reports whether -batch can fold the table's jobs.
func (k kind) batches() bool { return k == plain || k == running || k == held || k == idle }

// printer returns what prints the jobs. The lines of wider follow its totals.
func (l *listing) printer(origin, wider string) report.Printer {
	l.output.Title = l.title(origin)
	printer, counted := l.output.Printer(l.out), l.output.Layout().Summary && !l.output.ForScripts()
	switch {
	case printer != nil:
	case l.totals:
		return newCounter(l.out, silent{}, l.output.Title, wider)
	default:
		printer, counted = l.table(), l.byBatch || l.nested() || l.kind == plain || l.kind == held || l.kind == inputOutput
	}
	if l.grouped() {
		printer = l.newGroups(printer)
	}
	if counted {
		return newCounter(l.out, printer, "\n", wider)
	}
	return printer
}

// nested reports whether -dag replaces the table.
func (l *listing) nested() bool {
	return l.tree && (l.kind == plain || l.kind == running || l.kind == idle)
}

// table returns the tool's own table.
func (l *listing) table() report.Printer {
	style := report.Plain()
	style.Title, style.Trim = l.output.Title, true
	style.MaxWidth = max(l.output.Width-1, 0)
	switch {
	case l.byBatch:
		namesJob := slices.ContainsFunc(l.IDs, func(id job.ID) bool { return id.Proc != job.AllProcs })
		return newBatches(l.out, style, l.Constraint == nil && l.limit == 0 && !namesJob)
	case l.nested():
		style.MaxWidth = max(style.MaxWidth, l.output.TerminalWidth(l.call.Stdout)-1)
		t := newTree()
		t.Printer = l.output.Table(l.out, style, slices.Concat(report.AlignedJobID(), []report.AdColumn{t.column()}, l.usualColumns())...)
		return t
	case l.grouped():
		return l.output.Table(l.out, style, l.groupColumns()...)
	case l.kind == factories:
		return l.output.Table(l.out, style, slices.Concat(
			report.Columns("ClusterId AS ' ID' PRINTF '%4d.   '"), []report.AdColumn{report.Owner(), report.Submitted("")}, report.Columns(
				"JobMaterializeLimit AS LIMIT PRINTF %6d OR _", "JobsPresent?:0 AS PRESNT PRINTF %6d", "JobsRunning?:0 AS RUN PRINTF %6d",
				"JobsIdle?:0 AS IDLE PRINTF %6d", "JobsHeld?:0 AS HOLD PRINTF %6d", "JobMaterializeNextProcId AS NEXTID PRINTF %6d",
				"JobMaterializePaused?:0 AS MODE PRINTAS JOB_FACTORY_MODE"))...)
	case l.kind == plain && l.output.Appended() == nil: // a long command may be cut, but not a host or a hold reason
		style.MaxWidth = max(style.MaxWidth, l.output.TerminalWidth(l.call.Stdout)-1)
	}
	return l.output.Table(l.out, style, slices.Concat(report.AlignedJobID(), []report.AdColumn{report.Owner()}, l.columns())...)
}

// columns returns those that follow a job's id and owner.
func (l *listing) columns() []report.AdColumn {
	type layout = report.AdColumn
	switch l.kind {
	case running:
		return []layout{
			report.Submitted(report.Unknown), l.runTime(report.Unknown),
			report.Of("RemoteHost", report.Text, layout{Heading: "HOST(S)"}),
		}
	case held:
		return []layout{heldSince(), codes(), report.Of("HoldReason", report.Any, layout{Heading: "HOLD_REASON"})}
	case idle:
		return []layout{
			report.Of("JobUniverse", report.Universe, layout{Heading: "UNIVERSE", Width: 9}),
			report.Of("RequestCpus", report.Integer, layout{Heading: "CPUS", Right: true, Grow: true}),
			report.Of("RequestMemory", report.Integer, layout{Heading: "MEMORY", Right: true, Grow: true}),
			report.Of("NumShadowStarts ?: 0", report.Integer, layout{Heading: "STARTS", Right: true, Grow: true}),
			report.Of("LastRemoteHost", report.Any, layout{Heading: "LAST_HOST"}),
		}
	case inputOutput:
		return report.Columns(
			"NumJobStarts AS RUNS PRINTF %4d OR ?", "JobStatus AS ST PRINTAS JOB_STATUS",
			"BytesRecvd AS ' INPUT'", "BytesSent AS ' OUTPUT'", "BytesRecvd + BytesSent AS ' RATE' WIDTH 10 FIT", "JobUniverse AS MISC")
	case goodput:
		const wall = "(RemoteWallClockTime > 0 ? RemoteWallClockTime : undefined)"
		return append([]layout{report.Submitted(report.Unknown), l.runTime(report.Unknown)}, report.Columns(
			"100.0 * (CommittedTime ?: 0) / "+wall+" AS GOODPUT WIDTH 8 PRINTF %.1f OR ??",
			"RemoteUserCpu AS CPU_UTIL WIDTH 9 PRINTAS CPU_UTIL OR ??",
			"(BytesSent + BytesRecvd) * 8.0 / 1048576 / "+wall+" AS Mb/s WIDTH 7 PRINTF %.2f OR ??")...)
	case grid:
		return report.Columns(
			"GridJobStatus AS STATUS WIDTH -10 PRINTAS GRID_STATUS",
			"GridResource AS 'GRID->MANAGER    HOST' WIDTH -27 PRINTAS GRID_RESOURCE", "GridJobId AS GRID_JOB_ID PRINTAS GRID_JOB_ID")
	case gridEC2:
		return append(report.Columns(
			"GridJobStatus AS STATUS WIDTH -10 PRINTAS GRID_STATUS", "GridJobId AS 'INSTANCE ID' PRINTAS GRID_JOB_ID"), report.Command())
	}
	return l.usualColumns()
}

func (l *listing) usualColumns() []report.AdColumn {
	return []report.AdColumn{
		report.Submitted(""), l.runTime(""), report.JobState(),
		report.Of("JobPrio", report.Integer, report.AdColumn{Heading: "PRI", Grow: true, Missing: "undefined"}),
		size(), report.Command(),
	}
}

func (l *listing) runTime(missing string) report.AdColumn {
	column := report.AdColumn{Heading: "    RUN_TIME", Grow: true, Missing: missing}
	if l.cpuTime {
		column.Heading = "    CPU_TIME"
		return report.Of("RemoteUserCpu", report.Duration, column)
	}
	return report.Of(report.RunTime(l.output.Cumulative), report.Duration, column)
}

func heldSince() report.AdColumn {
	return report.Of("EnteredCurrentStatus", report.Date, report.AdColumn{Heading: "HELD_SINCE", Width: 11, Missing: report.Unknown})
}

// size is in megabytes. MemoryUsage is a whole number, and its ".0" does not widen the column.
func size() report.AdColumn {
	column := report.Of(report.Megabytes, report.Fixed(1), report.AdColumn{Heading: "SIZE", Right: true, Grow: true, Truncate: true})
	expr, text := classad.MustParse(report.Megabytes), []byte(nil)
	column.Claim = func(ad *classad.Ad) int {
		v := classad.Eval(expr, ad)
		if text, _ = report.Fixed(1)(text[:0], v); v.Kind() == classad.IntKind {
			return len(bytes.TrimSuffix(text, []byte(".0")))
		}
		return len(text)
	}
	return column
}

func codes() report.AdColumn {
	var needs report.Attrs
	code, subcode := needs.Add("HoldReasonCode"), needs.Add("HoldReasonSubCode")
	return report.AdColumn{
		Heading: "CODE/SUB", Grow: true, Missing: "?", Needs: needs,
		Cell: func(dst []byte, ad *classad.Ad) ([]byte, bool) {
			return fmt.Appendf(dst, "%4d/%d", code.Int(ad), subcode.Int(ad)), !code.Value(ad).IsUndefined()
		},
	}
}

// A counter follows a table with the number of its jobs in each state.
type counter struct {
	table            report.Printer
	out              *bufio.Writer
	before, after    string
	needs            report.Attrs
	status, universe report.Attr
	counts           job.Counts
}

func newCounter(out *bufio.Writer, table report.Printer, before, after string) *counter {
	c := &counter{table: table, out: out, before: before, after: after}
	c.status, c.universe = c.needs.Add("JobStatus"), c.needs.Add("JobUniverse")
	return c
}

func (c *counter) Needs() []string { return report.NeedsWith(c.table, c.needs...) }

func (c *counter) Add(ad *classad.Ad) {
	c.table.Add(ad)
	if c.universe.Int(ad) != job.Scheduler { // a DAGMan stands for a workflow, and is not counted as work
		count(&c.counts, c.status.Int(ad))
	}
}

func (c *counter) Close() error {
	err := c.table.Close()
	fmt.Fprint(c.out, c.before+summary("query", c.counts)+c.after+"\n")
	return err
}

func count(counts *job.Counts, status int) {
	if status >= int(job.Idle) && status < len(counts) {
		counts[status]++
	}
}

// silent is the table of -totals.
type silent struct{}

func (silent) Needs() []string { return []string{} }
func (silent) Add(*classad.Ad) {}
func (silent) Close() error    { return nil }
