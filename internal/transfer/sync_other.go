//go:build !linux

package transfer

import "errors"

const canSyncFileSystems = false

func syncFileSystems(map[string]bool) error { return errors.ErrUnsupported }
