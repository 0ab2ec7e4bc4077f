package osfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Empty removes all that is in a directory, whatever modes, attributes or access lists a job left on it. It follows no
// link or junction. It tries once, and its error names a file that resists.
func Empty(dir string) error {
	if err := removeContents(dir); err == nil && !staysWhenEmpty(dir) {
		return nil
	}
	loosen(dir)
	err := removeContents(dir)
	if resists, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot remove %s: %w", plain(resists.Path), Cause(resists.Path, err))
	}
	return err
}

func removeContents(dir string) error {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // the job has removed or replaced it, and there is nothing in it to remove
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if failed := os.RemoveAll(Child(dir, entry.Name())); err == nil {
			err = failed
		}
	}
	return err
}
