package process

import (
	"syscall"
	"time"
)

// CanHandOver is whether a process can start a child for its parent to reap.
const CanHandOver = false

// StatusOf knows of no process.
func StatusOf(int) (Status, bool) { return Status{}, false }

// Uptime returns the time of day, as the one clock here that is known to count time asleep.
func Uptime() time.Duration { return time.Duration(time.Now().UnixNano()) }

func attributes(program Program) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: program.Session, Setctty: program.Terminal}
}

// next waits for a child to end. If it reaps one, it returns with the lock held.
func (r *Reaper) next() (pid int, exit Exit, err error) {
	if pid, exit, err = wait(0); err == nil && pid > 0 {
		r.mu.Lock()
	}
	return pid, exit, err
}

// isChildOf is false, since no other process can start a child for this one.
func isChildOf(int, int) bool { return false }

// runsAs takes a launcher at its word.
func runsAs(int, int) bool { return true }
