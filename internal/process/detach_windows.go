package process

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// Detached returns the attributes of a process that outlives its terminal.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}

// RedirectStderr fails, since only a pool needs it.
func RedirectStderr(string) error { return errNoPool }

// WithholdInherited does nothing, since Go passes on only the handles that it is told to.
func WithholdInherited() {}
