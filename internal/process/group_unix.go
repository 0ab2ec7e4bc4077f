//go:build unix

package process

import (
	"os"
	"os/exec"
	"syscall"
)

// RunGroup runs a command that has the attributes of [Detached], so that [KillGroup] reaches all that it starts.
func RunGroup(command *exec.Cmd) error { return command.Run() }

// EndingSignal returns the signal that ended a command, if one did.
func EndingSignal(state *os.ProcessState) (_ syscall.Signal, signalled bool) {
	status := state.Sys().(syscall.WaitStatus)
	return status.Signal(), status.Signaled()
}
