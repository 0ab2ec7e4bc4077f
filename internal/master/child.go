package master

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// A daemon that lasted this long was not in a crash loop.
	healthyAfter = 10 * time.Second
	// So many quick deaths in a row are restarted at once, before the pauses begin.
	freeRestarts = 5
	longestPause = 30 * time.Second
	stopPatience = 20 * time.Second
)

// A child is one daemon, through all its restarts, until it is told to stop.
type child struct {
	*master
	name    string
	started chan error // how its first start went
	cancel  context.CancelFunc
	ended   chan struct{}
	harsher chan struct{} // has a token when the manner has changed

	// Guarded by the master's roster.
	manner  daemon.Manner // 0 while it is to run
	line    *daemon.Line  // nil between two processes
	pid     int
	serving bool
}

// supervise starts a daemon. It is called with the roster locked.
func (m *master) supervise(name string) *child {
	ctx, cancel := context.WithCancel(context.Background())
	c := &child{master: m, name: name, started: make(chan error, 1), cancel: cancel, ended: make(chan struct{}), harsher: make(chan struct{}, 1)}
	m.children[name] = c
	go func() {
		c.keepRunning(ctx)
		m.change(func() { delete(m.children, name) })
		close(c.ended)
	}()
	return c
}

// stop orders the daemon to end, and reports whether it will.
func (c *child) stop(how way) bool {
	c.roster.Lock()
	defer c.roster.Unlock()
	manner := how.manner
	switch {
	case how.untilOn && c.wanted[c.name]:
		return false
	case how.drained && c.name == layout.Startd:
		manner = daemon.Peaceful
	case manner == daemon.Graceful && c.manner == daemon.Peaceful && !how.force: // as in HTCondor
		return true
	}
	if c.name != layout.Startd && (c.name != layout.Schedd || manner != daemon.Peaceful) {
		manner = max(manner, daemon.Prompt) // it has no jobs to wait for
	}
	if manner > c.manner {
		c.manner = manner
		c.cancel()
		flow.Signal(c.harsher)
	}
	return true
}

func (c *child) keepRunning(ctx context.Context) {
	for deaths := 0; flow.Pause(ctx, restartPause(deaths)); deaths++ {
		began := time.Now()
		exit, err := c.runOnce()
		switch {
		case ctx.Err() != nil:
			return
		case !exit.BySignal && exit.Code == daemon.RevokedStatus:
			c.end(wire.ErrRevoked)
			return
		case err != nil && (!exit.BySignal || deaths >= freeRestarts): // to be killed is no verdict on the configuration
			c.report(err)
			c.logger.Error("cannot start a daemon", "daemon", c.name, "error", err)
		case !exit.BySignal && exit.Code == daemon.IdleStatus:
			c.end(daemon.ErrIdle)
			return
		default:
			c.logger.Warn("a daemon ended", "daemon", c.name, "by_signal", exit.BySignal, "code", exit.Code)
		}
		metrics.Restarts.AddTo(layout.Title(c.name), 1)
		if time.Since(began) > healthyAfter {
			deaths = 0
		}
	}
}

func restartPause(deaths int) time.Duration {
	if deaths <= freeRestarts {
		return 0
	}
	return min(100*time.Millisecond<<min(deaths-freeRestarts, 16), longestPause)
}

// report passes on how the first start went. Later ones only go to the log.
func (c *child) report(err error) {
	select {
	case c.started <- err:
	default:
	}
}

