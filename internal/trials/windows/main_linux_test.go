package windows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) { testpool.Main(m) }

// forWindows is what a job that is submitted from Linux needs.
const forWindows = `requirements = (Arch == "Intel" || Arch == "x86_64") && OpSys == "WINDOWS"
should_transfer_files = YES
when_to_transfer_output = ON_EXIT
`

// mixedPool returns a Linux pool with no slots of its own, and its one Windows machine, which has the settings.
func mixedPool(t *testing.T, settings ...string) (linux, desktop *testpool.Pool) {
	t.Helper()
	testpool.Need(t, "wine")
	linux = testpool.New(t, rig.Hosting()...)
	linux.Run("kuntur", "up")
	return linux, linux.JoinWindows("desktop", settings...)
}

// batch returns a batch file as Notepad saves it.
func batch(lines ...string) string { return "@echo off\r\n" + strings.Join(lines, "\r\n") + "\r\n" }

// read returns a file of a pool's directory with Unix line ends, or "" if there is none.
func read(p *testpool.Pool, name string) string {
	text, _ := os.ReadFile(filepath.Join(p.Dir, name))
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// scratchDirs returns what a Windows machine has in EXECUTE.
func scratchDirs(t *testing.T, machine *testpool.Pool) []os.DirEntry {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(machine.WindowsState(), "execute"))
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

// awaitJob waits for a job in the queue to satisfy a constraint.
func awaitJob(t *testing.T, p *testpool.Pool, id, constraint string) {
	t.Helper()
	testpool.Await(t, id+" to have "+constraint, func() bool { return strings.TrimSpace(p.Run("condor_q", id, "-af", constraint)) == "true" })
}
