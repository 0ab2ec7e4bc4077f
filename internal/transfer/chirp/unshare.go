package chirp

import (
	"cmp"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// replace keeps the file's time, by which it still counts as an input.
func (h home) replace(name string, content io.Reader, like fs.FileInfo) error {
	draft := filepath.Join(filepath.Dir(name), ".kuntur-"+rand.Text())
	file, err := h.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer h.Remove(draft) //nolint:errcheck // it is gone once it has been renamed
	_, err = io.Copy(file, content)
	if err := cmp.Or(err, file.Chmod(like.Mode().Perm()), osfile.CloseDated(h.Root, draft, file, like.ModTime(), true)); err != nil {
		return err
	}
	defer transfer.SyncDir(filepath.Dir(file.Name()))
	return h.Rename(draft, name)
}
