//go:build unix

package osfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Open opens a file to read it. It may be renamed or removed meanwhile. A FIFO does not wait for a writer.
func Open(path string) (*os.File, error) { return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) }

// Follow is [Open] for what may be a pipe, whose writer it waits for.
func Follow(path string) (*os.File, error) { return os.Open(path) }

// OpenFile is [os.OpenFile].
func OpenFile(path string, flags int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flags, mode)
}

// Rename is [os.Rename].
func Rename(from, to string) error { return os.Rename(from, to) }

// Remove is [os.Remove].
func Remove(path string) error { return os.Remove(path) }

// Outwait makes the call, which nothing here can be in the way of.
func Outwait(call func() error) error { return call() }

// Child returns the path of an entry that a directory was found to have.
func Child(dir, name string) string { return dir + "/" + name }

// Sync makes a file or a directory durable, unless it is gone or shuts out everyone.
func Sync(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		file, err = os.OpenFile(path, os.O_WRONLY, 0)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}

// Identity tells an open file from one that has replaced it. Device numbers may change at a boot, so it leaves them out.
func Identity(_ *os.File, info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// Links returns how many names a file has, or 0 if that cannot be told.
func Links(path string) int {
	var stat syscall.Stat_t
	_ = syscall.Lstat(path, &stat)
	return int(stat.Nlink)
}

// Mode returns the kind of an open file, and the permissions that a copy of it should have.
func Mode(_ *os.File, info fs.FileInfo) fs.FileMode { return info.Mode() }

// Hidden reports whether a file is hidden in some other way than by a dot at the start of the path's last part.
func Hidden(string) bool { return false }

// Errno returns the number of an error, or 0 if it has none.
func Errno(err error) int32 {
	errno, _ := errors.AsType[syscall.Errno](err)
	return int32(errno)
}

// Explain adds nothing here.
func Explain(_ string, err error) error { return err }

// CheckDrive returns nil: there are no drives here.
func CheckDrive(string) error { return nil }
