//go:build unix

package spool

import (
	"io/fs"
	"syscall"
)

// links returns how many names a file has.
func links(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }
