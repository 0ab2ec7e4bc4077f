package process

import "syscall"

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
