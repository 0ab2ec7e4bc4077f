//go:build unix

package transfer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestOnlyTheSameJobMayFinishADotDirectory(t *testing.T) {
	dir := t.TempDir()
	deliver := func(job, file string, broken error) []string {
		l := NewLanding(&wire.TransferPlan{Job: job, Iwd: dir, Listed: true, Outputs: []string{"out"}})
		err := errors.Join(
			l.Put(t.Context(), Entry{Item: "out", Mode: fs.ModeDir}, nil),
			l.Put(t.Context(), Entry{Item: "out", Below: ".state", Mode: fs.ModeDir}, nil),
			l.Put(t.Context(), Entry{Item: "out", Below: ".state/" + file, Mode: 0o644}, strings.NewReader("")))
		if err != nil || !errors.Is(l.Finish(t.Context(), broken), broken) {
			t.Fatalf("%s of job %s: %v", file, job, err)
		}
		return l.Declined
	}
	deliver("1", "first", errCutShort)
	other := deliver("2", "intruder", nil)
	second := deliver("1", "second", nil)
	late := deliver("1", "late", nil)

	entries, err := os.ReadDir(filepath.Join(dir, "out", ".state"))
	if err != nil || len(entries) != 2 || entries[0].Name() != "first" || entries[1].Name() != "second" {
		t.Errorf("the directory holds %v, %v", entries, err)
	}
	if len(other) != 1 || len(second) != 0 || len(late) != 1 {
		t.Errorf("declined: %q of another job, %q of the second try, %q once it was whole", other, second, late)
	}
}
