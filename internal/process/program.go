package process

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/osfile"
)

// CopyProgram puts a copy of a program at a path, where no half of it is ever seen.
func CopyProgram(from, to string, mode fs.FileMode) error {
	if from == to {
		return nil
	}
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if holds(to, program) { // a virus scanner would take its time over a new file
		return os.Chmod(to, mode)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(to+".new", program, 0o700); err != nil {
		return err
	}
	makeWay(to)
	return cmp.Or(os.Chmod(to+".new", mode), osfile.Rename(to+".new", to))
}

func holds(path string, content []byte) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(content)) {
		return false
	}
	old, _ := os.ReadFile(path)
	return bytes.Equal(old, content)
}
