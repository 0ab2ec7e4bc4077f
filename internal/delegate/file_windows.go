package delegate

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// identity tells a file from one that has replaced it.
func identity(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
}

// tryLock takes no lock: one here would keep readers out too.
func tryLock(*os.File) bool { return true }

func setUsualMask() {}

func currentMask() fs.FileMode { return 0 }

func openForJob(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o666)
	return file, errors.Unwrap(err)
}
