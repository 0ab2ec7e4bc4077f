//go:build unix

package delegate

import (
	"io/fs"
	"syscall"
)

// footprint returns the bytes that a file adds to those seen so far. It notes in linked those that have other names.
func footprint(info fs.FileInfo, linked map[uint64]bool) int64 {
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Nlink > 1 {
		if linked[stat.Ino] {
			return 0
		}
		linked[stat.Ino] = true
	}
	return min(info.Size(), stat.Blocks*512)
}
