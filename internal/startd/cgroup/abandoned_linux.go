package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A pool that is killed whole and never started again, as by a batch system or with its pid namespace, leaves empty
// cgroups, and the kernel has room for only 65,535. So a startd locks its own, and removes those that nobody has locked.

// lock fails with EBUSY if someone else's lock is in the way.
func lock(dir string, how int) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if unix.Flock(int(file.Fd()), how|unix.LOCK_NB) != nil {
		file.Close()
		return nil, &os.PathError{Op: "lock", Path: dir, Err: unix.EBUSY}
	}
	return file, nil
}

// occupy makes a pool's cgroup, which is safe from removeAbandoned until the file is closed.
func occupy(base string) (held *os.File, err error) {
	err = insist(func() error {
		if err := mkdir(base); err != nil {
			return err
		}
		held.Close()
		if held, err = lock(base, unix.LOCK_SH); errors.Is(err, unix.ENOENT) || err == nil && !exists(base, procsFile) {
			return unix.EBUSY // it was removed before the lock was taken
		}
		return err
	})
	return held, err
}

// removeAbandoned removes the cgroups beside base that are named like it, have no startd and hold no process.
func removeAbandoned(base string) {
	parent, prefix := filepath.Split(base[:len(base)-hashDigits])
	entries, _ := os.ReadDir(parent) // then there is nothing to do
	for _, entry := range entries {
		hash, ours := strings.CutPrefix(entry.Name(), prefix)
		if !ours || len(hash) != hashDigits || strings.Trim(hash, "0123456789abcdef") != "" {
			continue
		}
		if held, err := lock(filepath.Join(parent, entry.Name()), unix.LOCK_EX); err == nil {
			for _, dir := range subtree(held.Name()) {
				_ = os.Remove(dir) // the kernel refuses one that is in use
			}
			held.Close()
		}
	}
}
