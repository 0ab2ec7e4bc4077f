package daemon

import (
	"os"
	"path/filepath"
)

// OpenLog opens a daemon's log to add to it. Only a file that is opened through a root can be renamed meanwhile, as rotation needs.
func OpenLog(path string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_APPEND | os.O_CREATE
	if dir, err := os.OpenRoot(filepath.Dir(path)); err == nil {
		defer dir.Close()
		if file, err := dir.OpenFile(filepath.Base(path), flags, 0o600); err == nil {
			return file, nil
		}
	}
	return os.OpenFile(path, flags, 0o600) // for a device or a link, and for an error that names the whole path
}
