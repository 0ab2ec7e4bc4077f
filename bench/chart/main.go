// Command chart draws the benchmarks' results as SVG, on standard output.
//
//	bars.go    reports, with a bar for each system or size
//	lines.go   the soak's samples
//	page.go    the grid of panels that both are drawn on
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
)

const usage = `Usage: go run ./bench/chart [FLAGS] REPORT.json... > bars.svg
       go run ./bench/chart SAMPLES.csv > lines.svg

Reports come from ./bench and ./bench/scale. Where several have the same bar, the first counts.

Flags:
%s`

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "chart:", err)
		os.Exit(1)
	}
}

func run(args []string, stdout io.Writer) (err error) {
	flags := pflag.NewFlagSet("chart", pflag.ContinueOnError)
	figures := flags.StringSlice("figures", nil, "the `names` of the panels, in order, each NAME or NAME:TITLE (default all)")
	systems := flags.StringSlice("bars", nil, "the `names` of the bars, in order, each NAME or NAME:LABEL (default all)")
	flags.Usage = func() { fmt.Fprintf(stdout, usage, flags.FlagUsages()) }
	if err := flags.Parse(args); err != nil {
		return err
	}
	var panels []panel
	switch files := flags.Args(); {
	case len(files) == 1 && filepath.Ext(files[0]) == ".csv":
		panels, err = lines(files[0])
	case len(files) > 0:
		panels, err = bars(files, *figures, *systems)
	default:
		err = errors.New("name the reports or the samples to draw; see --help")
	}
	if err == nil {
		_, err = io.WriteString(stdout, page(panels))
	}
	return err
}
