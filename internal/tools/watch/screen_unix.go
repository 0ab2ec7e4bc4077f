//go:build unix

package watch

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// canTakeOver is false for a command in the background, which would be stopped for trying.
func canTakeOver(terminal *os.File) bool {
	front, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err != nil || front == syscall.Getpgrp()
}

func notifyResume(resumed chan<- os.Signal) { signal.Notify(resumed, syscall.SIGCONT) }

// suspend does what Ctrl-Z would have, and returns when the command is continued.
func suspend(resumed <-chan os.Signal) {
	_ = syscall.Kill(0, syscall.SIGTSTP) // a process may always signal its own group
	select {
	case <-resumed:
	case <-time.After(250 * time.Millisecond): // with no shell to continue it, the signal is dropped
	}
}
