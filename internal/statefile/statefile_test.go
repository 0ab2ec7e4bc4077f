package statefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

type record struct {
	Name string
	Port int
}

func TestAFileHoldsTheLastStateThatWasWritten(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "state.json"), record{"ñ", 2}
	if err := Read(path, 1, &record{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before any write: %v", err)
	}
	crashed := os.WriteFile(path+".new", []byte(strings.Repeat("left by a crash", 100)), 0o600)
	if err := errors.Join(crashed, Write(path, 1, record{"a longer one", 1}), Write(path, 1, want)); err != nil {
		t.Fatal(err)
	}
	if Write(path, 1, func() {}) == nil {
		t.Error("a function was stored")
	}
	if err := os.Mkdir(path+".new", 0o700); err != nil || Write(path, 1, record{}) == nil {
		t.Errorf("a write with a directory in its way did not fail (%v)", err)
	}
	var got record
	if err := Read(path, 1, &got); err != nil || got != want {
		t.Errorf("read %v, %v", got, err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestAFileThatCannotBeUsedIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "is damaged",
		`{"Format": 1, "State": {"Na`:           "is damaged",
		`{"Format": 1}`:                         "is damaged",
		`{"Format": 1, "State": {"Port": "x"}}`: "is damaged",
		`{"Format": 2, "State": []}`:            "has format 2, and this Kuntur reads format 1",
	} {
		path := filepath.Join(t.TempDir(), "state.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := Read(path, 1, &record{}); err == nil || !strings.Contains(err.Error(), path+" "+want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
