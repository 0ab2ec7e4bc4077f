//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/pprof"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// spenders are those whose processor time is reported. The fleet's includes the rest of the benchmark's.
var spenders = []string{"schedd", "manager", "delegates", "fleet", "tools"}

// A phase is what happened during a part of a scenario.
type phase struct {
	name      string
	took      time.Duration
	latencies latencies
	completed int
	spent     map[string]time.Duration
}

func (p phase) rate() float64 { return float64(p.completed) / p.took.Seconds() }

// share returns the percentage of one core that a spender used.
func (p phase) share(who string) float64 { return 100 * p.spent[who].Seconds() / p.took.Seconds() }

// measure runs a part of a scenario, with the probe going. With -out, it keeps the profiles of that time.
func (s *site) measure(ctx context.Context, name string, work func(context.Context) error) (p phase, _ error) {
	collect, err := s.profile(ctx, name)
	if err != nil {
		return p, err
	}
	var seen latencies
	err = beside(ctx, func(ctx context.Context, stop <-chan struct{}) (err error) {
		seen, err = s.probe.sample(ctx, stop)
		return err
	}, func(ctx context.Context) error {
		before, completed, began := s.spending(), s.fleet.Counts().Completed, time.Now()
		err := work(ctx)
		p = phase{name: name, took: time.Since(began), completed: s.fleet.Counts().Completed - completed, spent: map[string]time.Duration{}}
		for who, spent := range s.spending() {
			p.spent[who.name] += spent - before[who]
		}
		return err
	})
	if err = cmp.Or(err, collect()); err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	p.latencies = seen
	var shares []string
	for _, who := range spenders {
		shares = append(shares, fmt.Sprintf("%s %.0f%%", who, p.share(who)))
	}
	s.say("%s took %.1f s; of a core: %s; %v", name, p.took.Seconds(), strings.Join(shares, ", "), seen)
	return p, nil
}

// noteCosts reports some spenders' processor time for each unit of a phase's work.
func (s *site) noteCosts(p phase, unit string, units int, spenders ...string) {
	for _, who := range spenders {
		s.note(p.name+"-cost-"+who, "Processor time for "+unit+": "+who, float64(p.spent[who].Microseconds())/float64(max(units, 1)), "µs", goal{})
	}
}

// noteShares reports who had the processor during a phase.
func (s *site) noteShares(p phase) {
	for _, who := range spenders {
		s.note(p.name+"-share-"+who, "Share of one core: "+who, p.share(who), "%", goal{})
	}
}

type spender struct {
	name string
	pid  int32
}

func (s *site) spending() map[spender]time.Duration {
	spent := map[spender]time.Duration{{name: "fleet"}: processorTime(int32(os.Getpid()))}
	for _, u := range s.users {
		spent[spender{name: "tools"}] += time.Duration(u.stopwatch.spent.Load())
	}
	for _, member := range rig.Members(s.rig.Dir, layout.Schedd, layout.Manager, delegate.Name) {
		spent[spender{shortName(member.Name), member.Pid}] = processorTime(member.Pid)
	}
	return spent
}

// processorTime reads a process's own clock, which is far finer than the ticks in /proc. See clock_getcpuclockid(3).
func processorTime(pid int32) time.Duration {
	var spent unix.Timespec
	_ = unix.ClockGettime(^pid<<3|2, &spent) // one that has just ended counts for nothing
	return time.Duration(spent.Nano())
}

// profile starts the processor profiles of the daemons and the fleet, if they are to be kept.
func (s *site) profile(ctx context.Context, phase string) (collect func() error, _ error) {
	if s.out == "" || !s.profiled {
		return func() error { return nil }, nil
	}
	if err := s.keepProfiles(ctx, phase, wire.ProfileBegin); err != nil {
		return nil, err
	}
	own, err := os.Create(s.file(phase + ".fleet.cpu.pprof"))
	if err != nil {
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		return cmp.Or(own.Close(), s.keepProfiles(ctx, phase, wire.ProfileProcessor), s.keepProfiles(ctx, phase, wire.ProfileHeap))
	}, pprof.StartCPUProfile(own)
}

func (s *site) keepProfiles(ctx context.Context, phase, kind string) error {
	client := s.client()
	defer client.Close()
	for _, daemon := range []string{layout.Schedd, layout.Manager} {
		profile, err := client.Profile(ctx, daemon, "", kind)
		if err == nil && kind != wire.ProfileBegin {
			err = os.WriteFile(s.file(phase+"."+shortName(daemon)+"."+kind+".pprof"), profile, 0o666)
		}
		if err != nil {
			return fmt.Errorf("profile %s: %w", daemon, err)
		}
	}
	return nil
}
