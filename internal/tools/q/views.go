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

// schedulerUniverse is where DAGMan runs. Its jobs stand for workflows, and are not counted as work.
const schedulerUniverse = 7

// view returns the tool's own table, and widens the selection if that needs more jobs.
// The lines of wider follow its totals.
func (l *listing) view(origin string, byBatch bool, wider string) report.Printer {
	style := report.Plain()
	style.Title, style.Trim = l.title(origin), true
	style.MaxWidth = max(l.output.Width-1, 0)
	if byBatch = byBatch && l.state == 0; l.batch != nil {
		byBatch = *l.batch
	}
	switch {
	case l.totals:
		return newCounter(l.out, silent{}, style.Title, wider)
	case byBatch:
		namesJob := slices.ContainsFunc(l.IDs, func(id job.ID) bool { return id.Proc != job.AllProcs })
		table := newBatches(l.out, style, l.Constraint == nil && l.limit == 0 && !namesJob)
		l.Selection = withNodes(l.Selection)
		return newCounter(l.out, table, "\n", wider)
	case l.state == 0: // a long command may be cut, but not a host or a hold reason
		style.MaxWidth = max(style.MaxWidth, l.output.TerminalWidth(l.call.Stdout)-1)
	}
	table := report.NewTable(l.out, style, slices.Concat(report.AlignedJobID(), []report.AdColumn{report.Owner()}, l.columns())...)
	if l.state == job.Running || l.state == job.Idle {
		return table
	}
	return newCounter(l.out, table, "\n", wider)
}

// columns returns those that follow a job's id and owner.
func (l *listing) columns() []report.AdColumn {
	type layout = report.AdColumn
	switch l.state {
	case job.Running:
		return []layout{
			report.Submitted(report.Unknown), l.runTime(report.Unknown),
			report.Of("RemoteHost", report.Text, layout{Heading: "HOST(S)"}),
		}
	case job.Held:
		return []layout{
			report.Of("EnteredCurrentStatus", report.Date, layout{Heading: "HELD_SINCE", Width: 11, Missing: report.Unknown}),
			holdCodes(),
			report.Of("HoldReason", report.Any, layout{Heading: "HOLD_REASON"}),
		}
	case job.Idle:
		return []layout{
			report.Of("JobUniverse", universe, layout{Heading: "UNIVERSE", Width: 9}),
			report.Of("RequestCpus", report.Integer, layout{Heading: "CPUS", Right: true, Grow: true}),
			report.Of("RequestMemory", report.Integer, layout{Heading: "MEMORY", Right: true, Grow: true}),
			report.Of("NumShadowStarts ?: 0", report.Integer, layout{Heading: "STARTS", Right: true, Grow: true}),
			report.Of("LastRemoteHost", report.Any, layout{Heading: "LAST_HOST"}),
		}
	}
	return []layout{
		report.Submitted(""), l.runTime(""), report.JobState(),
		report.Of("JobPrio", report.Integer, layout{Heading: "PRI", Grow: true, Missing: "undefined"}),
		size(), report.Command(),
	}
}

func (l *listing) runTime(missing string) report.AdColumn {
	column := report.AdColumn{Heading: "    RUN_TIME", Grow: true, Missing: missing}
	if l.cpuTime {
		column.Heading = "    CPU_TIME"
		return report.Of("RemoteUserCpu", report.Duration, column)
	}
	const running = "(JobStatus == 2 || JobStatus == 6 || JobStatus == 7) && (ShadowBday ?: 0) > 0"
	return report.Of(running+" ? (ServerTime ?: time()) - ShadowBday : 0", report.Duration, column)
}

// size is in megabytes. MemoryUsage is a whole number, and its ".0" does not widen the column.
func size() report.AdColumn {
	const megabytes = "MemoryUsage ?: (ImageSize / 1024.0)"
	column := report.Of(megabytes, report.Fixed(1), report.AdColumn{Heading: "SIZE", Right: true, Grow: true, Truncate: true})
	expr, text := classad.MustParse(megabytes), []byte(nil)
	column.Claim = func(ad *classad.Ad) int {
		v := classad.Eval(expr, ad)
		if text, _ = report.Fixed(1)(text[:0], v); v.Kind() == classad.IntKind {
			return len(bytes.TrimSuffix(text, []byte(".0")))
		}
		return len(text)
	}
	return column
}

func holdCodes() report.AdColumn {
	var needs report.Attrs
	code, subcode := needs.Add("HoldReasonCode"), needs.Add("HoldReasonSubCode")
	return report.AdColumn{
		Heading: "CODE/SUB", Grow: true, Missing: "?", Needs: needs,
		Cell: func(dst []byte, ad *classad.Ad) ([]byte, bool) {
			return fmt.Appendf(dst, "%4d/%d", code.Int(ad), subcode.Int(ad)), !code.Value(ad).IsUndefined()
		},
	}
}

func universe(dst []byte, v classad.Value) ([]byte, bool) {
	names := [...]string{
		"Unknown", "Standard", "Pipe", "Linda", "PVM", "Vanilla", "PVMD",
		"Scheduler", "MPI", "Grid", "Java", "Parallel", "Local", "VM",
	}
	number, ok := v.AsInt()
	if number < 0 || number >= int64(len(names)) {
		number = 0
	}
	return append(dst, names[number]...), ok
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
	c := &counter{table: table, out: out, before: before, after: after, needs: table.Needs()}
	c.status, c.universe = c.needs.Add("JobStatus"), c.needs.Add("JobUniverse")
	return c
}

func (c *counter) Needs() []string { return c.needs }

func (c *counter) Add(ad *classad.Ad) {
	c.table.Add(ad)
	if c.universe.Int(ad) != schedulerUniverse {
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
