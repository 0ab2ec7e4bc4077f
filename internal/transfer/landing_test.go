//go:build unix

package transfer

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// iwd is deep, so that an entry that did climb out would still be in the test's directory.
const iwd = "1/2/3/4/iwd/"

// home makes a job's directory, with things in and around it that no worker may touch.
func home(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	var err error
	for _, name := range []string{"outside/file", iwd + ".profile", iwd + ".ssh/keys", iwd + "sub/.profile", iwd + "old"} {
		path := filepath.Join(root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("hers"), 0o644))
	}
	for link, target := range map[string]string{"link": "outside", "sub/link": "outside", "filelink": "outside/file", "dangling": "outside/new"} {
		err = errors.Join(err, os.Symlink(filepath.Join(root, target), filepath.Join(root, iwd, link)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// tree returns the kind and the content of each file, by its path from the job's directory.
func tree(root string) map[string]string {
	files := map[string]string{}
	_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		name, _ := filepath.Rel(filepath.Join(root, iwd), path)
		if files[name] = "unreadable"; err == nil && info.Mode().IsRegular() {
			content, _ := os.ReadFile(path) // a mode of the sender's may forbid it
			files[name] = (info.Mode() &^ fs.ModePerm).String() + string(content)
		} else if err == nil {
			files[name] = (info.Mode() &^ fs.ModePerm).String()
		}
		return nil
	})
	return files
}

// land receives a stream, and returns the names of what has changed.
func land(t *testing.T, plan *wire.TransferPlan, stream func(root string) []byte) (changed []string, _ *Landing, _ error) {
	t.Helper()
	root := home(t)
	plan.Iwd = filepath.Join(root, iwd)
	before, landing := tree(root), NewLanding(plan)
	err := Receive(t.Context(), bytes.NewBuffer(stream(root)), landing, Receiving{Persist: true})
	after := tree(root)
	for name := range before {
		after[name] += ""
	}
	maps.DeleteFunc(after, func(name, content string) bool { return before[name] == content })
	for name, content := range after {
		if content == "" || strings.ContainsAny(content[:2], "ugL") {
			t.Errorf("%s has become %q", name, content)
		}
	}
	return slices.Sorted(maps.Keys(after)), landing, err
}

// entries reads "item item:below", where a last slash after the colon makes a directory.
func entries(text string) (parcels []parcel) {
	for word := range strings.FieldsSeq(text) {
		item, below, _ := strings.Cut(word, ":")
		p := plain(item, below, "theirs")
		if dir, ok := strings.CutSuffix(below, "/"); ok {
			p = plain(item, dir, "")
			p.Mode = fs.ModeDir | 0o755
		}
		parcels = append(parcels, p)
	}
	return parcels
}

func listing(outputs ...string) *wire.TransferPlan {
	return &wire.TransferPlan{Listed: true, Outputs: outputs}
}

func TestWhereOutputsLand(t *testing.T) {
	remapped := listing("a", "b", "d")
	remapped.Remaps = parseRemaps(paths.Unix, `a = new/x\;y; b = c; c = ../up/; d = e`)
	preserving := listing("sub/a", "../b")
	preserving.PreservePaths = true
	for _, c := range []struct {
		plan                    *wire.TransferPlan
		sent, changed, declined string
		refused                 bool
	}{
		{&wire.TransferPlan{}, "a old .new .profile filelink dangling", ".new a dangling filelink old", ".profile", false},
		{&wire.TransferPlan{Inputs: []string{".profile"}}, ".profile", ".profile", "", false},
		{&wire.TransferPlan{Executable: "bin/run"}, "run .job.ad _condor_stdout sub/a ../a sub:a d:/ . ..", "", "", true},
		{&wire.TransferPlan{Stdout: "logs/out", Stderr: "./logs/out"}, "_condor_stdout _condor_stderr", "logs logs/out", "", true},
		{listing("sub/a", ".profile", "filelink"), "sub/a .profile filelink", "../../../../../outside/file .profile a", "", false},
		{listing("a"), "b a", "a", "", true},
		{listing("sub"), "sub:early sub:/ sub:a sub:.profile sub:link/ sub:link/file sub:d/ sub:d/a", "sub/a sub/d sub/d/a", "sub/.profile sub/link", false},
		{listing("all/"), "all/:/ all/:a all/:.ssh/ all/:.ssh/keys all/:.ssh/new", "a", ".ssh", false},
		{listing("sub"), "sub:/ sub:../a sub:./a sub:d/../../a sub:../", "", "", true},
		{remapped, "a b d:/ d:a", "../up ../up/b e e/a new new/x;y", "", false},
		{preserving, "sub/a ../b", "b sub/a", "", false},
	} {
		changed, landing, err := land(t, c.plan, func(string) []byte { return encode(t, entries(c.sent)...) })
		declined := strings.ReplaceAll(strings.Join(landing.Declined, " "), "all/", "")
		if got := strings.Join(changed, " "); got != c.changed || declined != c.declined || errors.Is(err, fs.ErrPermission) != c.refused || !c.refused && err != nil {
			t.Errorf("%s: changed %q, declined %q, %v", c.sent, got, declined, err)
		}
	}
}

func TestAnOutputThatIsCutShortSpoilsNothing(t *testing.T) {
	changed, _, err := land(t, &wire.TransferPlan{}, func(string) []byte {
		whole := encode(t, entries("old")...)
		return whole[:bytes.Index(whole, []byte("theirs"))+3]
	})
	if changed != nil || err == nil {
		t.Errorf("changed %v, %v", changed, err)
	}
}

func FuzzNothingLandsOutside(f *testing.F) {
	for _, text := range []string{
		"a ../a .profile filelink dangling link/file /outside/file _condor_stdout", "sub:/ sub:link/ sub:link/file sub:../../a sub:d/ sub:d/.a sub:.profile",
		"all/:/ all/:.ssh/ all/:.ssh/keys all/:link/ all/:link/a all/:dangling/ all/:dangling/a all/:/outside/a all/:sub/ all/:sub/link/",
	} {
		for _, listed := range []bool{false, true} {
			f.Add(listed, text, []byte{})
			f.Add(listed, "", encode(f, entries(text)...))
		}
	}
	// The names come as text too, since few changes to a stream's bytes leave it readable.
	f.Fuzz(func(t *testing.T, listed bool, text string, raw []byte) {
		if len(text) > 1000 {
			t.Skip()
		}
		plan := &wire.TransferPlan{Stdout: "out", Listed: listed, Outputs: []string{"a", "sub", "all/"}}
		changed, _, _ := land(t, plan, func(root string) []byte {
			if len(raw) > 0 {
				return raw
			}
			return encode(t, entries(strings.ReplaceAll(text, "/outside", root+"/outside"))...)
		})
		for _, name := range changed {
			if !filepath.IsLocal(name) || name == ".profile" || name == "sub/.profile" || strings.HasPrefix(name, ".ssh/") || !listed && strings.Contains(name, "/") {
				t.Errorf("%s was written", name)
			}
		}
	})
}

func TestNoInputLandsOutsideItsSandbox(t *testing.T) {
	root := home(t)
	before := tree(root)
	sandbox, err := OpenSandbox(filepath.Join(root, iwd), &wire.TransferPlan{PreservePaths: true})
	if err != nil {
		t.Fatal(err)
	}
	defer sandbox.Close()
	for _, p := range entries("d:../../a d:../../d/ link/a link:a link:d/") {
		if sandbox.Put(t.Context(), p.Entry, strings.NewReader(p.content)) == nil {
			t.Errorf("%s:%s was taken", p.Item, p.Below)
		}
	}
	if after := tree(root); !maps.Equal(after, before) {
		t.Errorf("the files have become %v", after)
	}
}
