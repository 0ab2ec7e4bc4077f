package testpool

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// MainForExamples is [Main] for a package with examples, which have no [testing.T] to ask for a pool.
// It points the process's own environment at a throwaway personal pool, which is not yet running.
func MainForExamples(m *testing.M) { Main(inPool{m}) }

type inPool struct{ *testing.M }

func (m inPool) Run() int {
	dir, err := os.MkdirTemp("", "kuntur-examples")
	for _, variable := range append(rig.Environment(binDir, dir), rig.Knobs(nil)...) {
		name, value, _ := strings.Cut(variable, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	if err = errors.Join(err, os.Unsetenv("XDG_STATE_HOME"), os.Unsetenv("XDG_RUNTIME_DIR")); err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	status := m.M.Run()
	if err := rig.Stop(dir); err != nil {
		panic(err)
	}
	return status
}

// Enter points this process's environment at the pool, until the test ends.
func (p *Pool) Enter() {
	for _, variable := range p.Env {
		name, value, _ := strings.Cut(variable, "=")
		p.t.Setenv(name, value)
	}
}
