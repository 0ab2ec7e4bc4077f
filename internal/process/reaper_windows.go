package process

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

const kill = syscall.SIGKILL

var errNoPool = fmt.Errorf("run a pool on Windows: %w", errors.ErrUnsupported)

// A Reaper cannot start anything on Windows, where only the tools that need no pool work.
type Reaper struct{}

// NewReaper returns the reaper.
func NewReaper() *Reaper { return &Reaper{} }

// Start fails.
func (*Reaper) Start(Program) (*Child, error) { return nil, errNoPool }

// Adopt fails.
func (*Reaper) Adopt(int, func() (int, error)) (*Child, error) { return nil, errNoPool }

// Follow fails.
func (*Reaper) Follow(int, func() (int, error)) (*Child, error) { return nil, errNoPool }

// Ended does nothing, since nothing is followed.
func (*Reaper) Ended(*Child, Exit) {}

// Orphaned does nothing, since nothing is followed.
func (*Reaper) Orphaned(*Child, int) {}

// Aside calls the function.
func (*Reaper) Aside(f func()) { f() }

// Become fails.
func (Credentials) Become() error { return errNoPool }

// Fork fails.
func Fork(Program) (int, error) { return 0, errNoPool }

// OwnPeakKB returns 0, since no child is charged for its parent's memory here.
func OwnPeakKB() int64 { return 0 }

// Signal ends the process, which is all that can be done to it.
func (c *Child) Signal(syscall.Signal) { Kill(c.Pid) }

// Kill ends a process, if there is one.
func Kill(pid int) {
	if process, err := os.FindProcess(pid); err == nil {
		_ = process.Kill()
	}
}

// KillGroup ends the leader alone.
func KillGroup(leader int) { Kill(leader) }

// SignalNamed knows no signals.
func SignalNamed(string) (syscall.Signal, bool) { return 0, false }
