//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// busy has one user fill a queue of 100,000, and then submit and search it from many shells at once, as fast as each
// can. Every call must get through in the end. The probe is the other user's.
func busy(ctx context.Context, t *trial) error {
	full, settings := max(t.scaled(100_000), 1000), *t.options
	settings.settings = append(slices.Clone(t.settings), fmt.Sprint("FULL_QUEUE_JOBS=", full))
	t.options = &settings
	return t.onSite(ctx, t.scaled(100), 50, func(ctx context.Context, s *site) error {
		if _, _, err := s.submit(ctx, batch{user: 1, clusters: 100, jobs: full / 100}); err != nil {
			return err
		}
		if err := s.fill(ctx); err != nil {
			return err
		}
		s.fleet.SetLength(t.window / 8)
		var calls atomic.Int64
		p, err := s.measure(ctx, "flood", func(ctx context.Context) error { return s.flood(ctx, &calls) })
		if err != nil {
			return err
		}
		totals, err := s.totals(ctx)
		if err != nil {
			return err
		}
		s.note("calls", "Calls of the flood, all of which got through", float64(calls.Load()), "", goal{})
		s.note("told-busy", "Calls that were told to wait", float64(s.toldBusy.Load()), "", goal{})
		s.note("queue", "Jobs in the queue at the end, against its limit", 100*float64(totals.Total())/float64(full), "%", goal{})
		s.note("completions", "Completions meanwhile", p.rate(), "/s", goal{})
		s.noteLatencies(p, goal{})
		return s.notePeak("memory", layout.Schedd, goal{})
	})
}

// flood keeps calls going for half the window, and returns when the last has got through.
func (s *site) flood(ctx context.Context, calls *atomic.Int64) error {
	const submitters = 8
	shells, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for shell := range submitters + s.scaled(200) {
		shells.Go(func() (err error) {
			for more := true; more; more = err == nil && time.Since(began) < s.window/2 {
				if calls.Add(1); shell < submitters {
					_, _, err = s.submit(ctx, batch{user: 1, clusters: 1, jobs: s.scaled(1000)})
				} else {
					_, err = s.call(ctx, s.users[1], "condor_q", "-constraint", `Args == "none"`, "-af", "ClusterId")
				}
			}
			return err
		})
	}
	return shells.Wait()
}

// totals counts the jobs in the queue.
func (s *site) totals(ctx context.Context) (job.Counts, error) {
	client := s.client()
	defer client.Close()
	totals, err := client.Totals(ctx, pool.Selection{IDs: []job.ID{{Cluster: 1}}})
	return totals.All, err
}
