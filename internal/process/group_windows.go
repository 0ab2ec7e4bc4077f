package process

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// RunGroup runs a command that has the attributes of [Detached], so that [KillGroup] reaches all that it starts.
func RunGroup(command *exec.Cmd) error {
	command.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED
	if cancel := command.Cancel; cancel != nil { // it may come before there is a group
		command.Cancel = func() error { defer Kill(command.Process.Pid); return cancel() }
	}
	if err := command.Start(); err != nil {
		return err
	}
	pid := command.Process.Pid
	defer leaderEnded(pid)
	handle, err := windows.OpenProcess(allAccess, false, uint32(pid))
	if err == nil {
		defer closeHandle(handle)
		if err = beginSession(pid, handle, false); err == nil {
			err = suspend(handle, false)
		}
	}
	if err != nil {
		Kill(pid)
	}
	return cmp.Or(err, command.Wait())
}

// EndingSignal returns SIGKILL for a command that this package killed.
func EndingSignal(state *os.ProcessState) (_ syscall.Signal, signalled bool) {
	return kill, state.Sys().(syscall.WaitStatus).ExitCode == killedStatus
}
