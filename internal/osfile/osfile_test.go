package osfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestEmptyLeavesNothingAndReachesNothingOutside(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "kept")
	deep := filepath.Join(dir, strings.Repeat("a-long-name-for-a-directory/", 20))
	must(t, os.MkdirAll(deep, 0o700), os.WriteFile(outside, nil, 0o600), os.Link(outside, filepath.Join(deep, "hard")))
	for _, parent := range []string{dir, deep} {
		for _, name := range []string{"plain", "nul", "aux.txt", "dot.", "space "} {
			must(t, os.WriteFile(Child(parent, name), nil, 0o400))
		}
		must(t, os.Mkdir(Child(parent, "con"), 0o700), os.WriteFile(Child(Child(parent, "con"), "in."), nil, 0o400))
		link(t, filepath.Dir(outside), Child(parent, "link"))
		shut(t, Child(parent, "con"))
	}
	shut(t, deep)
	shut(t, dir)
	must(t, Empty(dir), os.Remove(dir))
	if _, err := os.Stat(outside); err != nil || Links(outside) != 1 {
		t.Errorf("the file outside has %d names, and %v", Links(outside), err)
	}
}

func TestAFileThatIsBeingReadCanBeRotated(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	must(t, os.WriteFile(log, []byte("old"), 0o400), Sync(log), Sync(filepath.Dir(log)))
	old, err := Follow(log)
	must(t, err)
	defer old.Close()
	must(t, Rename(log, log+".old"), os.WriteFile(log, nil, 0o600))
	fresh, err := Open(log)
	must(t, err)
	defer fresh.Close()
	text, err := io.ReadAll(old)
	was, _ := old.Stat()
	is, _ := fresh.Stat()
	if string(text) != "old" || err != nil || was.Mode()&0o200 != 0 || Identity(old, was) == Identity(fresh, is) {
		t.Errorf("it read %q with mode %v, and %v; the files are %d and %d", text, was.Mode(), err, Identity(old, was), Identity(fresh, is))
	}
}

func TestErrorsHaveTheSameNumbersEverywhere(t *testing.T) {
	dir := t.TempDir()
	_, missing := Open(filepath.Join(dir, "no", "file"))
	_, isDir := OpenFile(dir, os.O_WRONLY, 0)
	for want, err := range map[int32]error{0: io.EOF, 2: Cause(dir, missing), 17: os.Mkdir(dir, 0o700), 21: isDir} {
		if Errno(err) != want {
			t.Errorf("%v has the number %d, want %d", err, Errno(err), want)
		}
	}
}
