package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// gauges are the columns of the soak's samples that are drawn. Each is divided by its unit's size.
var gauges = []struct {
	column, title, unit string
	size                float64
}{
	{"schedd_rss_bytes", "The schedd's memory", "MB resident", 1e6},
	{"goroutines", "Its goroutines", "count", 1},
	{"descriptors", "Its descriptors", "count", 1},
	{"wal_bytes", "Its write-ahead log", "MB", 1e6},
}

// lines returns a panel for each gauge.
func lines(path string) (panels []panel, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	table, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(table) < 3 {
		return nil, fmt.Errorf("%s needs a header and two samples or more", path)
	}
	minutes, failed := column(table, "seconds", 60)
	for _, g := range gauges {
		values, err := column(table, g.column, g.size)
		if err = cmp.Or(failed, err); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		panels = append(panels, linePanel(g.title, g.unit, minutes, values))
	}
	return panels, nil
}

func column(table [][]string, name string, unit float64) (values []float64, _ error) {
	at := slices.Index(table[0], name)
	if at < 0 {
		return nil, fmt.Errorf("there is no column %s", name)
	}
	for i, row := range table[1:] {
		value, err := strconv.ParseFloat(row[at], 64)
		if err != nil || !(value >= 0 && value <= math.MaxInt64) {
			return nil, fmt.Errorf("line %d has %q for %s", i+2, row[at], name)
		}
		values = append(values, value/unit)
	}
	return values, nil
}

func linePanel(title, unit string, minutes, values []float64) panel {
	const left, width, height = 48.0, panelWidth - 48, 110.0
	p := panel{title: title, note: unit, height: height + 20}
	end, top := cmp.Or(slices.Max(minutes), 1), roundUp(slices.Max(values))
	for _, share := range []float64{0, 0.5, 1} {
		y := height * (1 - share)
		p.marks.line("grid", left, y, left+width, y)
		p.marks.text("note end", left-6, y+4, fmt.Sprintf("%.6g", top*share))
	}
	p.marks.text("note", left, height+17, "0")
	p.marks.text("note end", left+width, height+17, fmt.Sprintf("%.3g minutes", end))
	var points strings.Builder
	for i, value := range values {
		fmt.Fprintf(&points, "%.1f,%.1f ", left+width*minutes[i]/end, height*(1-value/top))
	}
	p.marks.add(`<polyline points="%s"/>`, strings.TrimSpace(points.String()))
	return p
}

// roundUp returns a round number above a value, whose half is round too.
func roundUp(value float64) float64 {
	step := 2 * math.Pow(10, math.Floor(math.Log10(max(value, 2)/2)))
	return (math.Floor(value/step) + 1) * step
}
