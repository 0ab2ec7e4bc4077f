//go:build !windows

package cmdline

import "os/exec"

// Adapt has nothing to do where the kernel runs scripts.
func Adapt(*exec.Cmd, Rules) {}
