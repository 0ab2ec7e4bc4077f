package windows

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// act submits testdata/actor in a part, and returns the job's id. The actor leaves word in a file named for the part.
func act(t *testing.T, linux *testpool.Pool, part string, commands ...string) string {
	t.Helper()
	linux.Write(part+".sub", fmt.Sprintf("executable = %s\narguments = \"%s '%s'\"\nlog = %[2]s.log\nerror = %[2]s.err\n%[4]s%[5]s\nqueue\n",
		testpool.BuildForWindows(t, "./testdata/actor"), part, testpool.WinePath(linux.Dir), forWindows, strings.Join(commands, "\n")))
	return strings.Fields(linux.Run("condor_submit", "-terse", part+".sub"))[0]
}

func awaitWord(t *testing.T, p *testpool.Pool, name, words string) {
	t.Helper()
	testpool.Await(t, fmt.Sprintf("%q in %s", words, name), func() bool { return strings.Contains(read(p, name), words) })
}

func TestAJobIsAskedBeforeItIsKilled(t *testing.T) {
	t.Parallel()
	linux, desktop := mixedPool(t)
	for part, want := range map[string]string{"polite": "ready\nasked\n", "window": "ready\nclosed\n"} {
		id := act(t, linux, part)
		awaitWord(t, linux, part, "ready")
		linux.Run("condor_vacate_job", id)
		awaitWord(t, linux, part, want+"ready") // and then it runs again
		linux.Run("condor_rm", id)
	}

	id := act(t, linux, "deaf", "job_max_vacate_time = 1")
	awaitWord(t, linux, "deaf", "ready")
	linux.Run("condor_rm", id)
	testpool.Await(t, "every job to be dead", func() bool { return len(desktop.WindowsProcesses("actor")) == 0 })
	testpool.Await(t, "the scratch directories to go", func() bool { return len(scratchDirs(t, desktop)) == 0 })
}

func TestNoProcessOutlivesItsJob(t *testing.T) {
	t.Parallel()
	linux, desktop := mixedPool(t)
	act(t, linux, "deserter")
	linux.Run("condor_wait", "-wait", "60", "deserter.log")
	if read(linux, "deaf") == "" {
		t.Fatalf("the job started no child: %s", read(linux, "deserter.err"))
	}
	testpool.Await(t, "the child to be dead", func() bool { return len(desktop.WindowsProcesses("actor")) == 0 })
}

func TestAStartdsCrashKillsItsJobsAndTheyRunAgain(t *testing.T) {
	t.Parallel()
	linux, desktop := mixedPool(t)
	id := act(t, linux, "parent", "job_max_vacate_time = 0")
	awaitWord(t, linux, "parent", "ready")
	before := desktop.WindowsProcesses("actor")
	if len(before) != 2 {
		t.Fatalf("the job has %d processes, want 2", len(before))
	}
	desktop.KillWindows("condor_startd")
	awaitWord(t, linux, "parent", "ready\nready")
	for _, process := range before {
		if line, _ := process.Cmdline(); line != "" {
			t.Errorf("%q still runs beside the job's second try", line)
		}
	}
	testpool.Await(t, "the first try's directory to go", func() bool { return len(scratchDirs(t, desktop)) == 1 })
	linux.Run("condor_rm", id)
}

func TestASuspendedJobStandsStill(t *testing.T) {
	t.Parallel()
	linux, desktop := mixedPool(t)
	id := act(t, linux, "clock", "job_max_vacate_time = 0")
	awaitWord(t, linux, "clock", "tick")
	linux.Run("condor_suspend", id)
	awaitWord(t, linux, "clock.log", "Number of processes actually suspended")
	act(t, linux, "deserter") // the first of these lets the suspension take hold, and the second shows that it lasts
	linux.Run("condor_wait", "-wait", "60", "deserter.log")
	before := read(linux, "clock")
	act(t, linux, "deserter")
	linux.Run("condor_wait", "-wait", "60", "deserter.log")
	if after := read(linux, "clock"); after != before {
		t.Errorf("the job ticked %d times while it was suspended", strings.Count(after[len(before):], "\n"))
	}
	linux.Run("condor_continue", id)
	awaitWord(t, linux, "clock", before+"tick")
	linux.Run("condor_rm", id)
	testpool.Await(t, "the job to be dead", func() bool { return len(desktop.WindowsProcesses("actor")) == 0 })
}

func TestAJobOverItsMemoryIsHeld(t *testing.T) {
	t.Parallel()
	linux, _ := mixedPool(t, "POLLING_INTERVAL=1")
	if got := linux.Run("condor_status", "-af", "JobTracking"); got != "Job Objects\n" {
		t.Errorf("JobTracking is %q", got)
	}
	id := act(t, linux, "glutton", "request_memory = 128")
	awaitJob(t, linux, id, "JobStatus == 5")
	if got := linux.Run("condor_q", id, "-af", "HoldReasonCode", "HoldReason"); !strings.HasPrefix(got, "34 ") || !strings.Contains(got, "request_memory is 128 MB") {
		t.Errorf("the hold is %s", got)
	}
}

func TestAJobOnWindowsCanBeReachedAndCanCallBack(t *testing.T) {
	t.Parallel()
	linux, _ := mixedPool(t)
	linux.Write("call.bat", batch(`"%KUNTUR_CHIRP%" set_job_attr Progress 42`, "echo half way", `actor.exe polite "%~1"`, "exit /b 3"))
	linux.Write("call.sub", fmt.Sprintf("executable = call.bat\narguments = \"'%s'\"\ntransfer_input_files = %s\noutput = out\nerror = err\nwant_io_proxy = true\n%squeue\n",
		testpool.WinePath(linux.Dir), testpool.BuildForWindows(t, "./testdata/actor"), forWindows))
	linux.Run("condor_submit", "call.sub")
	awaitWord(t, linux, "polite", "ready")
	if got := linux.Run("condor_q", "1.0", "-af", "Progress"); got != "42\n" {
		t.Errorf("the job set Progress to %q; it said %s", got, linux.Run("condor_tail", "-stderr", "1.0"))
	}
	if got := linux.Run("condor_tail", "1.0"); !strings.Contains(got, "half way") {
		t.Errorf("condor_tail gave %q", got)
	}
	shell := linux.Command("condor_ssh_to_job", "1.0")
	shell.Stdin = strings.NewReader("exit 3\r\n") // Wine's cmd.exe loses any further line that comes with the first
	if said, err := shell.CombinedOutput(); shell.ProcessState.ExitCode() != 3 {
		t.Errorf("a shell that exits with 3 gave %v: %s", err, said)
	}
	linux.Run("condor_rm", "1.0")
}
