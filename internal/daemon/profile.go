package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// LongestProfile is when a processor profile that nobody has collected is dropped.
const LongestProfile = 30 * time.Minute

// A profiler takes profiles for an administrator. One of the processor takes two commands, so none waits for long.
type profiler struct {
	mu      sync.Mutex
	samples *bytes.Buffer // nil unless the processor is being sampled
	expiry  *time.Timer
}

func (p *profiler) obey(_ context.Context, command *wire.Command) (*wire.Answer, error) {
	switch kind := command.Arguments["kind"]; kind {
	case wire.ProfileBegin:
		return nil, p.begin()
	case wire.ProfileProcessor:
		return p.collect()
	case wire.ProfileHeap, wire.ProfileGoroutines:
		if kind == wire.ProfileHeap {
			runtime.GC() // the profile is as of the last collection
		}
		var profile bytes.Buffer
		err := pprof.Lookup(kind).WriteTo(&profile, 0)
		return &wire.Answer{Result: profile.Bytes()}, err
	default:
		return nil, fmt.Errorf("there is no profile of the kind %.40q", kind)
	}
}

// begin takes over from any earlier profile, whose tool may have been interrupted.
func (p *profiler) begin() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stop()
	samples := &bytes.Buffer{}
	if err := pprof.StartCPUProfile(samples); err != nil {
		return err
	}
	p.samples, p.expiry = samples, time.AfterFunc(LongestProfile, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.samples == samples {
			p.stop()
		}
	})
	return nil
}

func (p *profiler) collect() (*wire.Answer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	samples := p.samples
	if samples == nil {
		return nil, errors.New("no profile is under way: the daemon has restarted, or someone else has collected it")
	}
	p.stop()
	return &wire.Answer{Result: samples.Bytes()}, nil
}

func (p *profiler) stop() {
	if p.samples != nil {
		pprof.StopCPUProfile()
		p.expiry.Stop()
		p.samples = nil
	}
}
