//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// stopwatchName is the argv[0] under which this program is a stopwatch.
const stopwatchName = "scale_stopwatch"

// A stopwatch runs and times tools from a process and a session of its own, as a user's shell would.
// In this process, their times would include waiting behind the fleet's thousands of goroutines.
type stopwatch struct {
	process *exec.Cmd
	client  *rpc.Client
	spent   atomic.Int64 // the tools' processor time
}

// An Errand is a tool to run.
type Errand struct {
	Path, Dir string
	Args, Env []string
	As        *syscall.SysProcAttr
}

// A Lap is how an errand went.
type Lap struct {
	Stdout, Stderr string
	Took, Spent    time.Duration
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

func startStopwatch() (*stopwatch, error) {
	process := &exec.Cmd{Path: "/proc/self/exe", Args: []string{stopwatchName}, Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	errands, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	laps, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return nil, err
	}
	return &stopwatch{process: process, client: rpc.NewClient(pipes{laps, errands})}, nil
}

// close waits for the tools that are still running, so it follows the end of their pool.
func (w *stopwatch) close() error { return errors.Join(w.client.Close(), w.process.Wait()) }

func (w *stopwatch) run(ctx context.Context, tool *exec.Cmd) (Lap, error) {
	var lap Lap
	select {
	case call := <-w.client.Go("Runner.Run", Errand{tool.Path, tool.Dir, tool.Args, tool.Env, tool.SysProcAttr}, &lap, nil).Done:
		w.spent.Add(int64(lap.Spent))
		return lap, call.Error
	case <-ctx.Done():
		return Lap{}, context.Cause(ctx)
	}
}

// A Runner is the stopwatch's own end.
type Runner struct{}

// Run carries out an errand.
func (Runner) Run(errand Errand, lap *Lap) (err error) {
	stderr := &strings.Builder{}
	tool := &exec.Cmd{Path: errand.Path, Dir: errand.Dir, Args: errand.Args, Env: errand.Env, SysProcAttr: errand.As, Stderr: stderr}
	began := time.Now()
	if lap.Stdout, err = rig.Output(tool); err == nil {
		lap.Stderr, lap.Took, lap.Spent = stderr.String(), time.Since(began), tool.ProcessState.UserTime()+tool.ProcessState.SystemTime()
	}
	return err
}

// servedAsStopwatch does that job, if the program was started for it.
func servedAsStopwatch() bool {
	if os.Args[0] != stopwatchName {
		return false
	}
	_ = rpc.Register(Runner{}) // the type is fit for it
	rpc.ServeConn(pipes{os.Stdin, os.Stdout})
	return true
}
