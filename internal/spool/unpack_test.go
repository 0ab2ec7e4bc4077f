package spool

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// upload packs some jobs of cluster 7 that share one input.
func upload(t testing.TB, jobs int, name string, content []byte) []byte {
	t.Helper()
	dir, packed := t.TempDir(), &bytes.Buffer{}
	if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
		t.Skip("the file system does not take this name:", err)
	}
	packer := NewPacker(packed)
	for proc := range jobs {
		if _, err := packer.inputs(t.Context(), job.ID{Cluster: 7, Proc: proc}, &wire.TransferPlan{Iwd: dir, Inputs: []string{name}}); err != nil {
			t.Fatal(err)
		}
	}
	if err := packer.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestASharedInputIsSentOnce(t *testing.T) {
	content := bytes.Repeat([]byte("x"), 1<<20)
	for _, name := range []string{"data", "año 100%", "latin\xf1"} {
		if paths.Local.Check(name) != nil {
			continue
		}
		area, packed := t.TempDir(), upload(t, 3, name, content)
		if len(packed) > len(content)*11/10 {
			t.Errorf("the upload has %d bytes", len(packed))
		}
		if err := Unpack(t.Context(), area, "incoming", bytes.NewReader(packed)); err != nil {
			t.Fatal(err)
		}
		if err := Place(area, "incoming", []string{"6", "7"}); err != nil {
			t.Fatal(err)
		}
		if names, err := List(area); !slices.Equal(names, []string{"7", "7/0", "7/1", "7/2"}) {
			t.Errorf("the area has %q, %v", names, err)
		}
		if got, err := os.ReadFile(filepath.Join(area, "7/2", name)); !bytes.Equal(got, content) {
			t.Errorf("%q has %d bytes: %v", name, len(got), err)
		}
	}
}

func TestAnInputIsDatedBeforeItsJob(t *testing.T) {
	area := t.TempDir()
	if err := Unpack(t.Context(), area, "incoming", bytes.NewReader(upload(t, 1, "data", []byte("x")))); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(filepath.Join(area, "incoming/7/0/data"))
	if err != nil || time.Since(info.ModTime()) < time.Second {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestAnUploadThatIsCutShortIsRefused(t *testing.T) {
	const block, lastBlocks = 512, 3 // the end's header, and tar's padding
	packed := upload(t, 2, "data", []byte("x"))
	for size := 0; size <= len(packed)-lastBlocks*block; size += block {
		if Unpack(t.Context(), t.TempDir(), "incoming", bytes.NewReader(packed[:size])) == nil {
			t.Errorf("%d of %d bytes passed for the whole", size, len(packed))
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(upload(f, 2, "data", []byte("x")))
	for _, header := range []*tar.Header{
		{Typeflag: tar.TypeReg, Name: "../../out"},
		{Typeflag: tar.TypeSymlink, Name: "7", Linkname: ".."},
		{Typeflag: tar.TypeLink, Name: "7", Linkname: "../../other"},
	} {
		var packed bytes.Buffer
		if err := tar.NewWriter(&packed).WriteHeader(header); err != nil {
			f.Fatal(err)
		}
		f.Add(packed.Bytes())
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "other"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		_ = Unpack(t.Context(), filepath.Join(dir, "area"), "incoming", bytes.NewReader(packed))
		entries, _ := os.ReadDir(dir)
		if links := osfile.Links(filepath.Join(dir, "other")); len(entries) != 2 || links != 1 {
			t.Errorf("it reached outside the area: %v, %d links", entries, links)
		}
	})
}
