//go:build unix

package process

import "os/exec"

// RunGroup runs a command that has the attributes of [Detached], so that [KillGroup] reaches all that it starts.
func RunGroup(command *exec.Cmd) error { return command.Run() }
