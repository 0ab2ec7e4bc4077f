package userlog

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

func printRuns(out io.Writer, runs []run, headed bool) {
	if headed && runs != nil {
		fmt.Fprintln(out, "\nJob      Host            Start Time  Evict Time  Wall Time Good Time CPU Usage")
	}
	for _, r := range runs {
		fmt.Fprintf(out, "%-8v %-15s %s %s %s %s %s\n", r.id, r.host, date(r.start), date(r.end),
			span(r.wall().Seconds()), span(r.good().Seconds()), span(r.cpu.Seconds()))
	}
}

func date(t time.Time) []byte {
	text, _ := report.Date(nil, classad.Int(t.Unix()))
	return text
}

// span gives days, hours and minutes.
func span(seconds float64) string {
	minutes := int64(seconds / 60)
	return fmt.Sprintf("%3d+%02d:%02d", minutes/(24*60), minutes/60%24, minutes%60)
}

// A total is in seconds, since a large pool's runs add up to more than a [time.Duration] holds.
type total struct {
	wall, good, cpu float64
	runs, lost      float64
}

func (t total) with(r run) total {
	t.wall, t.good, t.cpu, t.runs = t.wall+r.wall().Seconds(), t.good+r.good().Seconds(), t.cpu+r.cpu.Seconds(), t.runs+1
	if !r.kept {
		t.lost++
	}
	return t
}

func (t total) print(out io.Writer, label string) {
	fmt.Fprintf(out, "%-15s %s %s %s %s %s %6.1f%% %5.1f%%\n", label, span(t.wall), span(t.good), span(t.cpu),
		span(ratio(t.wall, t.runs)), span(ratio(t.wall-t.good, t.lost)), 100*ratio(t.good, t.wall), 100*ratio(t.cpu, t.good))
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

func printTotals(out io.Writer, runs []run) {
	byHost, byJob, all := map[string]total{}, map[job.ID]total{}, total{}
	for _, r := range runs {
		byHost[r.host], byJob[r.id], all = byHost[r.host].with(r), byJob[r.id].with(r), all.with(r)
	}
	fmt.Fprint(out, "\nHost/Job        Wall Time Good Time CPU Usage Avg Alloc  Avg Lost Goodput  Util.\n\n")
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		byHost[host].print(out, host)
	}
	fmt.Fprintln(out)
	for _, id := range slices.SortedFunc(maps.Keys(byJob), job.ID.Compare) {
		byJob[id].print(out, id.String())
	}
	fmt.Fprintln(out)
	all.print(out, "Total")
}
