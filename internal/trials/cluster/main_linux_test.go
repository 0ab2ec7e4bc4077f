package cluster

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) { testpool.MainIsolated(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// sh runs a script that must succeed, and returns its standard output without the last line end.
func sh(t *testing.T, p *testpool.Pool, script string) string {
	t.Helper()
	stdout, err := rig.Output(p.Shell(script))
	check(t, err)
	return strings.TrimSuffix(stdout, "\n")
}

// awaitOutput repeats a script until it prints a text.
func awaitOutput(t *testing.T, p *testpool.Pool, script, want string) {
	t.Helper()
	last := ""
	defer func() {
		if last != want {
			t.Logf("it last printed %q", last)
		}
	}()
	testpool.Await(t, script+" to print "+want, func() bool {
		last = sh(t, p, script)
		return last == want
	})
}
