package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
)

// A bar is one system's value of a figure.
type bar struct {
	label  string
	colour int
	value  float64
}

// bars returns a panel for each figure. With no figures or no systems named, it takes all that the reports have.
func bars(files, figures, systems []string) (panels []panel, _ error) {
	all := &results.Report{}
	for _, file := range files {
		report, err := results.Load(file)
		if err != nil {
			return nil, err
		}
		all.Series = append(all.Series, report.Series...)
	}
	if len(systems) == 0 {
		systems = all.Names()
	}
	for _, system := range systems {
		if name, _, _ := strings.Cut(system, ":"); !slices.Contains(all.Names(), name) {
			return nil, fmt.Errorf("the reports have no bar %q, only %q", name, all.Names())
		}
	}
	var known []string
	for _, figure := range all.Figures() {
		known = append(known, figure.Name)
	}
	if len(figures) == 0 {
		figures = known
	}
	for _, chosen := range figures {
		name, title, _ := strings.Cut(chosen, ":")
		at := slices.Index(known, name)
		if at < 0 {
			return nil, fmt.Errorf("the reports have no figure %q, only %q", name, known)
		}
		if found := barsOf(all, name, systems); len(found) > 0 {
			figure := all.Figures()[at]
			figure.What = cmp.Or(title, figure.What)
			panels = append(panels, barPanel(figure, found))
		}
	}
	if len(panels) == 0 {
		return nil, fmt.Errorf("there is nothing to draw in %s", strings.Join(files, ", "))
	}
	return panels, nil
}

func barsOf(report *results.Report, figure string, systems []string) (found []bar) {
	for i, system := range systems {
		name, label, _ := strings.Cut(system, ":")
		if series := report.Find(figure, name); series != nil {
			found = append(found, bar{cmp.Or(label, name), i % colours, series.Value})
		}
	}
	return found
}

// barPanel draws on a linear scale from zero. A bar too short to see still gets a sliver.
func barPanel(figure results.Figure, bars []bar) panel {
	const left, longest, pitch, thickness, sliver = 92.0, 240.0, 22.0, 16.0, 1.5
	p := panel{title: cmp.Or(figure.What, figure.Name), note: figure.Unit, height: pitch * float64(len(bars))}
	most := figure.Goal
	for _, b := range bars {
		most = max(most, b.value)
	}
	length := func(value float64) float64 { return max(longest*value/cmp.Or(most, 1), sliver) }
	if figure.Goal != 0 {
		bound := "at most"
		if figure.AtLeast {
			bound = "at least"
		}
		p.note = strings.TrimPrefix(fmt.Sprintf("%s; the goal, dashed, is %s %s", p.note, bound, results.Number(figure.Goal)), "; ")
		p.marks.line("goal", left+length(figure.Goal), -6, left+length(figure.Goal), p.height)
	}
	for i, b := range bars {
		top := pitch * float64(i)
		p.marks.text("end", left-8, top+13, b.label)
		p.marks.add(`<rect class="c%d" x="%g" y="%g" width="%.1f" height="%g"/>`, b.colour, left, top, length(b.value), thickness)
		p.marks.text("end", panelWidth, top+13, results.Number(b.value))
	}
	return p
}
