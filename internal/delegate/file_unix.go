//go:build unix

package delegate

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// lockable is the access that a log is opened with, for [tryLock].
const lockable = os.O_WRONLY

// afterAppend is where to seek from to learn where a write has ended.
const afterAppend = io.SeekCurrent

// tryLock takes a lock that lasts until the file is closed, and is false only if someone else has it.
func tryLock(file *os.File) bool {
	return !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func setUsualMask() { syscall.Umask(0o022) }

// currentMask must not be called while files are being made.
func currentMask() fs.FileMode {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}

// openForJob opens a file that only a job will use, and so keeps it from Go's poller, which would cost five calls.
func openForJob(path string, flags int) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC, 0o666)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return nil, err
		}
	}
}
