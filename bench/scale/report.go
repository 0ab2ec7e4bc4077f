//go:build linux

package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
)

// A goal is a bound on a figure at full size. The zero value is none.
type goal struct {
	bound   float64
	atLeast bool
}

func under(bound float64) goal   { return goal{bound, false} }
func atLeast(bound float64) goal { return goal{bound, true} }

// column names a size in the report.
func column(size float64) string { return fmt.Sprint("size ", size) }

// note adds a figure to the report, under a name that is unique in its scenario.
func (t *trial) note(name, what string, value float64, unit string, g goal) {
	t.report.Add(results.Figure{Name: t.name + "/" + name, What: what, Unit: unit, Goal: g.bound, AtLeast: g.atLeast}, column(t.size), value)
}

func megabytes(bytes int64) float64        { return float64(bytes) / 1e6 }
func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// printTable writes a row for each figure, with a column for each size.
func printTable(to io.Writer, report *results.Report) error {
	table, sizes := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0), report.Names()
	fmt.Fprint(table, "Figure\tUnit\t")
	for _, size := range sizes {
		fmt.Fprint(table, size, "\t")
	}
	fmt.Fprintln(table, "Goal at size 1\tWhat")
	for _, figure := range report.Figures() {
		fmt.Fprintf(table, "%s\t%s\t", figure.Name, figure.Unit)
		for _, size := range sizes {
			if series := report.Find(figure.Name, size); series != nil {
				fmt.Fprint(table, results.Number(series.Value))
			}
			fmt.Fprint(table, "\t")
		}
		fmt.Fprintf(table, "%s\t%s\n", verdict(figure, report.Find(figure.Name, column(1))), figure.What)
	}
	return table.Flush()
}

func verdict(figure results.Figure, full *results.Series) string {
	bound := "< " + results.Number(figure.Goal)
	if figure.AtLeast {
		bound = ">= " + results.Number(figure.Goal)
	}
	switch {
	case figure.Goal == 0:
		return ""
	case full == nil:
		return bound
	case figure.AtLeast == (full.Value >= figure.Goal):
		return bound + " met"
	}
	return bound + " MISSED"
}
