package transfer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestOutputsLeaveWindowsWithTheirNamesAndSensibleModes(t *testing.T) {
	scratch := t.TempDir()
	t.Cleanup(func() { _ = osfile.Empty(scratch) })
	want := map[string]fs.FileMode{"aux.txt": 0o644, "dot.": 0o644, "locked": 0o444, "script": 0o755}
	for name, mode := range want {
		content := map[bool]string{true: "#!/bin/sh", false: name}[mode == 0o755]
		if err := os.WriteFile(osfile.Child(scratch, name), []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
	var sent recorder
	if _, err := SendOutputs(t.Context(), scratch, &wire.TransferPlan{Iwd: "/tmp"}, nil, &sent); err != nil || len(sent) != len(want) {
		t.Fatalf("it sent %v, and %v", sent, err)
	}
	for _, p := range sent {
		if p.Mode != want[p.Item] || p.content == "" {
			t.Errorf("%s has mode %v and holds %q", p.Item, p.Mode, p.content)
		}
	}
}

func TestAWorkerReachesNothingThatIsHiddenOnWindows(t *testing.T) {
	iwd := t.TempDir()
	err := errors.Join(os.Mkdir(filepath.Join(iwd, ".ssh"), 0o700), os.Mkdir(filepath.Join(iwd, "AppData"), 0o700),
		windows.SetFileAttributes(windows.StringToUTF16Ptr(filepath.Join(iwd, "AppData")), windows.FILE_ATTRIBUTE_HIDDEN))
	short := make([]uint16, windows.MAX_PATH)
	if _, failed := windows.GetShortPathName(windows.StringToUTF16Ptr(filepath.Join(iwd, ".ssh")), &short[0], windows.MAX_PATH); err != nil || failed != nil {
		t.Fatal(err, failed)
	}
	landing := NewLanding(&wire.TransferPlan{Iwd: iwd, Listed: true, Outputs: []string{"."}})
	err = putAll(t, landing, "./")
	for _, dir := range []string{filepath.Base(windows.UTF16ToString(short)), "appdata", "plain"} {
		err = errors.Join(err, putAll(t, landing, ".>"+dir+"/", ".>"+dir+"/a"))
	}
	if kept := namesUnder(iwd); err != nil || !slices.Equal(kept, []string{"plain/a"}) || len(landing.Declined) != 2 {
		t.Errorf("kept %q, declined %q, %v", kept, landing.Declined, err)
	}
}

func TestAnOutputForADriveThatIsNotThere(t *testing.T) {
	landing := NewLanding(&wire.TransferPlan{Iwd: t.TempDir(), Remaps: map[string]string{"a": "Q:/far/a"}})
	if err := putAll(t, landing, "a"); err == nil || !strings.Contains(err.Error(), `cannot write Q:\far\a: the drive Q: cannot be seen`) {
		t.Error(err)
	}
}
