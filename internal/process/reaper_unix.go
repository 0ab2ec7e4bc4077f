//go:build unix

package process

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/flow"
)

const kill = syscall.SIGKILL

// A Reaper waits for all the children of this process, in one thread however many there are.
// A process has at most one, and then uses os/exec only in [Reaper.Aside].
type Reaper struct {
	mu       sync.Mutex
	children map[int]*Child
	starting int               // calls of Adopt that have yet to learn their pid
	early    map[int]earlyExit // exits that may be theirs
	reaped   uint64
	wake     chan struct{}
}

// grip is empty: a child keeps its pid until it is reaped.
type grip struct{} //nolint:unused // Windows fills it

type earlyExit struct {
	Exit
	order uint64
}

// NewReaper starts the reaper.
func NewReaper() *Reaper {
	r := &Reaper{children: map[int]*Child{}, early: map[int]earlyExit{}, wake: make(chan struct{}, 1)}
	go r.reap()
	return r
}

func (r *Reaper) reap() {
	for {
		pid, exit, err := r.next()
		switch {
		case errors.Is(err, syscall.ECHILD):
			<-r.wake
		case err == nil && pid > 0:
			r.record(pid, exit)
			r.mu.Unlock()
			runtime.Gosched() // or whoever has been woken waits for this thread, which is about to block
		}
	}
}

func wait(options int) (pid int, _ Exit, _ error) {
	var status syscall.WaitStatus
	var usage syscall.Rusage
	pid, err := syscall.Wait4(-1, &status, options, &usage)
	return pid, exitOf(status, &usage), err
}

func (r *Reaper) record(pid int, exit Exit) {
	r.reaped++
	if child := r.children[pid]; child != nil {
		delete(r.children, pid)
		child.end(exit)
	} else if r.starting > 0 {
		r.early[pid] = earlyExit{exit, r.reaped}
	}
}

// Aside calls a function that may use os/exec. Meanwhile no child starts, and no child's end is heard of.
func (r *Reaper) Aside(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func exitOf(status syscall.WaitStatus, usage *syscall.Rusage) Exit {
	exit := Exit{
		BySignal: status.Signaled(), Code: status.ExitStatus(),
		User: time.Duration(usage.Utime.Nano()), System: time.Duration(usage.Stime.Nano()), PeakKB: peakKB(usage),
		TouchedKB: int64(usage.Minflt+usage.Majflt) * int64(os.Getpagesize()) / 1024, //nolint:unconvert // they are narrower on some systems
	}
	if exit.BySignal {
		exit.Code = int(status.Signal())
	}
	return exit
}

func peakKB(usage *syscall.Rusage) int64 {
	if runtime.GOOS == "darwin" {
		return int64(usage.Maxrss) / 1024 //nolint:unconvert // it is narrower on some systems
	}
	return int64(usage.Maxrss) //nolint:unconvert // likewise
}

// OwnPeakKB returns the most memory that this process has had.
func OwnPeakKB() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail with these arguments
	return peakKB(&usage)
}

// Start starts a child.
func (r *Reaper) Start(program Program) (*Child, error) {
	return r.adopt(func() (int, error) { return Fork(program) }, func(int) bool { return true })
}

// Adopt follows a child that start has another process make, even one that ends before start has returned
// its pid. That process is a user's, so the pid is believed only if it is a new child of that user's.
func (r *Reaper) Adopt(promised Promised, start func() (pid int, err error)) (*Child, error) {
	return r.adopt(start, func(pid int) bool { return r.children[pid] == nil && isChildOf(pid, promised.UID) })
}

// Disown does nothing here, where a sweep finds a child that was promised and never told of.
func (*Reaper) Disown(*Child) {}

func (r *Reaper) adopt(start func() (pid int, err error), genuine func(pid int) bool) (*Child, error) {
	r.mu.Lock()
	r.starting++
	began := r.reaped
	r.mu.Unlock()
	pid, err := start()
	r.mu.Lock()
	defer r.mu.Unlock()
	early, ended := r.early[pid]
	if r.starting--; r.starting == 0 {
		clear(r.early)
	}
	if err != nil {
		return nil, err
	}
	delete(r.early, pid)
	child := &Child{Pid: pid, done: make(chan struct{})}
	if ended && early.order > began {
		child.end(early.Exit)
		return child, nil
	}
	if !genuine(pid) {
		return nil, fmt.Errorf("process %d is not the one that was started", pid)
	}
	r.children[pid] = child
	flow.Signal(r.wake)
	return child, nil
}

// Fork starts a process that the caller does not wait for.
func Fork(program Program) (pid int, err error) {
	defer lendSlack(program)()
	return program.Cgroup.Fork(program.Path, program.Argv, &syscall.ProcAttr{
		Dir: program.Dir, Env: program.Env, Sys: attributes(program),
		Files: []uintptr{program.Stdin.Fd(), program.Stdout.Fd(), program.Stderr.Fd()},
	})
}

// Signal sends a signal, unless the process has ended.
func (c *Child) Signal(signal syscall.Signal) {
	select {
	case <-c.done:
	default:
		_ = syscall.Kill(c.Pid, signal) // it fails only for a process that has just ended
	}
}

// Kill ends a process, if there is one.
func Kill(pid int) { _ = syscall.Kill(pid, kill) }

// KillGroup ends every process of the group that a session's leader began.
func KillGroup(leader int) { Kill(-leader) }

// SignalNamed returns the signal for a name such as SIGTERM.
func SignalNamed(name string) (syscall.Signal, bool) {
	signal := unix.SignalNum(name)
	return signal, signal != 0
}

// Notify has a channel hear when this process is sent a signal that [SignalNamed] knows.
func Notify(heard chan<- os.Signal, name string) { signal.Notify(heard, unix.SignalNum(name)) }

// Freeze stops or continues one process, and reports whether there was one.
func Freeze(pid int, frozen bool) bool {
	if frozen {
		return syscall.Kill(pid, syscall.SIGSTOP) == nil
	}
	return syscall.Kill(pid, syscall.SIGCONT) == nil
}
