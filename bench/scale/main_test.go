//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) {
	if !servedAsStopwatch() {
		testpool.Main(m)
	}
}

// A scenario fails by itself if a job is lost or runs twice.
func TestEachScenarioAtATinySize(t *testing.T) {
	binary := testpool.New(t).Command("kuntur").Path
	for name, figure := range map[string]string{
		"hung": "idle-slot", "running": "memory", "large": "recovery", "overload": "completions", "busy": "calls", "soak": "wal_bytes", "idle": "memory",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, table := t.TempDir(), &strings.Builder{}
			args := []string{"-binary", binary, "-out", out, "-run", name, "-size", "0.002", "-window", "200ms", "-soak", "300ms"}
			if name != "large" {
				args = append(args, "-profile=false") // a process can take only one at a time
			}
			if err := run(t.Context(), args, table, t.Output()); err != nil {
				t.Fatal(err)
			}
			report, err := results.Load(filepath.Join(out, "scale.json"))
			if err != nil {
				t.Fatal(err)
			}
			figure = name + "/" + figure
			if series := report.Find(figure, "size 0.002"); series == nil || series.Value <= 0 || !strings.Contains(table.String(), figure) {
				t.Errorf("%s was not measured:\n%s", figure, table)
			}
			samples, _ := os.ReadFile(filepath.Join(out, "soak-0.002-samples.csv"))
			if name == "soak" && !strings.HasPrefix(string(samples), "seconds,schedd_rss_bytes,goroutines,descriptors,wal_bytes,") {
				t.Errorf("the samples are:\n%s", samples)
			}
		})
	}
}

func TestVerdict(t *testing.T) {
	for want, c := range map[string]struct {
		atLeast bool
		value   float64
	}{"< 100 met": {false, 99}, "< 100 MISSED": {false, 100}, ">= 100 met": {true, 100}, ">= 100 MISSED": {true, 99}} {
		if got := verdict(results.Figure{Goal: 100, AtLeast: c.atLeast}, &results.Series{Value: c.value}); got != want {
			t.Errorf("%v is %q, not %q", c.value, got, want)
		}
	}
}

func TestGrowthIsOfTheLastThirdBeyondSlack(t *testing.T) {
	for want, series := range map[float64][]float64{0: {1, 50, 100, 100, 104, 106}, 50: {1, 50, 100, 100, 140, 160}} {
		if got := growth(series, 5); got != want {
			t.Errorf("%v grew by %v%%, not %v%%", series, got, want)
		}
	}
}
