//go:build unix

package delegate

import (
	"io/fs"
	"os"
	"syscall"
)

// identity tells a file from one that has replaced it. Device numbers may change at a boot, so it leaves them out.
func identity(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// lockExclusively waits for a lock that lasts until the file is closed, if its file system has locks.
func lockExclusively(file *os.File) { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }

func setUsualMask() { syscall.Umask(0o022) }
