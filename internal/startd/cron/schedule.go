package cron

import (
	"slices"
	"strings"
	"time"
)

// A Schedule says when programs start and are killed. A program has at most one run at a time.
type Schedule struct {
	entries []*entry
	maxLoad float64
}

type entry struct {
	*Program
	due     time.Time // of its next start, or zero for none
	running *Program  // as it was started, or nil
	killed  bool      // that run
	dropped bool      // from the configuration
}

// Orders are what to do now. A run is named by the program that it was started with.
type Orders struct {
	Start, Kill, HangUp []*Program
	Next                time.Time // of the next [Schedule.Tick], or zero
}

// Configure takes the settings at the start, and each later time that they are read.
func (s *Schedule) Configure(now time.Time, settings Settings) (o Orders) {
	s.maxLoad = settings.MaxLoad
	for _, e := range s.entries {
		if !slices.ContainsFunc(settings.Programs, func(p *Program) bool { return strings.EqualFold(p.Name, e.Name) }) {
			e.dropped, e.due = true, time.Time{}
			e.kill(&o)
		}
	}
	s.sweep()
	for _, p := range settings.Programs {
		i := slices.IndexFunc(s.entries, func(e *entry) bool { return strings.EqualFold(e.Name, p.Name) })
		if i < 0 {
			i, s.entries = len(s.entries), append(s.entries, &entry{Program: &Program{}})
		}
		e := s.entries[i]
		switch was := e.Program; {
		case e.dropped || !p.runsLike(was):
			e.due = now
			e.kill(&o)
		case p.Rerun && (p.Mode != WaitForExit || e.running == nil):
			e.due = now
		case e.due.After(now):
			e.due = e.due.Add(p.Period - was.Period)
		}
		if e.Program, e.dropped = p, false; p.Mode == OnDemand {
			e.due = time.Time{}
		}
		if p.HangUp && e.running != nil && !e.killed {
			o.HangUp = append(o.HangUp, e.running)
		}
	}
	return o
}

func (p *Program) runsLike(q *Program) bool {
	return p.Mode == q.Mode && p.Path == q.Path && p.Dir == q.Dir && p.Prefix == q.Prefix &&
		slices.Equal(p.Args, q.Args) && slices.Equal(p.Env, q.Env) && slices.Equal(p.Slots, q.Slots)
}

func (e *entry) kill(o *Orders) {
	if e.running != nil && !e.killed {
		e.killed, o.Kill = true, append(o.Kill, e.running)
	}
}

func (s *Schedule) sweep() {
	s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool { return e.dropped && e.running == nil })
}

// Tick starts what is due and allowed, longest waiting first. Each start must be answered by [Schedule.Ended] and another tick.
func (s *Schedule) Tick(now time.Time, allowed func(*Program) bool) (o Orders) {
	const rounding = 1e-9
	var load float64
	for _, e := range s.entries {
		if e.running != nil {
			load += e.running.Load
		}
	}
	slices.SortStableFunc(s.entries, func(a, b *entry) int { return a.due.Compare(b.due) })
	for _, e := range s.entries {
		switch {
		case e.due.IsZero() || e.due.After(now):
		case e.running != nil:
			if e.Kill {
				e.kill(&o)
			}
		case !allowed(e.Program):
			if e.due = now.Add(e.Period); e.Mode == OneShot {
				e.due = time.Time{}
			}
		case load == 0 || load+e.Load <= s.maxLoad+rounding:
			e.running, e.killed, load, o.Start = e.Program, false, load+e.Load, append(o.Start, e.Program)
			if e.due = (time.Time{}); e.Mode == Periodic {
				e.due = now.Add(e.Period)
			}
		}
		if e.due.After(now) && (o.Next.IsZero() || e.due.Before(o.Next)) {
			o.Next = e.due
		}
	}
	return o
}

// Ended notes the end of a run.
func (s *Schedule) Ended(now time.Time, run *Program) {
	for _, e := range s.entries {
		if e.running == run {
			if e.running = nil; e.Mode == WaitForExit && e.due.IsZero() && !e.dropped {
				e.due = now.Add(e.Period)
			}
		}
	}
	s.sweep()
}
