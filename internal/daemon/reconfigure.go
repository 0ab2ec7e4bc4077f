package daemon

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// parts is what a daemon's parts have said of reconfiguration, and of metrics.
type parts struct {
	current atomic.Pointer[config.Config]

	applying sync.Mutex
	prepares []func(*config.Config) (apply func(), err error)

	mu       sync.Mutex
	fixed    []string
	measures []func(metrics.Page)
}

// OnReconfigure registers a part of the daemon. Prepare reads a new configuration and must change nothing: only if
// every part of every daemon on the machine accepts it is each apply called, which may be nil and cannot fail.
// Parts apply one at a time, in the order in which they were registered. One that comes after the daemon is ready, and
// has missed a change since [Env.Config], gets that too.
func (e Env) OnReconfigure(prepare func(*config.Config) (apply func(), err error)) {
	e.parts.applying.Lock()
	defer e.parts.applying.Unlock()
	e.parts.prepares = append(e.parts.prepares, prepare)
	if e.Current() != e.Config {
		e.catchUp(prepare)
	}
}

// catchUp gives the current configuration to a part that was not there to be asked. The master has checked it.
func (e Env) catchUp(prepare func(*config.Config) (apply func(), err error)) {
	if apply, err := prepare(e.Current()); err != nil {
		e.Logger.Error("a part of this daemon keeps the old configuration", "error", err)
	} else if apply != nil {
		apply()
	}
}

// NeedsRestart names knobs that this daemon cannot change while it runs; * stands for any text. Its parts go on seeing
// the values that it started with, and whoever changes one is told so.
func (e Env) NeedsRestart(knobs ...string) {
	e.parts.mu.Lock()
	defer e.parts.mu.Unlock()
	e.parts.fixed = append(e.parts.fixed, knobs...)
}

// Current returns the configuration that was applied last.
func (e Env) Current() *config.Config { return e.parts.current.Load() }

// With returns the Env as it would be had the daemon started with another configuration.
func (e Env) With(cfg *config.Config) Env {
	e.Config = cfg
	return e
}

// Prepare has every part read a configuration that nobody else uses yet. The notes name the knobs that wait for a restart.
func (e Env) Prepare(cfg *config.Config) (apply func(), notes []string, _ error) {
	e.parts.applying.Lock()
	prepares := slices.Clone(e.parts.prepares)
	e.parts.applying.Unlock()
	e.parts.mu.Lock()
	fixed := append(slices.Clone(e.parts.fixed), layout.Subsystem(e.name)+"_NAME")
	e.parts.mu.Unlock()
	remedy := "condor_restart -" + layout.Role(e.name)
	changed := cfg.Differences(e.Config, fixed...)
	if e.name == layout.Starter {
		remedy = "condor_restart"
	} else if slices.Contains(changed, "SCHEDD_NAME") {
		remedy += " -peaceful" // startds know a run by its schedd's name, so it would be lost
	}
	notes = Pin(cfg, e.Config, changed, remedy)
	applies, failures := make([]func(), len(prepares)), make([]error, len(prepares))
	for i, prepare := range prepares {
		applies[i], failures[i] = prepare(cfg)
	}
	if err := errors.Join(failures...); err != nil {
		return nil, nil, err
	}
	return func() {
		e.parts.applying.Lock()
		defer e.parts.applying.Unlock()
		e.parts.current.Store(cfg)
		for _, apply := range applies {
			if apply != nil {
				apply()
			}
		}
		for _, late := range e.parts.prepares[len(prepares):] {
			e.catchUp(late)
		}
		e.Logger.Info("reconfigured")
	}, notes, nil
}

// Pin keeps the earlier values of some knobs, and returns a warning for each that names the command which would change it.
func Pin(cfg, earlier *config.Config, knobs []string, remedy string) (notes []string) {
	for _, knob := range knobs {
		note := cfg.Problem(knob, knob+" has changed, and takes effect only after a restart", "run `"+remedy+"`")
		note.Warning = true
		notes = append(notes, note.Error())
	}
	cfg.Keep(earlier, knobs...)
	return notes
}

func (e Env) tellConfig(context.Context, *wire.Command) (*wire.Answer, error) {
	return &wire.Answer{Result: e.Current().Portrait()}, nil
}
