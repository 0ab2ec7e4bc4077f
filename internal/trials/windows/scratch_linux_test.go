package windows

import (
	"bufio"
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func filesProgram(t *testing.T) string {
	t.Helper()
	testpool.Need(t, "wine")
	return testpool.BuildForWindows(t, "./testdata/files")
}

// holdOpen has a Windows process that is none of the pool's keep a file open.
func holdOpen(t *testing.T, machine *testpool.Pool, path string) (release func()) {
	t.Helper()
	scanner := machine.Wine(filesProgram(t), "hold", testpool.WinePath(path))
	input, err := scanner.StdinPipe()
	output, failed := scanner.StdoutPipe()
	if err := cmp.Or(err, failed, scanner.Start()); err != nil {
		t.Fatal(err)
	}
	if !bufio.NewScanner(output).Scan() {
		t.Fatalf("%s cannot be held: %v", path, scanner.Wait())
	}
	return func() {
		if err := cmp.Or(input.Close(), scanner.Wait()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAScratchDirectoryGoesWhenAScannerLetsGo(t *testing.T) {
	t.Parallel()
	linux, desktop := mixedPool(t, "NUM_CPUS=1")
	linux.Write("litter.sub", fmt.Sprintf("executable = %s\narguments = litter %s.$(Cluster)\nlog = jobs.log\n%squeue\n",
		filesProgram(t), testpool.WinePath(filepath.Join(linux.Dir, "gate")), forWindows))
	awaitPending := func(want string) {
		t.Helper()
		testpool.Await(t, "the machine's ad to have "+want, func() bool {
			return strings.Contains(linux.Run("condor_status", "-constraint", `Machine == "desktop"`, "-af", "ScratchDirsPending", "ScratchDirsPendingReason"), want)
		})
	}
	leaveHeld := func(cluster int) (release func()) {
		t.Helper()
		linux.Run("condor_submit", "litter.sub")
		var found []string
		testpool.Await(t, "the job to make its files", func() bool {
			found, _ = filepath.Glob(filepath.Join(desktop.WindowsState(), "execute", "*", "mess", "scanned"))
			return found != nil
		})
		release = holdOpen(t, desktop, found[0])
		linux.Write(fmt.Sprint("gate.", cluster), "")
		awaitRest(t, linux)
		awaitPending("1 cannot remove " + testpool.WinePath(found[0]) + ": Sharing violation")
		return release
	}
	awaitClean := func() {
		t.Helper()
		testpool.Await(t, "the scratch directories to go", func() bool { return len(scratchDirs(t, desktop)) == 0 })
		awaitPending("0 undefined")
	}

	release := leaveHeld(1)
	linux.Write("gate.2", "")
	linux.Run("condor_submit", "litter.sub") // the one slot goes on working
	awaitRest(t, linux)
	release()
	awaitClean()

	release = leaveHeld(3)
	down := desktop.Command("kuntur", "down")
	down.Env = append(down.Env, "CONDOR_CONFIG="+testpool.WinePath(filepath.Join(desktop.WindowsState(), "condor_config")))
	if _, stderr, err := testpool.Try(t, down); err != nil {
		t.Fatal(err, stderr)
	}
	if release(); len(scratchDirs(t, desktop)) != 1 {
		t.Fatalf("the next startd has %v to sweep up", scratchDirs(t, desktop))
	}
	desktop.Rejoin()
	awaitClean()
	if got, want := linux.Run("condor_history", "-af", "ExitCode", "NumJobStarts"), strings.Repeat("0 1\n", 3); got != want {
		t.Errorf("the history has\n%swant\n%s", got, want)
	}
}
