package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// Detached returns the attributes of a process that outlives its terminal. It has a hidden console, or
// each program that it ran would open a window.
func Detached() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	// An ssh server kills the Job Object of a connection that ends, but lets a process leave it.
	own := jobInformation[windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION](0, windows.JobObjectExtendedLimitInformation)
	if own.BasicLimitInformation.LimitFlags&windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0 {
		attributes.CreationFlags |= windows.CREATE_BREAKAWAY_FROM_JOB
	}
	return attributes
}

// RedirectStderr sends all further standard error, a panic's too, to a file, which it takes over.
func RedirectStderr(file *os.File) error {
	if err := windows.SetStdHandle(windows.STD_ERROR_HANDLE, windows.Handle(file.Fd())); err != nil {
		file.Close()
		return err
	}
	earlier := os.Stderr
	os.Stderr = file
	_ = earlier.Close() // a service has none
	return nil
}

// WithholdInherited does nothing, since Go passes on only the handles that it is told to.
func WithholdInherited() {}
