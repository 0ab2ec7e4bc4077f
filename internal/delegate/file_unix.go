//go:build unix

package delegate

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// identity tells a file from one that has replaced it. Device numbers may change at a boot, so it leaves them out.
func identity(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// tryLock takes a lock that lasts until the file is closed, and is false only if someone else has it.
func tryLock(file *os.File) bool {
	return !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func setUsualMask() { syscall.Umask(0o022) }
