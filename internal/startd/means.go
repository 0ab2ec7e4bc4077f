package startd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/power"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/cron"
)

// means are how this machine is put to sleep.
type means struct {
	name    string
	states  power.States
	enter   func(context.Context, power.State) error
	problem error // why there are none
}

const bySystemd, byPMUtils, bySys = "systemd", "pm-utils", "/sys"

func checkMethod(method string) error {
	if slices.Contains([]string{"", bySystemd, byPMUtils, bySys}, strings.ToLower(method)) {
		return nil
	}
	return fmt.Errorf("%.40q is none of %s, %s and %s", method, bySystemd, byPMUtils, bySys)
}

func (s *startd) findMeans(p sleepSettings) *means {
	if p.plugin == nil {
		return s.systemMeans(strings.ToLower(p.method))
	}
	m := &means{name: "HIBERNATION_PLUGIN", enter: func(ctx context.Context, state power.State) error {
		_, err := s.output(ctx, slices.Concat(p.plugin, []string{"set", state.String()}))
		return err
	}}
	const patience = 20 * time.Second
	ctx, cancel := context.WithTimeoutCause(s.ctx, patience, fmt.Errorf("it did not end within %v", patience))
	defer cancel()
	text, err := s.output(ctx, slices.Concat(p.plugin, []string{"ad"}))
	for report, misprint := range cron.Reports(strings.NewReader(text)) {
		if err = cmp.Or(err, misprint); m.states == nil {
			m.states = power.ParseStates(job.Of(report.Ad).Text(power.SupportedStates))
		}
	}
	if err == nil && m.states == nil {
		err = errors.New("it printed no " + power.SupportedStates)
	}
	if err != nil {
		m.problem = fmt.Errorf("`%s ad` failed: %w", p.plugin[0], err)
	}
	return m
}

// byCommands returns means that have a command for each state.
func (s *startd) byCommands(name string, commands map[power.State]string) *means {
	m := &means{name: name, enter: func(ctx context.Context, state power.State) error {
		_, err := s.output(ctx, strings.Fields(cmp.Or(commands[state], "false")))
		return err
	}}
	for state := range commands {
		m.states = append(m.states, state)
	}
	slices.Sort(m.states)
	return m
}

// output runs a program of the site's or the system's, under the startd's own account.
func (s *startd) output(ctx context.Context, argv []string) (_ string, err error) {
	program := process.Program{Argv: argv, Env: os.Environ()}
	if program.Path, err = exec.LookPath(argv[0]); err == nil {
		err = program.Interpret("", s.tuned().scripts)
	}
	if err != nil {
		return "", err
	}
	return s.env.Reaper.Capture(ctx, program, "")
}

// slumber returns once the machine has slept and woken. Some means return before it sleeps, so the sign of that is time that
// passes with this process standing still. Nothing portable tells of it but the clock.
func slumber(ctx context.Context, state power.State, enter func(context.Context, power.State) error) error {
	const tick, standstill = 100 * time.Millisecond, 2 * time.Second
	patience := 2 * time.Minute
	if state >= power.Disk {
		patience = 10 * time.Minute
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result, last := make(chan error, 1), now()
	go func() { result <- enter(ctx, state) }()
	for slept, returned, awake := false, false, time.Duration(0); awake < patience; awake += tick {
		stopped, before := !flow.Pause(ctx, tick), last
		last = now()
		passed := last.Up - before.Up
		// On Linux, Go's clock does not count a suspension.
		if slept = slept || passed > standstill || passed-last.Wall.Sub(before.Wall) > standstill/4; slept && (returned || stopped) {
			return nil
		} else if stopped {
			return ctx.Err()
		}
		select {
		case err := <-result:
			if returned = true; err != nil {
				return err
			}
		default:
		}
	}
	return fmt.Errorf("it had not slept and woken after %v", patience)
}
