//go:build unix

package process

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Detached returns the attributes of a process that outlives its terminal.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// RedirectStderr sends all further standard error, a panic's too, to a file, which it takes over.
func RedirectStderr(file *os.File) error {
	defer file.Close()
	return unix.Dup2(int(file.Fd()), syscall.Stderr)
}

// WithholdInherited keeps the descriptors that this process inherited from reaching those that it starts.
// A pool that held one would keep its starter's pipe or lock open for as long as it ran.
func WithholdInherited() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
