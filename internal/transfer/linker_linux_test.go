package transfer

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestOutputsAreLinkedOnlyWhereThatEqualsACopy(t *testing.T) {
	write := func(name string) error {
		return errors.Join(os.WriteFile(name, []byte("result"), 0), os.Chmod(name, 0o644))
	}
	for name, c := range map[string]struct {
		item    string
		arrange func(made, target, elsewhere string) error
		linked  bool
	}{
		"a plain file": {"a", func(made, _, _ string) error { return write(made) }, true},
		"a stream":     {StdoutName, func(made, _, _ string) error { return write(made) }, true},
		"an old file": {"a", func(made, _, _ string) error {
			return errors.Join(write(made), os.Chtimes(made, time.Time{}, time.Unix(1, 0)))
		}, true},
		"a stream with another mode": {StdoutName, func(made, _, _ string) error { return errors.Join(write(made), os.Chmod(made, 0o666)) }, false},
		"a setuid file":              {"a", func(made, _, _ string) error { return errors.Join(write(made), unix.Chmod(made, 0o4644)) }, false},
		"a file that is replaced":    {"a", func(made, target, _ string) error { return errors.Join(write(made), write(target)) }, false},
		"a hard link":                {"a", func(made, _, other string) error { return errors.Join(write(other), os.Link(other, made)) }, false},
		"a symbolic link":            {"a", func(made, _, other string) error { return errors.Join(write(other), os.Symlink(other, made)) }, false},
		"a file with an attribute": {"a", func(made, _, _ string) error {
			return errors.Join(write(made), unix.Setxattr(made, "user.note", []byte("x"), 0))
		}, false},
		"a directory with an attribute": {"a", func(made, target, _ string) error {
			return errors.Join(write(made), unix.Setxattr(filepath.Dir(target), "user.note", []byte("x"), 0))
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			scratch, iwd := filepath.Join(t.TempDir(), "execute"), t.TempDir()
			if !isEmptyList(unix.Listxattr(iwd, nil)) {
				t.Skip("this file system labels its files, so all are copied")
			}
			err := errors.Join(os.Symlink(t.TempDir(), scratch), os.Mkdir(scratch+"/dir", 0o700))
			scratch += "/dir"
			made, target := filepath.Join(scratch, c.item), filepath.Join(iwd, "a")
			if err = errors.Join(err, c.arrange(made, target, scratch+"_other")); errors.Is(err, errors.ErrUnsupported) {
				t.Skip("this file system has no extended attributes")
			}
			plan := &wire.TransferPlan{Iwd: iwd, Stdout: "a"}
			landing := NewLanding(plan)
			landing.TakeOver(scratch, 0o022)
			_, sent := SendOutputs(t.Context(), scratch, plan, nil, landing)
			source, failed := os.Stat(made)
			landed, missing := os.Lstat(target)
			content, unread := os.ReadFile(target)
			if err := errors.Join(err, landing.Finish(t.Context(), sent), failed, missing, unread); err != nil {
				t.Fatal(err)
			}
			if os.SameFile(source, landed) != c.linked {
				t.Errorf("linked is %v, want %v", !c.linked, c.linked)
			}
			if string(content) != "result" || landed.Mode()&^0o666 != 0 || time.Since(landed.ModTime()) > 24*time.Hour {
				t.Errorf("the output has %q, mode %v and time %v", content, landed.Mode(), landed.ModTime())
			}
		})
	}
}

func TestAStreamThatIsListedTooKeepsItsContent(t *testing.T) {
	scratch, iwd := t.TempDir(), t.TempDir()
	made := filepath.Join(scratch, StdoutName)
	if err := errors.Join(os.WriteFile(made, []byte("result"), 0), os.Chmod(made, 0o644)); err != nil {
		t.Fatal(err)
	}
	plan := &wire.TransferPlan{Iwd: iwd, Stdout: "out", Listed: true, Outputs: []string{StdoutName}}
	landing := NewLanding(plan)
	landing.TakeOver(scratch, 0o022)
	_, sent := SendOutputs(t.Context(), scratch, plan, nil, landing)
	content, unread := os.ReadFile(filepath.Join(iwd, "out"))
	if err := errors.Join(landing.Finish(t.Context(), sent), unread); err != nil || string(content) != "result" {
		t.Errorf("the output has %q: %v", content, err)
	}
}
