package testpool

import (
	"os"
	"os/exec"
	"runtime"
	"testing"
)

// Root is the requirement of [Need] that the test runs as root.
const Root = "root"

// Need skips a test unless it has each requirement: [Root], or a program on PATH.
// With CI=true it fails instead, so that no test is skipped there unnoticed.
func Need(t testing.TB, requirements ...string) {
	t.Helper()
	for _, requirement := range requirements {
		switch {
		case has(requirement):
		case os.Getenv("CI") == "true":
			t.Fatalf("this test needs %s, and CI=true forbids skipping it", requirement)
		default:
			t.Skipf("this test needs %s", requirement)
		}
	}
}

func has(requirement string) bool {
	if requirement == Root {
		return os.Geteuid() == 0
	}
	_, err := exec.LookPath(requirement)
	return err == nil
}

// needDaemons skips a test where a pool's processes cannot be run, or not be found again.
func needDaemons(t testing.TB) {
	if runtime.GOOS != "linux" {
		t.Skip("pools are tested on Linux only")
	}
}
