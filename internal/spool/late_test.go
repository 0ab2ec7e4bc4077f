package spool

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestLateInputsStayInTheirJobsDirectory(t *testing.T) {
	late := NewLate(&bytes.Buffer{})
	late.Add(job.ID{Cluster: 7}, &wire.TransferPlan{})
	for _, entry := range []transfer.Entry{
		{Item: "7.1", Below: "a"}, {Item: "7.0"}, {Item: "7.0", Below: "."}, {Item: "7.0", Below: ".."}, {Item: "7.0", Below: "../1/a"},
		{Item: "7.0", Below: "a/../../log.0"}, {Item: "7.0", Below: "/etc/passwd"}, {Item: "7.0", Below: "a\x00"}, {Item: "7.0", Below: "a/"},
	} {
		if late.Put(t.Context(), entry, strings.NewReader("")) == nil {
			t.Errorf("%q of job %s was taken", entry.Below, entry.Item)
		}
	}
}

func TestLateInputsReplaceThoseOfATryThatNeverCommitted(t *testing.T) {
	area := t.TempDir()
	for _, name := range []string{"first", "deep/second"} {
		var upload bytes.Buffer
		late := NewLate(&upload)
		late.Add(job.ID{Cluster: 7}, &wire.TransferPlan{})
		late.Add(job.ID{Cluster: 8}, &wire.TransferPlan{}) // which has no inputs
		for _, err := range []error{
			late.Put(t.Context(), transfer.Entry{Item: "7.0", Below: name, Mode: fs.ModeSetuid | fs.ModeDevice | 0o750, Size: 1}, strings.NewReader("x")),
			late.Close(t.Context()), Unpack(t.Context(), area, "incoming", &upload), PlaceJobs(area, "incoming", []string{"7/0", "8/0"}),
			os.RemoveAll(filepath.Join(area, "incoming")),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	var names []string
	err := fs.WalkDir(os.DirFS(area), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	})
	if want := []string{".", "7", "7/0", "7/0/deep", "7/0/deep/second", "7/inputs", "8", "8/0", "8/inputs"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("the area holds %q (%v), want %q", names, err, want)
	}
	if info, err := os.Lstat(filepath.Join(area, "7/0/deep/second")); err != nil || info.Mode()&^fs.ModePerm != 0 {
		t.Errorf("the input is not a plain file: %v, %v", info, err)
	}
}
