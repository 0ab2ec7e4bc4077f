// Package testpool gives tests the real binary, and throwaway pools run by it.
package testpool

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kuntur-htc/kuntur/internal/version"
)

// binDir holds the binary and its links.
var binDir string

// Main builds the binary, runs the tests and removes it again. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "kuntur-bin")
	if err == nil {
		defer os.RemoveAll(dir)
		binDir = dir
		err = build()
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func build() error {
	binary := filepath.Join(binDir, "kuntur"+version.ExeSuffix())
	for _, argv := range [][]string{
		{"go", "build", "-o", binary, "github.com/kuntur-htc/kuntur/cmd/kuntur"},
		{binary, "links", binDir},
	} {
		if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", argv, err, output)
		}
	}
	return nil
}

// Scripts returns the parameters to run the scripts in dir, with the commands on PATH and no configuration.
func Scripts(_ *testing.T, dir string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", binDir+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("TZ", "UTC")
			return nil
		},
	}
}