// runOnce returns when the daemon has ended and all that it started is dead.
func (c *child) runOnce() (process.Exit, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	line, first := daemon.NewLine(), make(chan error, 1)
	c.changing.Lock() // so that it starts with the configuration in force, and hears of the next
	cfg := c.accepted[c.name]
	running, lifeline, answers, err := c.start(layout.Of(cfg).LogFile(c.name))
	if err == nil {
		c.change(func() {
			c.line, c.pid = line, running.Pid
			wait := line.Begin(ctx, &wire.Command{Verb: daemon.Start, Body: cfg.Freeze(), Arguments: c.negotiation()})
			go func() { first <- c.outcome(wait()) }()
		})
	}
	c.changing.Unlock()
	if err != nil {
		return process.Exit{}, err
	}
	defer c.change(func() { c.line, c.pid, c.serving = nil, 0, false })
	defer c.killStrays(c.name, running.Pid)
	defer lifeline.Close()
	go carry(ctx, line, lifeline, answers)

	var overdue <-chan time.Time
	for manner := daemon.Manner(0); ; {
		select {
		case err := <-first:
			if err != nil {
				defer time.AfterFunc(stopPatience, running.Kill).Stop()
				return running.Wait(), err
			}
			first = nil
			c.change(func() { c.serving = true })
			c.report(nil)
		case <-c.harsher:
			c.change(func() { manner = c.manner })
			line.Begin(ctx, &wire.Command{Verb: daemon.Stop, Arguments: map[string]string{"manner": manner.String()}})
			switch manner {
			case daemon.Peaceful:
				overdue = nil
			case daemon.Graceful:
				overdue = time.After(c.settings.Load().gracefulTimeout)
			default:
				overdue = time.After(stopPatience)
			}
		case <-overdue:
			if manner == daemon.Graceful {
				c.stop(way{manner: daemon.Fast})
			} else {
				running.Kill()
			}
		case <-running.Done():
			if first != nil {
				err = <-first
			}
			return running.Wait(), err
		}
	}
}

// carry joins a line to a daemon's standard input and output, until the daemon has closed that.
func carry(ctx context.Context, line *daemon.Line, lifeline, answers *os.File) {
	defer line.Close()
	defer answers.Close()
	go line.Commands.Drain(ctx, flow.OneByOne(func(command *wire.Command) error { //nolint:errcheck // it fails only if the daemon has gone
		_, err := protodelim.MarshalTo(lifeline, command)
		return err
	}))
	for reader := bufio.NewReader(answers); ; {
		answer := &wire.Answer{}
		if daemon.Framing.UnmarshalFrom(reader, answer) != nil {
			return
		}
		line.Hear(answer)
	}
}

// outcome returns how a start went.
func (c *child) outcome(answer *wire.Answer, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("%s ended without a word; see %s", c.name, layout.Of(c.env.Current()).LogFile(c.name))
	case answer.Failure != "":
		return fmt.Errorf("%s: %s", c.name, strings.ReplaceAll(answer.Failure, "\n", "; "))
	}
	return nil
}

// start returns the daemon with the master's ends of its standard input and output.
func (c *child) start(log string) (_ *process.Child, lifeline, answer *os.File, err error) {
	program := process.Program{Path: c.binary.own, Argv: []string{c.name}, Env: os.Environ(), Session: true, Daemon: true}
	var failures [3]error
	program.Stdin, lifeline, failures[0] = os.Pipe()
	answer, program.Stdout, failures[1] = os.Pipe()
	program.Stderr, failures[2] = daemon.OpenLog(log)
	defer program.Stdin.Close()
	defer program.Stdout.Close()
	defer program.Stderr.Close()

	c.mu.Lock() // or another daemon's end could find this one and take it for a stray
	defer c.mu.Unlock()
	var running *process.Child
	if err = errors.Join(failures[:]...); err == nil {
		running, err = c.reaper.Start(program)
	}
	if err != nil {
		lifeline.Close()
		answer.Close()
		return nil, nil, nil, err
	}
	c.sessions[running.Pid] = true
	return running, lifeline, answer, nil
}

// killStrays kills what a daemon that has ended leaves behind: its delegates, and a startd's jobs.
func (m *master) killStrays(name string, session int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sessions, session)
	process.KillGroup(session)
	if name != layout.Startd && name != layout.Starter {
		return
	}
	_, err := process.KillAll(func() (strays []int, _ error) {
		members, err := m.scanner.Scan(func(session int) bool { return m.sessions[session] })
		for _, member := range members {
			if member.Via == 0 {
				strays = append(strays, member.Pid)
			}
		}
		return strays, err
	})
	if err != nil {
		m.logger.Error("cannot list processes", "error", err)
	}
}

// spareEarlierChildren keeps what this process started before it became the master, as a container's entry
// script may have, from being taken for strays.
func (m *master) spareEarlierChildren() {
	members, _ := m.scanner.Scan(func(int) bool { return false }) // killStrays reports a failure
	for _, member := range members {
		m.sessions[member.Session] = true
	}
}
