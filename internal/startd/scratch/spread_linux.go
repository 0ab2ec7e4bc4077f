package scratch

import "golang.org/x/sys/unix"

// topDir is the flag of `chattr +T`: directories made in this one are unrelated, and belong in different parts of the disk.
const topDir = 0x00020000

// Elsewhere has mkdir, and the calls after it, make their directories in a part of the disk that is little used, where the
// file system takes such advice. The flag does not stay on, since the search for a place costs more than a directory does.
func Elsewhere(parent string, mkdir func() error) error {
	fd, err := unix.Open(parent, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return mkdir()
	}
	defer unix.Close(fd)
	flags, err := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS)
	if err == nil && unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(flags|topDir)) == nil {
		defer unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(flags)) //nolint:errcheck // it was just allowed, and is harmless if it stays
	}
	return mkdir()
}
