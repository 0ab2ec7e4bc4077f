//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// probeInterval is the mean time between two calls of each tool. Shorter would take much of a core.
const probeInterval = 300 * time.Millisecond

// responsive is the goal for either tool, in milliseconds.
var responsive = under(100)

// A probe times the real condor_q for one job, and the real condor_submit of one, from start to exit, as the first user.
type probe struct {
	site   *site
	anchor string // a job that stays in the queue
}

type latencies struct{ query, submit []time.Duration }

func newProbe(ctx context.Context, s *site) (*probe, error) {
	clusters, _, err := s.submit(ctx, batch{clusters: 1, jobs: 1, more: "hold = true"})
	if err != nil {
		return nil, err
	}
	return &probe{site: s, anchor: fmt.Sprint(clusters[0], ".0")}, nil
}

func (p *probe) query(ctx context.Context) (time.Duration, error) {
	lap, err := p.site.call(ctx, p.site.users[0], "condor_q", p.anchor)
	if err == nil && !strings.Contains(lap.Stdout, " "+p.anchor+"\n") {
		err = fmt.Errorf("condor_q does not list %s:\n%s", p.anchor, lap.Stdout)
	}
	return lap.Took, err
}

func (p *probe) submit(ctx context.Context) (time.Duration, error) {
	_, took, err := p.site.submit(ctx, batch{clusters: 1, jobs: 1, log: "probe.log"})
	return took, err
}

// sample calls the tools until it is told to stop. A call does not wait for the one before, so a stall counts in full.
func (p *probe) sample(ctx context.Context, stop <-chan struct{}) (seen latencies, _ error) {
	const mostAtOnce = 50
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(mostAtOnce)
	var times []*time.Duration
	tools := []func(context.Context) (time.Duration, error){p.query, p.submit}
	for stopped := false; !stopped || len(times) < len(tools); {
		tool, took := tools[len(times)%2], new(time.Duration)
		times = append(times, took)
		calls.Go(func() (err error) {
			*took, err = tool(ctx)
			return err
		})
		select {
		case <-time.After(rand.N(probeInterval)):
		case <-stop:
			stopped = true
		case <-ctx.Done():
			stopped = true
		}
	}
	err := calls.Wait()
	for pair := range slices.Chunk(times, 2) {
		if seen.query = append(seen.query, *pair[0]); len(pair) == 2 {
			seen.submit = append(seen.submit, *pair[1])
		}
	}
	return seen, err
}

// percentile returns the time that a share of the samples do not pass, in milliseconds.
func percentile(samples []time.Duration, share float64) float64 {
	return milliseconds(slices.Sorted(slices.Values(samples))[int(math.Ceil(share*float64(len(samples))))-1])
}

func (l latencies) String() string {
	describe := func(samples []time.Duration) string {
		return fmt.Sprintf("%.0f ms at the median and %.0f at worst, of %d", percentile(samples, 0.5), percentile(samples, 1), len(samples))
	}
	return "condor_q " + describe(l.query) + "; condor_submit " + describe(l.submit)
}

// noteLatencies reports the probe's findings during a phase.
func (s *site) noteLatencies(p phase, g goal) {
	for i, samples := range [][]time.Duration{p.latencies.query, p.latencies.submit} {
		tool := [...]string{"q", "submit"}[i]
		s.note(p.name+"-"+tool+"-median", "condor_"+tool+" of one job, median", percentile(samples, 0.5), "ms", goal{})
		s.note(p.name+"-"+tool+"-p99", "condor_"+tool+" of one job, 99th percentile", percentile(samples, 0.99), "ms", g)
	}
}
