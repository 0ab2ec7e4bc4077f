package master

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/layout"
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

// A child is one daemon, through all its restarts.
type child struct {
	*master
	name    string
	started chan error      // how its first start went
	orders  chan chan error // to reconfigure, each with where to say how it went
	cancel  context.CancelFunc
	ended   chan struct{}
}

func (m *master) supervise(name string) *child {
	ctx, cancel := context.WithCancel(context.Background())
	c := &child{master: m, name: name, started: make(chan error, 1), orders: make(chan chan error), cancel: cancel, ended: make(chan struct{})}
	go c.keepRunning(ctx)
	return c
}

func (c *child) stop() {
	c.cancel()
	<-c.ended
}

func (c *child) keepRunning(ctx context.Context) {
	defer close(c.ended)
	for deaths := 0; flow.Pause(ctx, restartPause(deaths)); deaths++ {
		began := time.Now()
		exit, err := c.runOnce(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case !exit.BySignal && exit.Code == daemon.RevokedStatus:
			c.master.stop(wire.ErrRevoked)
			return
		case err != nil:
			c.report(err)
			c.logger.Error("cannot start a daemon", "daemon", c.name, "error", err)
		case !exit.BySignal && exit.Code == daemon.IdleStatus:
			c.master.stop(daemon.ErrIdle)
			return
		default:
			c.logger.Warn("a daemon ended", "daemon", c.name, "by_signal", exit.BySignal, "code", exit.Code)
		}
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
func (c *child) runOnce(ctx context.Context) (process.Exit, error) {
	running, lifeline, answer, err := c.start()
	if err != nil {
		return process.Exit{}, err
	}
	defer c.killStrays(c.name, running.Pid)
	defer lifeline.Close()
	defer answer.Close()
	defer context.AfterFunc(ctx, func() {
		_, _ = lifeline.Write([]byte{daemon.Stop}) // it fails only if the daemon has gone anyway
		time.AfterFunc(stopPatience, running.Kill)
	})()

	answers := bufio.NewReader(answer)
	if err := c.hear(answers); err != nil {
		return running.Wait(), err
	}
	c.report(nil)
	for {
		select {
		case <-running.Done():
			return running.Wait(), nil
		case result := <-c.orders:
			_, _ = lifeline.Write([]byte{daemon.Reconfigure}) // if that fails, so does the answer
			result <- c.hear(answers)
		}
	}
}

func (c *child) hear(answers *bufio.Reader) error {
	switch line, _ := answers.ReadString('\n'); strings.TrimSpace(line) {
	case daemon.Ready:
		return nil
	case "":
		return fmt.Errorf("%s ended without a word; see %s", c.name, c.dirs.LogFile(c.name))
	default:
		return fmt.Errorf("%s: %s", c.name, strings.TrimSpace(line))
	}
}

func (c *child) reconfigure(ctx context.Context) error {
	result := make(chan error, 1)
	select {
	case c.orders <- result:
		return <-result
	case <-time.After(time.Second):
		return nil // it is between two starts, and the next reads the configuration anyway
	case <-ctx.Done():
		return ctx.Err()
	}
}

// start returns the daemon with the master's ends of its standard input and output.
func (c *child) start() (_ *process.Child, lifeline, answer *os.File, err error) {
	program := process.Program{Argv: []string{c.name}, Env: os.Environ(), Session: true}
	var failures [4]error
	program.Path, failures[0] = process.Self()
	program.Stdin, lifeline, failures[1] = os.Pipe()
	answer, program.Stdout, failures[2] = os.Pipe()
	program.Stderr, failures[3] = c.openLog(c.name)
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
