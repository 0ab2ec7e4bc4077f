// Package results holds what the benchmark measured, works out medians and ratios, and prints them.
package results

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// Floor is the name of the system that has no scheduler.
const Floor = "floor"

// A Report is all that one run of the benchmark found. Its JSON is what charts are made from.
type Report struct {
	Machine string            `json:"machine"`
	Size    float64           `json:"size"`
	Systems map[string]string `json:"systems"` // what each is, by name
	Series  []Series          `json:"series"`
	Ratios  []Ratio           `json:"ratios,omitempty"`
	Skipped []string          `json:"skipped,omitempty"`
	Failed  []string          `json:"failed,omitempty"`
}

// A Figure is something measured. Less is better, unless it says otherwise.
type Figure struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
	What string `json:"what"`
	// Goal is the most that it should be, or the least if AtLeast is set. Zero is no goal.
	Goal    float64 `json:"goal,omitempty"`
	AtLeast bool    `json:"atLeast,omitempty"`
	// Growth marks memory that a pool gained. A pool that lives on need not gain it again, so the largest run counts.
	Growth bool `json:"growth,omitempty"`
}

// A Series is one figure of one system.
type Series struct {
	Figure Figure    `json:"figure"`
	System string    `json:"system"`
	Value  float64   `json:"value"` // the median of the runs
	Runs   []float64 `json:"runs"`
}

// A Ratio says how many times one system's cost is another's.
type Ratio struct {
	Figure string  `json:"figure"`
	Of     string  `json:"of"`
	To     string  `json:"to"`
	Value  float64 `json:"value"`
	Goal   float64 `json:"goal,omitempty"` // the most that it should be
}

// Save writes the report to a file, as JSON.
func (r *Report) Save(path string) error {
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

// Load reads what [Report.Save] wrote.
func Load(path string) (*Report, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &Report{}
	if err := json.Unmarshal(text, r); err != nil {
		return nil, fmt.Errorf("%s is not a benchmark's report: %w", path, err)
	}
	return r, nil
}

// Median returns the middle one of some values, or the mean of the middle two.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Find returns a system's series of a figure, or nil.
func (r *Report) Find(figure, system string) *Series {
	at := slices.IndexFunc(r.Series, func(s Series) bool { return s.Figure.Name == figure && s.System == system })
	if at < 0 {
		return nil
	}
	return &r.Series[at]
}

// Add records one run.
func (r *Report) Add(figure Figure, system string, value float64) {
	if r.Find(figure.Name, system) == nil {
		r.Series = append(r.Series, Series{Figure: figure, System: system})
	}
	series := r.Find(figure.Name, system)
	series.Runs = append(series.Runs, value)
	if series.Value = Median(series.Runs); figure.Growth {
		series.Value = slices.Max(series.Runs)
	}
}

// Compare records a ratio, if both systems have the figure. It is the median of the rounds' own ratios, since a
// machine's speed drifts less within a round than between them.
func (r *Report) Compare(figure, of, to string, goal float64) {
	a, b := r.Find(figure, of), r.Find(figure, to)
	if a == nil || b == nil || a == b {
		return
	}
	var ratios []float64
	for round := range min(len(a.Runs), len(b.Runs)) {
		ratios = append(ratios, a.Runs[round]/b.Runs[round])
	}
	r.Ratios = append(r.Ratios, Ratio{figure, of, to, Median(ratios), goal})
}

// Figures returns the figures, and Names the systems, in the order in which they were first measured.
func (r *Report) Figures() []Figure {
	return distinct(r.Series, func(s Series) Figure { return s.Figure })
}

// Names is described with [Report.Figures].
func (r *Report) Names() []string {
	return distinct(r.Series, func(s Series) string { return s.System })
}

func distinct[T comparable](all []Series, part func(Series) T) (found []T) {
	for _, series := range all {
		if !slices.Contains(found, part(series)) {
			found = append(found, part(series))
		}
	}
	return found
}

// Print writes a table with a column for each system, and below it the ratios and what was not measured.
func (r *Report) Print(w io.Writer) error {
	text := &strings.Builder{}
	table := tabwriter.NewWriter(text, 0, 0, 3, ' ', 0)
	if len(r.Series) > 0 {
		fmt.Fprintf(table, "Less is better\tUnit\t%s\n", strings.Join(r.Names(), "\t"))
	}
	for _, figure := range r.Figures() {
		fmt.Fprintf(table, "%s\t%s", figure.Name, figure.Unit)
		for _, system := range r.Names() {
			cell := "-"
			if series := r.Find(figure.Name, system); series != nil {
				cell = Number(series.Value)
			}
			fmt.Fprint(table, "\t", cell)
		}
		fmt.Fprintln(table)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	var notes []string
	for _, ratio := range r.Ratios {
		notes = append(notes, ratio.String())
	}
	for _, reason := range r.Skipped {
		notes = append(notes, "Skipped "+reason)
	}
	for _, reason := range r.Failed {
		notes = append(notes, "FAILED "+reason)
	}
	if len(notes) > 0 {
		fmt.Fprintf(text, "\n%s\n", strings.Join(notes, "\n"))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r Ratio) String() string {
	text := fmt.Sprintf("%s: %s costs %.2f times %s", r.Figure, r.Of, r.Value, r.To)
	if r.Goal == 0 {
		return text
	}
	return fmt.Sprintf("%s (goal: at most %v, %s)", text, r.Goal, map[bool]string{true: "met", false: "MISSED"}[r.Value <= r.Goal])
}

// Number writes a value with three significant digits or all its whole ones, and commas between thousands.
func Number(value float64) string {
	decimals := min(max(2-int(math.Floor(math.Log10(cmp.Or(math.Abs(value), 100)))), 0), 3)
	text := fmt.Sprintf("%.*f", decimals, value)
	if decimals > 0 {
		return text
	}
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}
