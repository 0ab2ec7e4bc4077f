package windows

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// waiter writes a submit file for a job of a Windows pool that runs until it is asked to end.
func waiter(t *testing.T, p *testpool.Pool) {
	t.Helper()
	p.Write("wait.sub", fmt.Sprintf("executable = %s\narguments = \"polite '%s'\"\nlog = wait.log\nqueue\n",
		testpool.WinePath(testpool.BuildForWindows(t, "./testdata/actor")), testpool.WinePath(p.Dir)))
}

func TestAScheddsCrashRerunsNothing(t *testing.T) {
	t.Parallel()
	p := testpool.NewWindows(t)
	waiter(t, p)
	p.Run("condor_submit", "wait.sub")
	awaitWord(t, p, "wait.log", "Job executing")
	p.KillWindows("condor_schedd")
	awaitWord(t, p, "polite", "ready")
	p.Run("condor_rm", "1.0")
	awaitWord(t, p, "wait.log", "Job was aborted")
	if got := read(p, "polite"); got != "ready\nasked\n" {
		t.Errorf("the job said %q", got)
	}
}

func TestADAGIsHeldReleasedAndRemoved(t *testing.T) {
	t.Parallel()
	p := testpool.NewWindows(t)
	waiter(t, p)
	p.Write("one.dag", "JOB A wait.sub\n")
	p.Run("condor_submit_dag", "one.dag")
	awaitWord(t, p, "polite", "ready")
	p.Run("condor_hold", "1.0")
	testpool.Await(t, "DAGMan to leave", func() bool { return len(p.WindowsProcesses("-Dag")) == 0 })
	p.Run("condor_release", "1.0")
	awaitWord(t, p, "one.dag.dagman.out", "RECOVERY")
	p.Run("condor_rm", "1.0")
	awaitWord(t, p, "one.dag.rescue001", "Rescue DAG")
	testpool.Await(t, "the queue to empty", func() bool { return p.Run("condor_q", "-af", "ClusterId") == "" })
	if got := read(p, "polite"); got != "ready\nasked\n" {
		t.Errorf("the node said %q", got)
	}
}

func TestAPoolRestartsAndRotatesItsLogs(t *testing.T) {
	t.Parallel()
	p := testpool.NewWindows(t, "MAX_DEFAULT_LOG=100")
	p.Run("kuntur", "up")
	masters := map[string]bool{}
	for len(masters) < 3 {
		var pid string
		testpool.Await(t, "a new master", func() bool {
			pid, _, _ = testpool.Try(t, p.Command("condor_status", "-master", "-af", "PID"))
			return pid != "" && !masters[pid]
		})
		if masters[pid] = true; len(masters) < 3 {
			p.Run("condor_restart")
		}
	}
	if got := p.WindowsProcesses("condor_master"); len(got) != 2 {
		t.Errorf("there are %d masters, want the first and the latest", len(got))
	}
	p.Write("job.bat", batch("exit /b 7"))
	p.Write("job.sub", "executable = job.bat\nlog = job.log\nqueue\n")
	p.Run("condor_submit", "job.sub")
	awaitWord(t, p, "job.log", "return value 7")
	for _, log := range []string{"MasterLog", "SchedLog"} {
		old, err := os.ReadFile(filepath.Join(p.WindowsState(), "log", log+".old"))
		if err != nil || strings.Contains(string(old), "not rotated") {
			t.Errorf("%s was not rotated: %v %s", log, err, old)
		}
	}
}
