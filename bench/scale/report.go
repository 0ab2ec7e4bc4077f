//go:build linux

package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"
)

// A goal is a bound on a figure at full size. The zero value is none.
type goal struct {
	bound   float64
	atLeast bool
}

func under(bound float64) goal   { return goal{bound, false} }
func atLeast(bound float64) goal { return goal{bound, true} }

type row struct {
	scenario, figure, unit string
	goal                   goal
	bySize                 map[float64]float64
}

// A report has a row for each figure, and a column for each size.
type report struct {
	sizes []float64
	rows  []row
}

// note adds a figure to the report.
func (t *trial) note(figure string, value float64, unit string, g goal) {
	r := t.report
	at := slices.IndexFunc(r.rows, func(r row) bool { return r.scenario == t.name && r.figure == figure })
	if at < 0 {
		at, r.rows = len(r.rows), append(r.rows, row{t.name, figure, unit, g, map[float64]float64{}})
	}
	r.rows[at].bySize[t.size] = value
	t.say("%s: %s %s", figure, round(value), unit)
}

func megabytes(bytes int64) float64        { return float64(bytes) / 1e6 }
func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// round keeps three digits, or all of a whole number's.
func round(value float64) string {
	decimals := 0
	if value != math.Trunc(value) {
		decimals = min(max(2-int(math.Floor(math.Log10(math.Abs(value)))), 0), 3)
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func (r *report) print(to io.Writer) {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "scenario\tfigure\tunit\t")
	for _, size := range r.sizes {
		fmt.Fprintf(table, "at %g\t", size)
	}
	fmt.Fprintln(table, "goal\tverdict")
	for _, row := range r.rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t", row.scenario, row.figure, row.unit)
		for _, size := range r.sizes {
			if value, measured := row.bySize[size]; measured {
				fmt.Fprint(table, round(value))
			}
			fmt.Fprint(table, "\t")
		}
		fmt.Fprintln(table, row.verdict())
	}
	table.Flush()
}

func (r row) verdict() string {
	if r.goal == (goal{}) {
		return "\t"
	}
	value, measured := r.bySize[1]
	bound, met := "< "+round(r.goal.bound), value < r.goal.bound
	if r.goal.atLeast {
		bound, met = ">= "+round(r.goal.bound), value >= r.goal.bound
	}
	switch {
	case !measured:
		return bound + "\t(is for size 1)"
	case met:
		return bound + "\tmet"
	}
	return bound + "\tMISSED"
}
