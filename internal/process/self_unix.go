//go:build unix

package process

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// usualDescriptors is the limit before any call of [LimitDescriptors].
var usualDescriptors = sync.OnceValues(func() (limit syscall.Rlimit, _ error) {
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return limit, err
})

// LimitDescriptors sets how many files this process, and those that it starts, may have open; 0 undoes that.
// Where it may not have that many, it takes all that it may and returns an error.
func LimitDescriptors(most int64) error {
	usual, err := usualDescriptors()
	var limit syscall.Rlimit
	if err = cmp.Or(err, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)); err != nil || most <= 0 && limit == usual {
		return err
	}
	if most <= 0 {
		return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual)
	}
	if syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: uint64(most), Max: max(limit.Max, uint64(most))}) == nil {
		return nil
	}
	limit.Cur = limit.Max
	return cmp.Or(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit), fmt.Errorf("the system allows this process %d", limit.Max))
}

// Replace makes this process run another program, which inherits one file besides the standard ones. It returns only if it fails.
func Replace(path string, argv []string, inherited *os.File) error {
	if _, err := unix.FcntlInt(inherited.Fd(), unix.F_SETFD, 0); err != nil {
		return err
	}
	return syscall.Exec(path, argv, os.Environ())
}
