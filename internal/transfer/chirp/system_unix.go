//go:build unix

package chirp

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// describe does not follow a link at the end of the path.
func describe(path string) (string, error) {
	var s unix.Stat_t
	err := unix.Lstat(path, &s)
	date := func(t unix.Timespec) string { return time.Unix(t.Unix()).Format(time.ANSIC) }
	return fmt.Sprintf(statFormat,
		s.Dev, s.Ino, s.Mode, s.Nlink, s.Uid, s.Gid, s.Rdev, s.Size, s.Blksize, s.Blocks, date(s.Atim), date(s.Mtim), date(s.Ctim)), err
}

func describeFileSystem(path string) (string, error) {
	var s unix.Statfs_t
	err := unix.Statfs(path, &s)
	return fmt.Sprintf(statfsFormat,
		s.Type, s.Bsize, s.Blocks, s.Bfree, s.Bavail, s.Files, s.Ffree), err
}

func access(path, letters string) error {
	var mode uint32
	for _, letter := range letters {
		bit, known := map[rune]uint32{'r': unix.R_OK, 'w': unix.W_OK, 'x': unix.X_OK, 'f': unix.F_OK}[letter]
		if mode |= bit; !known {
			return fmt.Errorf("the mode %q is not made of r, w, x and f", letters)
		}
	}
	return unix.Access(path, mode)
}
