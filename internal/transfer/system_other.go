//go:build !linux

package transfer

import (
	"errors"
	"io/fs"
	"time"
)

const canSyncFileSystems = false

func syncFileSystems(map[string]bool) error { return errors.ErrUnsupported }

// changeTime returns the present, so that no digest is remembered where a change could go unseen.
func changeTime(fs.FileInfo) time.Time { return time.Now() }
