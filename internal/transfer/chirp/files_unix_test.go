//go:build unix

package chirp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A worker sends "new", and keeps what it gets.
type worker struct{ strings.Builder }

func (w *worker) Send(frame *wire.Frame) error { _, err := w.Write(frame.Data); return err }
func (*worker) Recv() (*wire.Frame, error)     { return &wire.Frame{Data: []byte("new"), Eof: true}, nil }

// furnish returns a directory with a job's own in it, as "iwd". All that chirp must not reach holds "secret".
func furnish(t testing.TB) (top string) {
	top = t.TempDir()
	var err error
	for name, text := range map[string]string{
		"outside": "secret", "iwd/.profile": "secret", "iwd/.ssh/key": "secret", "iwd/repo/.git/config": "secret",
		"iwd/data": "0123456789", "iwd/sub/file": "below",
	} {
		path := filepath.Join(top, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	for name, target := range map[string]string{"up": "..", "away": top + "/outside", "keys": ".ssh", "dangling": ".bashrc", "alias": "data", "../via": "iwd"} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(top, "iwd", name)))
	}
	if err = errors.Join(err, syscall.Mkfifo(top+"/iwd/fifo", 0o600)); err != nil {
		t.Fatal(err)
	}
	return top
}

// guarded describes all that is outside the job's directory, or hidden in it.
func guarded(top string) (state string) {
	_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
		if name := path[len(top):]; name == "/iwd" || strings.HasPrefix(name, "/iwd/") && !strings.Contains(name, "/.") {
			return nil
		}
		if info, err := os.Lstat(path); err == nil {
			state += fmt.Sprintln(path, info.Mode(), info.Size(), info.ModTime(), info.Sys().(*syscall.Stat_t).Nlink)
		}
		return nil
	})
	return state
}

type request = wire.ChirpRequest

func TestCommandsForFiles(t *testing.T) {
	top := furnish(t)
	before := guarded(top)
	for _, c := range []struct {
		*request
		want string // in the output, or in the error after a "!"
	}{
		{&request{Command: "fetch", Name: "alias"}, "0123456789"},
		{&request{Command: "fetch", Name: top + "/via/sub/../sub/file"}, "below"},
		{&request{Command: "write", Name: "data", Offset: 1, StrideLength: 1, StrideSkip: 3}, ""},
		{&request{Command: "read", Name: "data", Numbers: []int64{99}}, "0n23e56w89"},
		{&request{Command: "put", Name: "made", Text: "wa"}, "!no such file"},
		{&request{Command: "put", Name: "made", Text: "wcx", Numbers: []int64{0o4700}}, ""},
		{&request{Command: "put", Name: "made", Text: "wcx"}, "!file exists"},
		{&request{Command: "put", Name: "made", Text: "wa"}, ""},
		{&request{Command: "link", Name: "made", Text: "sub/twin"}, ""},
		{&request{Command: "truncate", Name: "made", Numbers: []int64{5}}, ""},
		{&request{Command: "fetch", Name: "sub/twin"}, "newne"},
		{&request{Command: "stat", Name: "made"}, fmt.Sprint("mode: ", 0o100700, "\nnlink: 2")},
		{&request{Command: "chmod", Name: "made", Numbers: []int64{0o6640}}, ""},
		{&request{Command: "utime", Name: "made", Numbers: []int64{86400 * 400, 86400 * 800}}, ""},
		{&request{Command: "getdir", Name: ".", Flag: true}, fmt.Sprint("mode: ", 0o100640)},
		{&request{Command: "lstat", Name: "made"}, " 1972\nctime"},
		{&request{Command: "access", Name: "made", Text: "rw"}, ""},
		{&request{Command: "access", Name: "made", Text: "x"}, "!permission denied"},
		{&request{Command: "statfs", Name: "."}, "f_bavail: "},
		{&request{Command: "readlink", Name: "alias"}, "data\n"},
		{&request{Command: "remove", Name: "sub"}, "!is a directory"},
		{&request{Command: "rmdir", Name: "sub"}, "!not empty"},
		{&request{Command: "rmdir", Name: "sub", Flag: true}, ""},
		{&request{Command: "remove", Name: "alias"}, ""},
		{&request{Command: "getdir", Name: top + "/via"}, "away\ndangling\ndata\nfifo\nkeys\nmade\nrepo\nup\n"},

		{&request{Command: "fetch", Name: "../outside"}, "!outside the job's"},
		{&request{Command: "fetch", Name: "away"}, "!outside the job's"},
		{&request{Command: "stat", Name: "up/absent/deeper/still"}, "!outside the job's"},
		{&request{Command: "fetch", Name: "keys/key"}, "!begins with a dot"},
		{&request{Command: "put", Name: ".profile", Text: "wt"}, "!begins with a dot"},
		{&request{Command: "put", Name: "dangling", Text: "wc"}, "!no such file"},
		{&request{Command: "link", Name: ".profile", Text: "plain"}, "!begins with a dot"},
		{&request{Command: "link", Name: "data", Text: ".bashrc"}, "!begins with a dot"},
		{&request{Command: "link", Name: "data", Text: "soft", Flag: true}, "!no symbolic link"},
		{&request{Command: "rmdir", Name: "repo", Flag: true}, "!it holds repo/.git"},
		{&request{Command: "rmdir", Name: ".", Flag: true}, "!not permitted"},
		{&request{Command: "chmod", Name: ".", Numbers: []int64{0o777}}, "!not permitted"},
		{&request{Command: "fetch", Name: "fifo"}, "!not a regular file"},
		{&request{Command: "read", Name: "data", StrideLength: 1}, "!stride"},
	} {
		var w worker
		err := Perform(top+"/via", false, c.request, &w)
		if want, fails := strings.CutPrefix(c.want, "!"); fails != (err != nil) || !strings.Contains(w.String()+wire.OutroOf(err).Error, want) {
			t.Errorf("%v: got %q and %v, want %q", c.request, &w, err, c.want)
		}
	}
	if after := guarded(top); after != before {
		t.Errorf("what chirp may not touch was\n%sand is\n%s", before, after)
	}
}

func FuzzPathsStayInside(f *testing.F) {
	commands := strings.Fields("fetch put write truncate remove rmdir link chmod utime getdir")
	for i := range commands {
		for _, name := range []string{"up/outside", "keys/../.profile", "dangling", "repo/", "up/via/keys", "up/via", "absent/../away"} {
			f.Add(uint8(i), name, "wct")
		}
	}
	f.Fuzz(func(t *testing.T, command uint8, name, text string) {
		top, w := furnish(t), &worker{}
		before := guarded(top)
		r := &request{Command: commands[int(command)%len(commands)], Name: name, Text: text, Numbers: []int64{0o700}}
		r.Flag = r.Command == "rmdir"
		err := Perform(top+"/iwd", false, r, w)
		if guarded(top) != before || strings.Contains(w.String(), "secret") {
			t.Errorf("%v has reached too far: %q, %v", r, w, err)
		}
	})
}
