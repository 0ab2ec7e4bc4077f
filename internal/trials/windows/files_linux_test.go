package windows

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// write makes a file of a pool's, and the directories above it.
func write(t *testing.T, p *testpool.Pool, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(filepath.Join(p.Dir, name)), 0o755); err != nil {
		t.Fatal(err)
	}
	p.Write(name, text)
}

// expectFiles checks the contents of files of a pool's directory, given as name, text pairs.
func expectFiles(t *testing.T, p *testpool.Pool, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := strings.TrimSpace(read(p, pairs[i])); got != pairs[i+1] {
			t.Errorf("%s has %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
}

func expectModes(t *testing.T, p *testpool.Pool, modes map[string]os.FileMode) {
	t.Helper()
	for name, want := range modes {
		if info, err := os.Stat(filepath.Join(p.Dir, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s is %v, and %v; want mode %v", name, info, err, want)
		}
	}
}

func expectIn(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

// awaitRest waits until every job has left the queue or is held, and logs the holds, which would explain a failure.
func awaitRest(t *testing.T, p *testpool.Pool) {
	t.Helper()
	testpool.Await(t, "the jobs to end", func() bool { return p.Run("condor_q", "-constraint", "JobStatus != 5", "-af", "ClusterId") == "" })
	t.Log(p.Run("condor_q", "-af:j", "HoldReason"))
}

// awaitHold returns a job's hold code, subcode and reason.
func awaitHold(t *testing.T, p *testpool.Pool, id string) string {
	t.Helper()
	awaitJob(t, p, id, "JobStatus == 5")
	return p.Run("condor_q", id, "-af", "HoldReasonCode", "HoldReasonSubCode", "HoldReason")
}

func TestFilesOfLinuxTravelToWindowsAndBack(t *testing.T) {
	t.Parallel()
	linux, desktop := mixedPool(t)
	large := strings.Repeat("large enough for the cache ", 2000) + "."
	long := "tree/" + strings.Repeat("a-long-name-for-a-directory/", 12) + "é"
	for name, text := range map[string]string{
		"in/a b.txt": "a", "at 12:30/b": "b", "large": large, "stdin": "typed\r\n", "by-url": "c", long: "deep",
		"aux.txt": "", "odd/a?b": "", "cases/data": "", "cases/DATA": "", "latin\xf1": "",
		"bin/copy.bat": batch("set /p line=", "echo %line%", "echo complaint>&2", `mkdir res\sub`, `copy "in\a b.txt" res\sub\a >nul`,
			"copy b one >nul", "copy large two >nul", `copy by-url res\c >nul`, "echo #!/bin/sh> script"),
		"resume.bat": batch("if exist state\\step goto done", "mkdir state", "echo saved> state\\step", "echo first", "exit /b 85", ":done", "type state\\step"),
	} {
		write(t, linux, name, text)
	}
	write(t, linux, "jobs.sub", forWindows+fmt.Sprintf(`log = jobs.log
executable = bin/copy.bat
input = stdin
output = logs/out.$(Process)
error = err.$(Process)
stream_error = true
preserve_relative_paths = true
transfer_input_files = in/a b.txt, %[1]s/at 12:30/b, large, tree, file:///Z:%[1]s/by-url
transfer_output_files = res\sub, res/c, one, two, script, tree/
transfer_output_remaps = "one = %[1]s/at 12:30/one; two = two.$(Process); res/c = file:///Z:%[1]s/to-url.$(Process); tree = back"
queue 2
`, linux.Dir))
	write(t, linux, "resume.sub", forWindows+"log = jobs.log\nexecutable = resume.bat\noutput = resumed\ncheckpoint_exit_code = 85\ntransfer_checkpoint_files = state\\step\nqueue\n")
	write(t, linux, "names.sub", forWindows+"executable = resume.bat\ntransfer_input_files = $(Item)\nqueue in (aux.txt odd cases latin\xf1)\n"+
		"transfer_input_files =\ntransfer_output_files = at 12:30\nqueue\n")
	write(t, linux, "shared.sub", fmt.Sprintf(`executable = resume.bat
should_transfer_files = NO
+FileSystemDomain = %q
requirements = OpSys == "WINDOWS"
queue
`, strings.TrimSpace(linux.Run("condor_status", "-limit", "1", "-af", "FileSystemDomain"))))
	for _, file := range []string{"jobs.sub", "resume.sub", "names.sub", "shared.sub"} {
		linux.Run("condor_submit", file)
	}
	awaitRest(t, linux)
	expectFiles(t, linux, "logs/out.1", "typed", "err.1", "complaint", "res/sub/a", "a", "at 12:30/one", "b", "two.0", large, "two.1", large,
		"to-url.1", "c", "back"+strings.TrimPrefix(long, "tree"), "deep", "resumed", "first\nsaved")
	expectModes(t, linux, map[string]os.FileMode{"two.0": 0o644, "res/sub": 0o755, "script": 0o755})

	for proc, cause := range []string{
		`"aux.txt", since AUX is a device there; rename it`, `"odd/a?b", which has the character ?`, "only by letter case", `"latin\xf1", which is not UTF-8`,
		`"at 12:30", which has the character :, so the job could not make that output`,
	} {
		expectIn(t, awaitHold(t, linux, fmt.Sprint("3.", proc)), "13 22 ", "Windows cannot hold the name", cause)
	}
	expectIn(t, awaitHold(t, linux, "4.0"), "14 2 ", "which is a path of Unix; to run on Windows, it needs should_transfer_files = YES")
	testpool.Await(t, "the scratch directories to go", func() bool { return len(scratchDirs(t, desktop)) == 0 })
}

func TestFilesOfWindowsTravelToLinuxAndBack(t *testing.T) {
	t.Parallel()
	desktop := testpool.NewWindows(t, rig.Hosting()...)
	desktop.Run("kuntur", "up")
	testpool.New(t).Join(desktop.Run("kuntur", "invite"), "server")
	write(t, desktop, "my work/in/a b.txt", "a")
	write(t, desktop, "my work/tool", "#!/bin/sh\necho tool\n")
	write(t, desktop, "far/b", "b")
	write(t, desktop, "bin/run.sh", "#!/bin/sh\n./tool; mkdir res; cat 'in/a b.txt' b > res/both; echo x > dropped; chmod 444 res/both\n"+
		"$KUNTUR_CHIRP fetch 'in\\a b.txt' - >chirped; $KUNTUR_CHIRP put chirped in/put; $KUNTUR_CHIRP stat tool | grep ^size\n"+
		"for name in '..\\a' data:stream con; do $KUNTUR_CHIRP put chirped $name; done\n")
	write(t, desktop, "bin/names.sh", "#!/bin/sh\nfor name; do echo x > \"$name\"; done\n")
	const forLinux = "requirements = OpSys == \"LINUX\"\r\n"
	write(t, desktop, "job.sub", forLinux+fmt.Sprintf(`executable = bin\run.sh
initialdir = my work
input = NUL
output = logs\out
error = logs\err
log = ..\jobs.log
want_io_proxy = true
preserve_relative_paths = true
transfer_input_files = in\a b.txt, tool, %[1]s\far\b
transfer_output_files = res\both, dropped
transfer_output_remaps = "dropped = NUL; res\both = %[1]s\far\both"
queue
`, testpool.WinePath(desktop.Dir)))
	write(t, desktop, "names.sub", forLinux+"executable = bin\\names.sh\ninitialdir = far\narguments = $(Item)\nqueue from (\n..\\escaped kept\nout OUT\n)\n")
	desktop.Run("condor_submit", "job.sub")
	desktop.Run("condor_submit", "names.sub")
	awaitRest(t, desktop)
	expectIn(t, awaitHold(t, desktop, "2.0"), "12 22 ", `"..\escaped", which has the character \`, "transfer_output_remaps")
	expectIn(t, awaitHold(t, desktop, "2.1"), "12 22 ", "only by letter case")
	expectIn(t, read(desktop, "my work/logs/err"), "outside the job's initial directory", "has the character :", "CON is a device")
	expectFiles(t, desktop, "my work/logs/out", "tool\nsize: 20", "my work/in/put", "a", "far/both", "ab", "far/kept", "x", "escaped", "", "my work/dropped", "")
}
