package delegate

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/osfile"
)

// diskKB returns the size of all that can be read under a directory. It follows no link, and counts neither the holes
// in a file nor its further names.
func diskKB(ctx context.Context, dir string) int64 {
	used := usage{linked: map[uint64]bool{}}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			used.add(path, entry)
		}
		return ctx.Err()
	})
	return used.kb()
}

// lastDiskKB is [diskKB] for a sandbox whose job has ended. If that is done with, and holds only a few small files, it
// removes them too, which is quicker than another task to do so.
func lastDiskKB(ctx context.Context, dir string, done bool) int64 {
	const fewFiles, fewBytes = 8, 1 << 20
	entries, err := os.ReadDir(dir)
	if !done || err != nil || len(entries) > fewFiles || !isDir(dir) || slices.ContainsFunc(entries, fs.DirEntry.IsDir) {
		return diskKB(ctx, dir)
	}
	used := usage{linked: map[uint64]bool{}}
	for _, entry := range entries {
		used.add(filepath.Join(dir, entry.Name()), entry)
	}
	for i := 0; i < len(entries) && used.bytes < fewBytes; i++ {
		_ = os.Remove(osfile.Child(dir, entries[i].Name())) // the startd sees to whatever is left
	}
	return used.kb()
}

// isDir is false for a link to a directory.
func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

type usage struct {
	bytes  int64
	linked map[uint64]bool
}

func (u *usage) add(path string, entry fs.DirEntry) {
	if !entry.Type().IsRegular() {
		return
	}
	// Windows lists a file that is being written with the size that it had when it was opened.
	if info, err := os.Lstat(path); err == nil {
		u.bytes += footprint(info, u.linked)
	}
}

func (u *usage) kb() int64 { return (u.bytes + 1023) / 1024 }
