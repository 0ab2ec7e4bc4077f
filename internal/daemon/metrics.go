package daemon

import (
	"context"
	"os"
	"runtime"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/version"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// OnScrape registers a part that sets gauges. It must wait for no disk, since a daemon in trouble is the one worth asking.
func (e Env) OnScrape(measure func(metrics.Page)) {
	e.parts.mu.Lock()
	defer e.parts.mu.Unlock()
	e.parts.measures = append(e.parts.measures, measure)
}

func (e Env) tellMetrics(context.Context, *wire.Command) (*wire.Answer, error) {
	page := metrics.Page{}
	page.AddTo(metrics.Build, version.Kuntur, 1)
	page.Set(metrics.StartTime, float64(e.board.started.UnixMilli())/1000)
	page.Set(metrics.Goroutines, float64(runtime.NumGoroutine()))
	if status, ok := process.StatusOf(os.Getpid()); ok {
		page.Set(metrics.CPU, status.CPU.Seconds())
	}
	if _, resident, ok := memoryBytes(); ok {
		page.Set(metrics.Resident, float64(resident))
	}
	if count, ok := descriptors(); ok {
		page.Set(metrics.Descriptors, float64(count))
	}
	e.parts.mu.Lock()
	measures := slices.Clone(e.parts.measures)
	e.parts.mu.Unlock()
	for _, measure := range measures {
		measure(page)
	}
	return &wire.Answer{Result: page.Text(layout.Title(e.name))}, nil
}
