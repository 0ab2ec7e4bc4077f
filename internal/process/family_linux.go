package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// CanHandOver is whether a process can start a child for its parent to reap.
const CanHandOver = true

func attributes(program Program) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: program.Session}
	if program.ForParent {
		attributes.Cloneflags = syscall.CLONE_PARENT
	}
	return attributes
}

// AdoptOrphans makes this process the parent of any descendant whose own parent dies.
func AdoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// Self returns a path that runs this very program, even after its file has been replaced.
func Self() (string, error) { return "/proc/self/exe", nil }

// SetName sets the name that ps and top show, which would otherwise be that of [Self].
func SetName(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }
