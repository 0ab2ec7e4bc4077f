package run

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	// printedMark is in a directory whose files have all been printed. No other is ever cleared away, since its jobs may still run.
	printedMark = "printed"
	// keptFor is how long the output of a job that failed stays, for `kuntur logs` and the dashboard.
	keptFor = 7 * 24 * time.Hour
)

// makeStreamDir returns a place for output until it is printed. Machines that share a user's files share their home, but not /tmp.
func makeStreamDir() (string, error) {
	if cache, err := os.UserCacheDir(); err == nil && os.MkdirAll(filepath.Join(cache, "kuntur"), 0o700) == nil {
		clearOldStreams(filepath.Join(cache, "kuntur"))
		if dir, err := os.MkdirTemp(filepath.Join(cache, "kuntur"), "run-"); err == nil {
			return dir, nil
		}
	}
	return os.MkdirTemp("", "kuntur-run-")
}

// retireStreamDir is for when all output has been printed. What is left is that of the jobs that failed.
func retireStreamDir(dir string) error {
	if err := os.Remove(dir); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.WriteFile(filepath.Join(dir, printedMark), nil, 0o600)
}

// clearOldStreams leaves to the next sweep what it cannot read or remove.
func clearOldStreams(cache string) {
	dirs, _ := os.ReadDir(cache)
	for _, dir := range dirs {
		path := filepath.Join(cache, dir.Name())
		if mark, err := os.Stat(filepath.Join(path, printedMark)); err == nil && time.Since(mark.ModTime()) > keptFor {
			_ = os.RemoveAll(path)
		}
	}
}
