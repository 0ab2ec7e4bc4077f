//go:build unix

package chirp

import (
	"os"
	"syscall"
)

// unshare replaces a file that has other names with a copy of its own.
func (h home) unshare(name string) error {
	info, err := h.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Nlink == 1 {
		return nil // the command itself will meet the error, if it is one
	}
	shared, err := h.Open(name)
	if err != nil {
		return err
	}
	defer shared.Close()
	// Of two commands at once, the second must not replace the copy that the first is writing to.
	if err := syscall.Flock(int(shared.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if now, err := h.Lstat(name); err != nil || !os.SameFile(now, info) {
		return err
	}
	return h.replace(name, shared, info)
}
