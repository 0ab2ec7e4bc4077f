//go:build unix

package daemon

import "os"

// OpenLog opens a daemon's log to add to it.
func OpenLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}
