package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) { testpool.Main(m) }

// TestScripts runs each folder of scripts against the real binary.
func TestScripts(t *testing.T) {
	folders, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testpool.Scripts(t, filepath.Join("testdata", folder.Name())))
		})
	}
}
