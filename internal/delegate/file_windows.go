package delegate

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"

	"github.com/kuntur-htc/kuntur/internal/osfile"
)

// lockable is the access that a log is opened with. The right to append is not enough for [tryLock].
const lockable = os.O_RDWR

// afterAppend is where to seek from to learn where a write has ended. Appending need not move a handle's position.
const afterAppend = io.SeekEnd

// tryLock takes a lock that lasts until the file is closed, and is false only if someone else has it. A lock keeps
// readers out of the bytes that it covers, so this one is far beyond any log's end.
func tryLock(file *os.File) bool {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	return !errors.Is(windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: 1 << 30}), windows.ERROR_LOCK_VIOLATION)
}

func setUsualMask() {}

func currentMask() fs.FileMode { return 0 }

func openForJob(path string, flags int) (*os.File, error) {
	file, err := osfile.OpenFile(path, flags, 0o666)
	return file, osfile.Cause(path, err)
}
