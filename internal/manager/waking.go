package manager

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/manager/rooster"
	"github.com/kuntur-htc/kuntur/internal/power"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// A waker is the goroutine that wakes machines. It looks at the pool apart from the matching, which never waits for it.
type waker struct {
	*manager
	// wanted are the sleepers that the last look would have woken or matched. One must be wanted twice in a row, since a job
	// is also idle for the moment in which a claim is exchanged for another.
	wanted map[string]bool
	calls  []time.Time // within the last interval
}

// keepWaking looks whenever a cycle has run, and once in each interval for expressions that mention time.
func (m *manager) keepWaking(ctx context.Context) {
	w, d := waker{manager: m}, &m.dormitory
	if d.occupied.Load() {
		flow.Pause(ctx, returnTime) // the machines that are awake have yet to come back
	}
	var later <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.stir:
		case <-later:
		}
		began := time.Now()
		wait := w.look(ctx, began)
		rest := max(recheck, recallRest*time.Since(began))
		later = time.After(wait) // which also tries a failed write again
		if err := m.saveSleepers(); err == nil && !d.occupied.Load() {
			later = nil
		}
		flow.Pause(ctx, rest)
	}
}

// look wakes the machines that are needed, and returns how soon to look again unasked.
func (w *waker) look(ctx context.Context, now time.Time) time.Duration {
	settings, sleepers := w.dormitory.settings.Load(), w.copySleepers()
	if len(sleepers) == 0 {
		return settings.Interval
	}
	most, wait := math.MaxInt, settings.Interval
	w.calls = slices.DeleteFunc(w.calls, func(at time.Time) bool { return now.Sub(at) >= settings.Interval })
	if settings.Most > 0 {
		if most = int(settings.Most) - len(w.calls); len(w.calls) > 0 {
			wait -= now.Sub(w.calls[0])
		}
	}
	chosen := rooster.Choose(w.unserved(now), settings, sleepers, most)

	w.mu.Lock()
	defer w.mu.Unlock()
	wanted := map[string]bool{}
	for _, supposed := range sleepers {
		s, wake := w.dormitory.sleepers[supposed.Name], slices.Contains(chosen, supposed)
		if s == nil || s.Machine != supposed.Machine || s.Called != supposed.Called || !wake && slices.Equal(s.Matched, supposed.Matched) {
			continue
		}
		if wanted[s.Name] = true; !w.wanted[s.Name] {
			wait = 0
		} else if s.Matched = supposed.Matched; wake {
			s.Called, w.calls = now, append(w.calls, now)
			go w.call(ctx, settings, s, job.Pack(s.SlotAd(0).All()))
		}
	}
	w.wanted = wanted
	return wait
}

// unserved returns the jobs that wait, and the slots that are free.
func (m *manager) unserved(now time.Time) negotiator.Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := &round{Snapshot: negotiator.Snapshot{Now: now}, kinds: map[*negotiator.Request]*kind{}}
	if !m.wanting() {
		return r.Snapshot
	}
	for _, name := range slices.Sorted(maps.Keys(m.schedds)) {
		m.addRequests(r, m.schedds[name])
	}
	for name, mc := range m.machines {
		for _, root := range mc.roots {
			if offer := m.offerOf(rootName{name, root.id}); offer != nil {
				r.Offers = append(r.Offers, offer)
			}
		}
	}
	m.addRoots(r)
	m.addShares(&r.Snapshot)
	return r.Snapshot
}

// call tries to wake a machine until it is back, or its time is up. A packet may be lost, or come before the machine is asleep.
func (m *manager) call(ctx context.Context, settings *rooster.Settings, s *rooster.Sleeper, ad job.Packed) {
	const longestGap = 10 * time.Second
	m.logger.Info("waking a machine", "machine", s.Name)
	silent := fmt.Errorf("it was not back within %v (ROOSTER_WAKE_TIMEOUT)", settings.Timeout)
	try, cancel := context.WithTimeoutCause(ctx, settings.Timeout, silent)
	defer cancel()
	sleeps := func() bool { return m.dormitory.sleepers[s.Name] == s }
	var err error
	if len(settings.Command) > 0 {
		err = m.runWakeCommand(try, settings.Command, ad)
	}
	for gap := time.Second; err == nil; gap = min(2*gap, longestGap) {
		m.mu.Lock()
		back := !sleeps()
		m.mu.Unlock()
		if back {
			return
		}
		if len(settings.Command) == 0 {
			err = sendWakePacket(settings, s.Record)
		}
		if err == nil && !flow.Pause(try, gap) {
			err = context.Cause(try)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if sleeps() && ctx.Err() == nil {
		m.logger.Warn("a machine did not wake", "machine", s.Name, "why", err)
		s.Fail(time.Now(), settings, fmt.Sprintf("%.500v", err))
		m.dormitory.nudge()
	}
}

func sendWakePacket(settings *rooster.Settings, record rooster.Record) error {
	subnet, err := settings.SubnetOf(record, subnets())
	hardware, malformed := power.ParseHardware(record.Hardware)
	if err = errors.Join(err, malformed); err != nil {
		return err
	}
	return power.Wake(hardware, power.Broadcast(subnet))
}

// runWakeCommand passes the ad as input, so that nothing of it is ever part of a command.
func (m *manager) runWakeCommand(ctx context.Context, argv []string, ad job.Packed) (err error) {
	program := process.Program{Argv: argv, Env: os.Environ()}
	if program.Path, err = exec.LookPath(argv[0]); err != nil && filepath.Base(argv[0]) == "condor_power" {
		program.Path, err = process.Self()
	} else if err == nil {
		err = program.Interpret("", m.env.Current().ScriptRules())
	}
	if err == nil {
		_, err = m.env.Reaper.Capture(ctx, program, string(ad))
	}
	if err != nil {
		return fmt.Errorf("ROOSTER_WAKEUP_CMD: %w", err)
	}
	return nil
}
