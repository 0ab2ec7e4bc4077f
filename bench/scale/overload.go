//go:build linux

package main

import (
	"context"

	"github.com/kuntur-htc/kuntur/internal/layout"
)

// overload has jobs end as soon as they start.
func overload(ctx context.Context, t *trial) error {
	return t.onSite(ctx, t.scaled(200), 50, func(ctx context.Context, s *site) error {
		queue := t.scaled(200_000)
		if err := s.load(ctx, queue); err != nil {
			return err
		}
		if err := s.fill(ctx); err != nil {
			return err
		}
		s.fleet.SetLength(0)
		var p phase
		err := s.toppedUp(ctx, queue, func(ctx context.Context) (err error) {
			p, err = s.measure(ctx, "instant", lasting(t.window/2))
			return err
		})
		if err != nil {
			return err
		}
		s.note("completions", "Completions of jobs that take no time", p.rate(), "/s", goal{})
		s.noteCosts(p, "a completion", p.completed, spenders...)
		s.noteLatencies(p, goal{})
		return s.notePeak("memory", layout.Schedd, goal{})
	})
}
