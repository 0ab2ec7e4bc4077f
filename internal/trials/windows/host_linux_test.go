package windows

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func witness(t *testing.T) string {
	t.Helper()
	return testpool.BuildForWindows(t, "./testdata/witness")
}

// inWine runs a Windows program that must succeed.
func inWine(t *testing.T, machine *testpool.Pool, program string, args ...string) string {
	t.Helper()
	stdout, stderr, err := testpool.Try(t, machine.Wine(program, args...))
	if err != nil {
		t.Fatalf("%s %q: %v: %s%s", program, args, err, stdout, stderr)
	}
	return strings.ReplaceAll(stdout, "\r\n", "\n")
}

// outcome runs one job, and returns what it printed and its exit code, or else its hold.
func outcome(t *testing.T, linux *testpool.Pool, description string) string {
	t.Helper()
	linux.Write("one.sub", description+"\noutput = $(Cluster).out\nerror = $(Cluster).out\n"+forWindows+"queue\n")
	cluster, _, _ := strings.Cut(linux.Run("condor_submit", "-terse", "one.sub"), ".")
	var held, code string
	testpool.Await(t, "job "+cluster+" to end", func() bool {
		held = linux.Run("condor_q", cluster, "-constraint", "JobStatus == 5", "-af", "HoldReasonCode", "HoldReasonSubCode", "HoldReason")
		code = linux.Run("condor_history", cluster, "-af", "ExitCode")
		return held+code != ""
	})
	if held != "" {
		return "held " + held
	}
	return read(linux, cluster+".out") + "exit " + strings.TrimSpace(code)
}

func newSyntax(args []string) string {
	return `arguments = "` + strings.ReplaceAll(words.JoinArguments(args), `"`, `""`) + `"`
}

