package delegate

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyASmallSandboxThatIsDoneWithGoesAsItIsMeasured(t *testing.T) {
	for name, c := range map[string]struct {
		kb                 int
		done, linked, goes bool
	}{
		"small":        {kb: 8, done: true, goes: true},
		"still wanted": {kb: 8},
		"large":        {kb: 2048, done: true},
		"a link now":   {kb: 8, done: true, linked: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir, want := t.TempDir(), int64(c.kb)
			file := filepath.Join(dir, "result")
			err := os.WriteFile(file, make([]byte, c.kb<<10), 0o600)
			if link := filepath.Join(t.TempDir(), "scratch"); c.linked {
				err, dir, want = errors.Join(err, os.Symlink(dir, link)), link, 0
			}
			if err != nil {
				t.Fatal(err)
			}
			kb := lastDiskKB(t.Context(), dir, c.done)
			if _, err := os.Stat(file); kb != want || (err != nil) != c.goes {
				t.Errorf("measured %d kB, want %d, and of the file: %v", kb, want, err)
			}
		})
	}
}
