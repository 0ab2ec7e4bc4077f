package daemon

import (
	"path/filepath"
	"slices"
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

func TestAPartThatComesLateMissesNoChange(t *testing.T) {
	env := surveyed(t)
	var heard []string
	register := func(part string) {
		env.OnReconfigure(func(cfg *config.Config) (func(), error) {
			return func() { heard = append(heard, part+" "+cfg.Get("COLOUR")) }, nil
		})
	}
	register("early")
	apply, _, err := env.Prepare(parsed(t, "COLOUR = red"))
	if err != nil {
		t.Fatal(err)
	}
	register("meanwhile")
	apply()
	register("late")
	if want := []string{"early red", "meanwhile red", "late red"}; !slices.Equal(heard, want) {
		t.Errorf("the parts heard %q, want %q", heard, want)
	}
}