func TestAWindowsMachineDescribesItselfAndRunsEachKindOfFile(t *testing.T) {
	t.Parallel()
	linux, desktop := mixedPool(t, "OPEN_VERB_FOR_TWO_FILES=Second")
	program := witness(t)
	for _, entry := range [][2]string{
		{".one", "Witnessed"}, {".two", "Witnessed"},
		{`Witnessed\shell\Open\command`, testpool.WinePath(program) + " open %*"}, {`Witnessed\shell\Second\command`, testpool.WinePath(program) + " second %*"},
	} {
		inWine(t, desktop, "reg", "add", `HKCR\`+entry[0], "/ve", "/d", entry[1], "/f")
	}

	version := linux.Run("condor_status", "-af", "OpSys", "Arch", "OpSysVer", "OpSysMajorVer", "OpSysAndVer", "OpSysName", "OpSysShortName", "OpSysLongName",
		"WindowsMajorVersion", "WindowsMinorVersion", "WindowsProductType", "WindowsServicePackMajorVersion", "WindowsBuildNumber > 10000", "Memory > 0", "isReal(TotalLoadAvg)")
	if want := "WINDOWS X86_64 1000 1000 WINDOWS1000 Windows10 Win10 Windows 10 10 0 1 0 true true true\n"; version != want {
		t.Errorf("the machine is %swant %s", version, want)
	}

	for name, text := range map[string]string{
		"pass.bat": batch(testpool.WinePath(program)+" %*", "exit /b 7"), "env.cmd": batch("echo %mixed% %ComSpec% %OS%", "if %Temp%==%_CONDOR_SCRATCH_DIR% echo scratch"),
		"s.one": "1", "s.two": "2", "s.three": "3", "unix": "#!/bin/sh\n",
	} {
		linux.Write(name, text)
	}
	hard := []string{"", "a b", "a&b", "|", ">out", "^", "(x)", "100%", "%OS%", "!OS!", "k=v,w;x", `a dir\`, "é€", "it's"}
	harder := append([]string{`"`, `\"`, `say "a & b"`}, hard...)
	for description, want := range map[string]string{
		"executable = " + program + "\n" + newSyntax(harder):            fmt.Sprintf("%q\nexit 0", harder),
		"executable = " + program + "\narguments = one \\\"two too\\\"": `["one" "two too"]` + "\nexit 0",
		"executable = pass.bat\n" + newSyntax(hard):                     fmt.Sprintf("%q\nexit 7", hard),
		"executable = pass.bat\narguments = x \\\"a b\\\" &exit":        `["x" "a b" "&exit"]` + "\nexit 7",
		"executable = env.cmd\nenvironment = Mixed=1;temp=/tmp":         "1 C:\\windows\\system32\\cmd.exe Windows_NT\nscratch\nexit 0",
		"executable = s.one\narguments = 1":                             `["open" "1"]` + "\nexit 0",
		"executable = s.two":                                            `["second"]` + "\nexit 0",
	} {
		if got := outcome(t, linux, description); got != want {
			t.Errorf("%s\ngave %s\nwant %s", description, got, want)
		}
	}
	for _, test := range []struct {
		description string
		subcode     int
		reason      string
	}{
		{"executable = /bin/true", 8, "it is a Linux program"},
		{"executable = unix", 8, "Windows does not read #! lines"},
		{"executable = s.three", 8, "OPEN_VERB_FOR_THREE_FILES"},
		{"executable = pass.bat\narguments = " + strings.Repeat("b", 8200), 7, "cmd.exe takes 8191"},
		{"executable = C:\\missing.exe\ntransfer_executable = false", 2, `missing.exe`},
	} {
		if got := outcome(t, linux, test.description); !strings.HasPrefix(got, "held 6 "+strconv.Itoa(test.subcode)) || !strings.Contains(got, test.reason) {
			t.Errorf("%.80s\ngave %s\nwant a hold with subcode %d and %q", test.description, got, test.subcode, test.reason)
		}
	}
}

func TestScriptsServeWhereverAProgramDoes(t *testing.T) {
	t.Parallel()
	p := testpool.NewWindows(t)
	at := func(name string) string { return testpool.WinePath(filepath.Join(p.Dir, name)) }
	for name, text := range map[string]string{
		"wrap.bat": batch("set WRAPPED=wrapped", "%*"), "cron.bat": batch("echo FromCron = 7"), "count.cmd": batch("start /b ping -n 602 127.0.0.1 >nul", "echo DetectedLathes = 3"),
		"plugin.bat": batch(`echo PluginType = "FileTransfer"`, `echo SupportedMethods = "lathe"`),
		"job.bat":    batch("echo %WRAPPED% %1 %A% %B%"), "pre.bat": batch("echo %1 %2 > pre.out"),
		"job.sub":  "executable = job.bat\narguments = \\\"a  b\\\"\nenvironment = A=1;2|B=3\noutput = job.out\nqueue\n",
		"job.dag":  "JOB A job.sub\nSCRIPT PRE A pre.bat $JOB x&y\n",
		"hang.bat": batch("ping -n 601 127.0.0.1"), "hang.dag": "JOB A job.sub\nSCRIPT PRE A hang.bat\n",
	} {
		p.Write(name, text)
	}
	p.Env = append(p.Env, "_CONDOR_USER_JOB_WRAPPER="+at("wrap.bat"), "_CONDOR_MACHINE_RESOURCE_INVENTORY_Lathes="+at("count.cmd"), "_CONDOR_FILETRANSFER_PLUGINS="+at("plugin.bat"),
		"_CONDOR_STARTD_CRON_JOBLIST=one", "_CONDOR_STARTD_CRON_ONE_EXECUTABLE="+at("cron.bat"), "_CONDOR_STARTD_CRON_ONE_MODE=OneShot")
	p.Run("kuntur", "run", "job.dag")
	if got, want := read(p, "pre.out")+read(p, "job.out"), "A \"x&y\" \nwrapped \"a  b\" 1;2 3\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	testpool.Await(t, "the scripts to be in the machine's ad", func() bool {
		return strings.HasPrefix(p.Run("condor_status", "-af", "FromCron", "TotalLathes", `stringListMember("lathe", HasFileTransferPluginMethods)`), "7 3 true")
	})

	p.Run("condor_submit_dag", "hang.dag")
	testpool.Await(t, "the script's child to start", func() bool { return len(p.WindowsProcesses("-n 601")) > 0 })
	p.Run("condor_rm", "-all")
	testpool.Await(t, "the script's child to end", func() bool { return len(p.WindowsProcesses("-n 601")) == 0 })

	for range 2 { // the second replaces the first's
		p.Run("kuntur", "links", "bin")
	}
	if got := inWine(t, p, at("bin/condor_version.exe")); !strings.Contains(got, "X86_64-WINDOWS") {
		t.Errorf("a link says %s", got)
	}
}

func TestTypingSuspendsAJobUntilTheKeyboardIsIdle(t *testing.T) {
	t.Parallel()
	linux, desktop := mixedPool(t, "POLLING_INTERVAL=1", "SLOTS_CONNECTED_TO_CONSOLE=1", "SLOTS_CONNECTED_TO_KEYBOARD=1",
		"WANT_SUSPEND=true", "SUSPEND=KeyboardIdle < 2", "CONTINUE=ConsoleIdle >= 2")
	linux.Write("wait.bat", batch("ping -n 600 127.0.0.1 >nul"))
	linux.Write("wait.sub", "executable = wait.bat\n"+forWindows+"queue\n")
	linux.Run("condor_submit", "wait.sub")
	awaitJob(t, linux, "1.0", "JobStatus == 2")
	program := witness(t)
	desktop.Env = append(desktop.Env, "WITNESS=type")
	testpool.Await(t, "typing to suspend the job", func() bool {
		inWine(t, desktop, program)
		return linux.Run("condor_q", "-af", "JobStatus") == "7\n"
	})
	awaitJob(t, linux, "1.0", "JobStatus == 2")
}
