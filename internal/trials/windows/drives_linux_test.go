package windows

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// attach gives a directory of a pool's a name among Wine's devices, such as "u:" or "unc/host/share". A drive that is
// only attached can be used, and is not listed.
func attach(t *testing.T, p *testpool.Pool, device, dir string) (detach func()) {
	t.Helper()
	link, target := filepath.Join(testpool.WinePrefix(), "dosdevices", device), filepath.Join(p.Dir, dir)
	if err := errors.Join(os.MkdirAll(target, 0o755), os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link)); err != nil {
		t.Fatal(err)
	}
	detach = func() { _ = os.Remove(link) } // the test may have done so
	t.Cleanup(detach)
	return detach
}

// list has Windows list a drive, as it does one that has been mapped.
func list(t *testing.T, p *testpool.Pool, drive string) (unlist func()) {
	t.Helper()
	if _, stderr, err := testpool.Try(t, p.Wine(filesProgram(t), "map", drive, testpool.WinePath(p.Dir))); err != nil {
		t.Fatal(err, stderr)
	}
	return func() {
		if _, stderr, err := testpool.Try(t, p.Wine(filesProgram(t), "unmap", drive)); err != nil {
			t.Error(err, stderr)
		}
	}
}

func refusal(t *testing.T, p *testpool.Pool, name string, args ...string) string {
	t.Helper()
	stdout, stderr, err := testpool.Try(t, p.Command(name, args...))
	if err == nil {
		t.Fatalf("%s %q succeeded: %s%s", name, args, stdout, stderr)
	}
	return stdout + stderr
}

func TestADriveIsUsedFromItsRootOrReportedAsUnseen(t *testing.T) {
	t.Parallel()
	p := testpool.NewWindows(t)
	write(t, p, "where.bat", batch("cd", "type data"))
	write(t, p, "drive/data", "on the drive")
	write(t, p, "root.sub", "executable = where.bat\r\ninitialdir = U:\r\noutput = out\r\nlog = \\jobs.log\r\nqueue\r\n")
	expectIn(t, refusal(t, p, "condor_submit", "root.sub"), `cannot use U:\: the drive U: cannot be seen`, "UNC path")

	detach := attach(t, p, "u:", "drive")
	expectIn(t, refusal(t, p, "condor_submit", "root.sub"), `the schedd cannot reach U:\: the drive U: cannot be seen`, "another logon session")

	unlist := list(t, p, "U:")
	p.Run("kuntur", "run", "root.sub")
	held, _, _ := strings.Cut(p.Run("condor_submit", "-terse", "hold=true", "root.sub"), " ")
	unlist()
	detach()
	expectFiles(t, p, "drive/out", "U:\\\non the drive")
	expectIn(t, read(p, "drive/jobs.log"), "Job terminated")
	expectIn(t, p.Run("condor_history", "-long"), `Iwd = "U:\"`)

	p.Run("condor_release", held)
	expectIn(t, awaitHold(t, p, held), "14 2 ", `U:\: the drive U: cannot be seen`, "UNC path")
	if why := p.Run("kuntur", "why", held); strings.Contains(why, "mkdir") {
		t.Errorf("it would have a drive made:\n%s", why)
	}
}

func TestAWorkflowKeepsItsBackslashes(t *testing.T) {
	t.Parallel()
	p := testpool.NewWindows(t, "EVENT_LOG=$(LOG)\\Events", "EVENT_LOG_MAX_SIZE=1000", "EVENT_LOG_MAX_ROTATIONS=50", "MAX_HISTORY_LOG=1000")
	attach(t, p, "unc/files/lab", "share")
	here := testpool.WinePath(p.Dir)
	write(t, p, "share/in/one.txt", "1")
	write(t, p, "share/in/TWO.TXT", "2")
	write(t, p, "my tools/show.bat", batch("type %1"))
	write(t, p, "my tools/note.bat", batch("echo %1> noted", "if not exist mended exit /b 3"))
	write(t, p, "new work/nodes/each.sub", `executable = "`+here+`\my tools\show.bat"
initialdir = \\files\lab\
should_transfer_files = YES
transfer_input_files = $(Item)
arguments = $Fnx(Item)
output = results\$Fn(Item).out
queue matching files \\files\lab\in\*.txt
`)
	write(t, p, "new work/flow.dag", `JOB A each.sub DIR "new work\nodes"
JOB B {
  executable = ..\my tools\show.bat
  arguments = $(file)
  output = b.out
  log = NUL
} DIR "new work"
VARS B file="nodes\\noted"
SCRIPT POST A "..\..\my tools\note.bat" C:\temp\
PARENT A CHILD B
SAVE_POINT_FILE B
NODE_STATUS_FILE "new work\status"
`)
	expectIn(t, refusal(t, p, "kuntur", "run", `new work\flow.dag`), `new work\flow.dag.rescue001`)
	expectFiles(t, p, "share/results/one.out", "1", "share/results/TWO.out", "2")
	write(t, p, "new work/nodes/mended", "")
	p.Run("kuntur", "run", `NEW WORK\flow.dag`)
	expectFiles(t, p, "new work/b.out", `C:\temp\`)
	expectIn(t, read(p, "new work/flow.dag.dagman.out"), "rescue001")
	expectIn(t, p.Run("condor_history", "-af", "Iwd", "Out"), `\\files\lab results\one.out`, here+`\new work b.out`)
	expectIn(t, p.Run("kuntur", "logs", strings.TrimSpace(p.Run("condor_history", "-constraint", `DAGNodeName == "B"`, "-af", "ClusterId"))), `C:\temp\`)
	if log := read(p, ".state/log/SchedLog"); strings.Contains(log, "events are waiting") {
		t.Error(log)
	}
	if _, err := os.Stat(filepath.Join(p.Dir, "new work/flow.dag.lock")); err == nil {
		t.Error("the DAG's lock file is left")
	}

	expectIn(t, p.Run("kuntur", "shell-run", `type share\in\TWO.TXT`), "2")
	write(t, p, "spooled.sub", "executable = my tools\\show.bat\narguments = one.txt\ntransfer_input_files = share\\in\\one.txt\noutput = share\\fetched\nlog = spooled.log\nqueue\n")
	spooled, _, _ := strings.Cut(p.Run("condor_submit", "-terse", "-spool", "spooled.sub"), " ")
	awaitJob(t, p, spooled, "JobStatus == 4")
	p.Run("kuntur", "transfer-data", spooled)
	expectFiles(t, p, "share/fetched", "1")
	expectIn(t, read(p, "spooled.log"), "Job terminated")
	testpool.Await(t, "the site's event log to be rotated", func() bool { return read(p, ".state/log/Events.2") != "" })
}
