package transfer

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A linker gives a finished job's files their new names without copying them, where nobody could tell the result from a copy.
type linker struct {
	scratch string          // with no link on the way, and a slash at the end; "" until it is needed
	named   string          // as it was given
	plain   map[string]bool // directories that are on the sandbox's file system, and pass nothing on to new files
}

func newLinker(scratch string) *linker { return &linker{named: scratch, plain: map[string]bool{}} }

// link reports whether it has made target, which did not exist, a file with this mode and the content of source.
func (k *linker) link(source *os.File, target string, mode fs.FileMode) bool {
	var stat unix.Stat_t
	fd := int(source.Fd())
	if unix.Fstat(fd, &stat) != nil || stat.Mode != unix.S_IFREG|uint32(mode) || stat.Nlink != 1 || !isOwn(&stat) {
		return false
	}
	if !k.takes(filepath.Dir(target), stat.Dev) || !isEmptyList(unix.Flistxattr(fd, nil)) {
		return false
	}
	// The job may have left a symbolic link to a file that lives on.
	name, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	if err != nil || !k.holds(name) {
		return false
	}
	return unix.Futimes(fd, nil) == nil && unix.Link(name, target) == nil
}

func (k *linker) takes(dir string, device uint64) bool {
	plain, known := k.plain[dir]
	var stat unix.Stat_t
	if !known && unix.Stat(dir, &stat) == nil {
		plain = stat.Dev == device && int(stat.Gid) == os.Getegid() && isEmptyList(unix.Listxattr(dir, nil))
		k.plain[dir] = plain
	}
	return plain
}

func (k *linker) holds(name string) bool {
	if strings.HasPrefix(name, k.named+"/") { // the kernel's name has no link in it
		return true
	}
	if k.scratch == "" {
		above, err := filepath.EvalSymlinks(filepath.Dir(k.named))
		if err != nil {
			return false
		}
		k.scratch = filepath.Join(above, filepath.Base(k.named)) + "/"
	}
	return strings.HasPrefix(name, k.scratch)
}

func isOwn(stat *unix.Stat_t) bool {
	return int(stat.Uid) == os.Geteuid() && int(stat.Gid) == os.Getegid()
}

// isEmptyList is given a listing of extended attributes, which is where access lists, labels and layouts are kept.
func isEmptyList(size int, err error) bool { return err == nil && size == 0 }
