//go:build unix

package chirp

import (
	"cmp"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/transfer"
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

// replace keeps the file's time, by which it still counts as an input.
func (h home) replace(name string, content io.Reader, like fs.FileInfo) error {
	draft := filepath.Join(filepath.Dir(name), ".kuntur-"+rand.Text())
	file, err := h.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer h.Remove(draft) //nolint:errcheck // it is gone once it has been renamed
	_, err = io.Copy(file, content)
	if err := cmp.Or(err, file.Chmod(like.Mode().Perm()), h.Chtimes(draft, time.Time{}, like.ModTime()), file.Sync(), file.Close()); err != nil {
		return err
	}
	defer transfer.SyncDir(filepath.Dir(file.Name()))
	return h.Rename(draft, name)
}
