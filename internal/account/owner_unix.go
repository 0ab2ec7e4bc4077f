//go:build unix

package account

import (
	"io/fs"
	"syscall"
)

// Owner returns the user id of a file's owner.
func Owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// withoutDomain keeps the whole name, since the system knows the user by no other.
func withoutDomain(name string) string { return name }
