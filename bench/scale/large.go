//go:build linux

package main

import (
	"cmp"
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
	"github.com/kuntur-htc/kuntur/bench/scale/fleet"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/rig"
)

// manyRunning holds 10,000 running jobs, on machines of so many cores, until each has reported its usage.
func manyRunning(cores int) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		return t.onSite(ctx, t.scaled(10_000/cores), cores, holdRunning)
	}
}

func holdRunning(ctx context.Context, s *site) error {
	if err := s.load(ctx, s.slots); err != nil {
		return err
	}
	p, err := s.measure(ctx, "run", func(ctx context.Context) error {
		if err := s.fill(ctx); err != nil {
			return err
		}
		return lasting(s.window / 2)(ctx)
	})
	if err != nil {
		return err
	}
	s.noteShares(p)
	s.noteLatencies(p, responsive)
	return s.notePeak("memory", layout.Schedd, under(200))
}

// onLargeSite runs a scenario once 100,000 jobs run on 2,000 machines, and 1,000,000 more wait.
func (t *trial) onLargeSite(ctx context.Context, scenario func(_ context.Context, _ *site, queue int) error) error {
	return t.onSite(ctx, t.scaled(2000), 50, func(ctx context.Context, s *site) error {
		queue := t.scaled(1_000_000) + s.slots
		p, err := s.measure(ctx, "submit", func(ctx context.Context) error { return s.load(ctx, queue) })
		if err != nil {
			return err
		}
		s.note("submit-time", "Time to submit the queue", p.took.Seconds(), "s", goal{})
		s.noteCosts(p, "submitting a job", queue, "schedd")
		s.noteLatencies(p, responsive)
		if p, err = s.measure(ctx, "fill", s.fill); err != nil {
			return err
		}
		s.note("fill-time", "Time to fill every slot", p.took.Seconds(), "s", goal{})
		s.noteCosts(p, "filling a slot", s.slots, "schedd", "manager", "fleet")
		s.noteLatencies(p, responsive)
		return scenario(ctx, s, queue)
	})
}

// steadyLength returns how long jobs must last to end at the rate that the flag gives.
func (s *site) steadyLength() time.Duration {
	return time.Duration(float64(s.slots) / (s.rate * s.size) * float64(time.Second))
}

// large measures a steady flow of completions, and then kills the schedd.
func large(ctx context.Context, t *trial) error {
	return t.onLargeSite(ctx, func(ctx context.Context, s *site, queue int) error {
		var p phase
		s.fleet.SetLength(s.steadyLength())
		err := s.toppedUp(ctx, queue, func(ctx context.Context) (err error) {
			if err = lasting(t.window / 2)(ctx); err == nil { // for any backlog to show
				p, err = s.measure(ctx, "steady", lasting(t.window))
			}
			return err
		})
		if err != nil {
			return err
		}
		s.note("completions", "Sustained completions, with "+results.Number(s.rate)+" a second offered at size 1", p.rate(), "/s", atLeast(5000))
		s.noteCosts(p, "a completion", p.completed, spenders...)
		s.noteShares(p)
		s.noteLatencies(p, responsive)
		err = cmp.Or(s.notePeak("memory", layout.Schedd, under(2000)), s.notePeak("manager-memory", layout.Manager, goal{}))
		if err != nil {
			return err
		}
		return s.restart(ctx)
	})
}

// restart kills the schedd while jobs of ten minutes come and go. The probe rests meanwhile.
func (s *site) restart(ctx context.Context) error {
	const fewestEnds = 50 // each second, however small the fleet
	s.fleet.SetLength(min(10*time.Minute, time.Duration(s.slots)*time.Second/fewestEnds))
	if err := s.await(ctx, "the pool to catch up", func(c fleet.Counts) bool { return c.Running >= s.slots*98/100 }); err != nil {
		return err
	}
	served, _ := s.fleet.InTouch()
	before, began := s.fleet.Counts(), time.Now()
	if err := rig.Kill(s.rig.Dir, layout.Schedd); err != nil {
		return err
	}
	if _, err := s.probe.query(ctx); err != nil {
		return err
	}
	s.note("answers", "From kill -9 until condor_q answers", time.Since(began).Seconds(), "s", goal{})
	collect, err := s.profile(ctx, "restart")
	if err != nil {
		return err
	}
	started := s.fleet.Counts().Started
	err = s.await(ctx, "every machine to be served again", func(c fleet.Counts) bool {
		now, wanting := s.fleet.InTouch()
		return c.Losses >= before.Losses+served && now == wanting && c.Started > started
	})
	took := time.Since(began)
	if err = cmp.Or(err, collect()); err != nil {
		return err
	}
	s.note("recovery", "From kill -9 until every machine is back, and jobs start", took.Seconds(), "s", under(15))
	return s.notePeak("recovery-memory", layout.Schedd, under(2000))
}
