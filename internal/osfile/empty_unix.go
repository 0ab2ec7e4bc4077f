//go:build unix

package osfile

import (
	"io/fs"
	"os"
	"path/filepath"
)

func staysWhenEmpty(string) bool { return false }

func plain(path string) string { return path }

func loosen(dir string) {
	// The walk visits a directory before it reads it, which is just when it has to be opened up.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal will say what still resists
		}
		return nil
	})
}
