//go:build linux

package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A gauge is a figure of a daemon's ad that must level off.
type gauge struct {
	column, figure    string
	adType, attribute string
	bytes             int64   // in the attribute's unit, or 0 for a count
	slack             float64 // growth that is too little to tell from chance, in the column's unit
}

var gauges = []gauge{
	{"schedd_rss_bytes", "schedd's memory", wire.ScheddAd, "MonitorSelfResidentSetSize", 1024, 10e6},
	{"goroutines", "schedd's goroutines", wire.ScheddAd, "MonitorSelfGoroutines", 0, 50},
	{"descriptors", "schedd's descriptors", wire.ScheddAd, "MonitorSelfDescriptors", 0, 20},
	{"wal_bytes", "write-ahead log", wire.ScheddAd, "JobQueueLogBytes", 1, 4e6},
	{"manager_rss_bytes", "manager's memory", wire.CollectorAd, "MonitorSelfResidentSetSize", 1024, 10e6},
	{"manager_goroutines", "manager's goroutines", wire.CollectorAd, "MonitorSelfGoroutines", 0, 50},
	{"manager_descriptors", "manager's descriptors", wire.CollectorAd, "MonitorSelfDescriptors", 0, 20},
}

// soak keeps the large pool at its steady rate for long, and watches what the daemons say they use.
func soak(ctx context.Context, t *trial) error {
	samples := io.Discard
	if t.out != "" {
		file, err := os.Create(t.file("samples.csv"))
		if err != nil {
			return err
		}
		defer file.Close()
		samples = file
	}
	return t.onLargeSite(ctx, func(ctx context.Context, s *site, queue int) error {
		var p phase
		var series [][]float64
		s.fleet.SetLength(s.steadyLength())
		err := s.toppedUp(ctx, queue, func(ctx context.Context) (err error) {
			p, err = s.measure(ctx, "soak", func(ctx context.Context) (err error) {
				series, err = s.watch(ctx, csv.NewWriter(samples))
				return err
			})
			return err
		})
		if err != nil {
			return err
		}
		s.note("completions", "Sustained completions", p.rate(), "/s", atLeast(5000))
		s.noteShares(p)
		s.noteLatencies(p, responsive)
		for i, g := range gauges {
			peak, unit := slices.Max(series[i]), ""
			if g.bytes != 0 {
				peak, unit = megabytes(int64(peak)), "MB"
			}
			s.note(g.column, "Peak of the "+g.figure, peak, unit, goal{})
			s.note(g.column+"-growth", "Growth in the last third of the "+g.figure, growth(series[i], g.slack), "%", under(5))
		}
		return nil
	})
}

// growth returns by how many percent the mean of a series' last third is above that of its middle third, beyond some slack.
func growth(series []float64, slack float64) float64 {
	third := len(series) / 3
	mean := func(values []float64) (mean float64) {
		for _, value := range values {
			mean += value / float64(len(values))
		}
		return mean
	}
	middle, last := mean(series[len(series)-2*third:len(series)-third]), mean(series[len(series)-third:])
	if last-middle <= slack {
		return 0
	}
	return 100 * (last - middle) / middle
}

// watch returns the samples of each gauge, which it also writes as it goes.
func (s *site) watch(ctx context.Context, table *csv.Writer) ([][]float64, error) {
	const fewest, usualInterval = 6, 5 * time.Second
	client, series, header := s.client(), make([][]float64, len(gauges)), []string{"seconds"}
	defer client.Close()
	for _, g := range gauges {
		header = append(header, g.column)
	}
	_ = table.Write(append(header, "completed")) // Error has any failure
	for began := time.Now(); time.Since(began) < s.soak || len(series[0]) < fewest; {
		if err := lasting(min(usualInterval, s.soak/fewest))(ctx); err != nil {
			return nil, err
		}
		line := []string{fmt.Sprintf("%.2f", time.Since(began).Seconds())}
		for i, g := range gauges {
			value, err := g.read(ctx, client)
			if err != nil {
				return nil, err
			}
			series[i], line = append(series[i], float64(value)), append(line, strconv.FormatInt(value, 10))
		}
		_ = table.Write(append(line, strconv.Itoa(s.fleet.Counts().Completed)))
		table.Flush()
	}
	return series, table.Error()
}

func (g gauge) read(ctx context.Context, client *pool.Pool) (int64, error) {
	for ad, err := range client.Ads(ctx, g.adType, pool.Query{Attributes: []string{g.attribute}}) {
		if err != nil {
			return 0, err
		}
		if value, ok := job.Of(ad).Value(g.attribute).AsInt(); ok {
			return value * max(g.bytes, 1), nil
		}
	}
	return 0, fmt.Errorf("no %s ad has %s", g.adType, g.attribute)
}
