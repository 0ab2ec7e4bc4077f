package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// CanHandOver is whether a process can start a child for its parent to reap.
const CanHandOver = true

func attributes(program Program) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: program.Session, Setctty: program.Terminal}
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

// next waits for a child to end. If it reaps one, it returns with the lock held: a pid is then always either
// a child's or on record.
func (r *Reaper) next() (pid int, exit Exit, err error) {
	if err := unix.Waitid(unix.P_ALL, 0, nil, unix.WEXITED|unix.WNOWAIT, nil); err != nil {
		return 0, exit, err
	}
	r.mu.Lock()
	if pid, exit, err = wait(syscall.WNOHANG); err != nil || pid <= 0 {
		r.mu.Unlock()
	}
	return pid, exit, err
}

func isChildOf(pid, uid int) bool {
	if pid <= 1 || unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT|unix.WNOHANG, nil) != nil {
		return false
	}
	return runsAs(pid, uid)
}

func runsAs(pid, uid int) bool {
	if uid == os.Getuid() {
		return true
	}
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	return bytes.Contains(status, fmt.Appendf(nil, "\nUid:\t%d\t", uid))
}

// Harden keeps other processes of the same user from reading or steering this one.
func Harden() { _ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
