//go:build unix

package account

import (
	"io/fs"
	"syscall"
)

// Owner returns the user id of a file's owner.
func Owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
