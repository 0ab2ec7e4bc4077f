package windows

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestBatchFilesFromLinuxRunOnWindowsAndLeaveNothing(t *testing.T) {
	t.Parallel()
	linux, desktop := mixedPool(t)
	linux.Write("work.bat", batch("echo argument %1 on %OS%", "type data.txt > copy.txt"))
	linux.Write("data.txt", "from Linux")
	linux.Write("work.sub", fmt.Sprintf(`universe = vanilla
executable = work.bat
arguments = 1
iwd = /tmp
transfer_input_files = %[1]s/data.txt
transfer_output_remaps = "copy.txt = %[1]s/copy.$(Process)"
output = %[1]s/out.$(Process)
error = %[1]s/err.$(Process)
log = %[1]s/work.log
%[2]squeue 10
`, linux.Dir, forWindows))
	linux.Run("condor_submit", "work.sub")
	linux.Run("condor_wait", "-wait", "60", "work.log")

	for proc := range 10 {
		got := read(linux, fmt.Sprint("out.", proc)) + read(linux, fmt.Sprint("err.", proc)) + read(linux, fmt.Sprint("copy.", proc))
		if want := "argument 1 on Windows_NT\nfrom Linux"; got != want {
			t.Errorf("job %d gave %q, want %q", proc, got, want)
		}
	}
	if got, want := linux.Run("condor_history", "-af", "ExitCode", "NumJobStarts"), strings.Repeat("0 1\n", 10); got != want {
		t.Errorf("the history has\n%swant\n%s", got, want)
	}
	testpool.Await(t, "the scratch directories to go", func() bool { return len(scratchDirs(t, desktop)) == 0 })
}

func TestPersonalPoolRunsADAGOfBatchFiles(t *testing.T) {
	t.Parallel()
	p := testpool.NewWindows(t)
	p.Write("first.bat", batch("echo made by %1> made.txt"))
	p.Write("second.bat", batch("type made.txt", "echo read by %1"))
	for _, name := range []string{"first", "second"} {
		p.Write(name+".sub", fmt.Sprintf("executable = %[1]s.bat\r\narguments = $(JOB)\r\noutput = %[1]s.out\r\nqueue\r\n", name))
	}
	p.Write("two.dag", "JOB A first.sub\r\nJOB B second.sub\r\nPARENT A CHILD B\r\n")
	p.Run("kuntur", "run", "two.dag")
	if got, want := read(p, "second.out"), "made by A\nread by B\n"; got != want {
		t.Errorf("the second node wrote %q, want %q", got, want)
	}
}

func TestAScriptThatDiesWithItsDAGManRunsAgain(t *testing.T) {
	t.Parallel()
	p := testpool.NewWindows(t)
	p.Write("pre.bat", batch("if exist deaf exit /b 0", fmt.Sprintf(`"%s" deaf .`, testpool.WinePath(testpool.BuildForWindows(t, "./testdata/actor")))))
	p.Write("node.sub", "executable = pre.bat\nqueue\n")
	p.Write("held.dag", "JOB A node.sub NOOP\nSCRIPT PRE A pre.bat\n")
	p.Run("condor_submit_dag", "held.dag")
	awaitWord(t, p, "deaf", "ready")
	p.Run("condor_hold", "1")
	awaitWord(t, p, "held.dag.dagman.log", "Job was held")
	p.Run("condor_release", "1")
	awaitWord(t, p, "held.dag.dagman.log", "Job terminated")
	if log := read(p, "held.dag.dagman.log"); !strings.Contains(log, "(return value 0)") {
		t.Errorf("the DAG failed:\n%s", read(p, "held.dag.dagman.out"))
	}
}
