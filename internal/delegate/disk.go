package delegate

import (
	"context"
	"io/fs"
	"path/filepath"
)

// diskKB returns the size of all that can be read under a directory. It follows no link, and counts neither the holes
// in a file nor its further names.
func diskKB(ctx context.Context, dir string) int64 {
	var bytes int64
	linked := map[uint64]bool{}
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += footprint(info, linked)
			}
		}
		return ctx.Err()
	})
	return (bytes + 1023) / 1024
}
