package process

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Timer slack is how late the kernel may wake a thread that sleeps. While a Go process has work, a thread of its runtime
// sleeps for 20 microseconds at a time, and with the usual slack that costs a short job a fifth of its processor time.
// An unprivileged process can give that thread more slack only by inheriting it.
const usualSlack, daemonSlack = 50 * time.Microsecond, 400 * time.Microsecond

// lendSlack gives the calling thread the slack that a program is to inherit. That of a daemon passes to its delegates,
// but not to a job or anything else that has a session of its own.
func lendSlack(program Program) (undo func()) {
	slack := usualSlack
	if program.Daemon {
		slack = daemonSlack
	} else if !program.Session {
		return func() {}
	}
	runtime.LockOSThread()
	before, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	if err == nil {
		err = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
	}
	return func() {
		if err == nil {
			_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(before), 0, 0, 0) // it has just worked
		}
		runtime.UnlockOSThread()
	}
}
