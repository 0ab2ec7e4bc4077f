package status

import (
	"bufio"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

type layout = report.AdColumn

// view returns the tool's own table, with its totals.
func (o *options) view(out *bufio.Writer, onTerminal bool) report.Printer {
	style := report.Plain()
	style.AfterHeader, style.MaxWidth = "\n", max(o.output.Width-1, 0)
	s := &summarised{out: out, wide: o.output.Wide, totals: newTotals(o.claimed, o.compact && !o.totals)}
	switch {
	case o.totals:
	case o.compact:
		s.table = newMachines(out, style)
	default:
		s.table = report.NewTable(out, style, o.columns(onTerminal)...)
	}
	return s
}

func (o *options) columns(onTerminal bool) []layout {
	const widestName = 34
	others := 62
	if o.claimed {
		others = 64
	}
	name := layout{Heading: "Name", Width: widestName}
	switch {
	case onTerminal:
		name.Width, name.Grow = 0, true
	case o.output.Width > 0:
		name.Width = min(max(o.output.Width-others, 12), widestName)
	}
	columns := []layout{
		report.Of("Name", report.Text, name),
		report.Of("OpSys", report.Text, layout{Heading: "OpSys", Width: 10}),
		report.Of("Arch", report.Text, layout{Heading: "Arch", Width: 8}),
	}
	load := report.Of("CondorLoadAvg", report.Fixed(3), layout{Heading: "LoadAv", Width: 6, Right: true, Truncate: true, Missing: report.Unknown})
	if o.claimed {
		return append(columns, load,
			report.Of("RemoteUser", report.Text, layout{Heading: "RemoteUser", Width: 20, Missing: report.Unknown}),
			report.Of("ClientMachine", report.Text, layout{Heading: "ClientMachine", Width: 16, Missing: report.Unknown}))
	}
	since := layout{Heading: "  ActvtyTime", Width: 12, Glued: true, Missing: "           -"}
	if o.output.Wide || o.output.Width > 100 {
		since = layout{Heading: "ActivityTime", Width: 12, Missing: "-"}
	}
	return append(columns,
		report.Of("State", report.Text, layout{Heading: "State", Grow: true, Missing: "undefined"}),
		report.Of("Activity", report.Text, layout{Heading: "Activity", Width: 8, Missing: "??"}),
		load,
		report.Of("Memory", report.Integer, layout{Heading: "Mem", Width: 4, Right: true, Missing: report.Unknown}),
		report.Of("(MyCurrentTime ?: LastHeardFrom) - EnteredCurrentActivity", report.Duration, since))
}

// summarised prints a table, if there is one, and totals. With no slots it prints nothing, not even headings.
type summarised struct {
	out    *bufio.Writer
	table  report.Printer
	totals *totals
	wide   bool
	any    bool
}

func (s *summarised) Needs() []string {
	if s.table == nil {
		return s.totals.needs
	}
	return report.NeedsWith(s.table, s.totals.needs...)
}

func (s *summarised) Add(ad *classad.Ad) {
	s.any = true
	s.totals.add(ad)
	if s.table != nil {
		s.table.Add(ad)
	}
}

func (s *summarised) Close() (err error) {
	if !s.any {
		return nil
	}
	if s.table != nil {
		err = s.table.Close()
	}
	s.totals.print(s.out, s.wide)
	return err
}
