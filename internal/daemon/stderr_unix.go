//go:build unix

package daemon

import (
	"os"

	"golang.org/x/sys/unix"
)

func becomeStderr(file *os.File) error { return unix.Dup2(int(file.Fd()), unix.Stderr) }
