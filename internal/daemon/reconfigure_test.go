package daemon

import (
	"path/filepath"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
)

func surveyed(t *testing.T) Env {
	t.Helper()
	env, _ := Survey(layout.Manager, parsed(t, "LOCAL_DIR = "+filepath.ToSlash(t.TempDir()))) // it serves after an error
	return env
}

func parsed(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}
