package chirp

import (
	"path/filepath"
	"sync"

	"github.com/kuntur-htc/kuntur/internal/osfile"
)

// unsharing keeps the second of two commands from replacing the copy that the first is writing to. One delegate serves both.
var unsharing sync.Mutex

// unshare replaces a file that has other names with a copy of its own.
func (h home) unshare(name string) error {
	unsharing.Lock()
	defer unsharing.Unlock()
	info, err := h.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || osfile.Links(filepath.Join(h.resolved, name)) == 1 {
		return nil // the command itself will meet the error, if it is one
	}
	shared, err := h.Open(name)
	if err != nil {
		return err
	}
	defer shared.Close()
	return h.replace(name, shared, info)
}
