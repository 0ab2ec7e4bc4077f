package why

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var now = time.Unix(1_000_000, 0).UTC()

// over returns an ad of usual attributes and of some that differ.
func over(t testing.TB, usual, own string) *classad.Ad {
	t.Helper()
	ad, err := classad.ParseAd("[" + usual + ";" + own + "]")
	if err != nil {
		t.Fatal(err)
	}
	return ad
}

func jobWith(t testing.TB, own string) *classad.Ad {
	return over(t, `ClusterId = 1; ProcId = 0; JobStatus = 1; JobUniverse = 5; User = "ana@lab"; Iwd = "/w"; Cmd = "/w/run"; EnteredCurrentStatus = 999000;
		RequestCpus = 1; RequestMemory = 128; RequestDisk = 10; Requirements = TARGET.Memory >= RequestMemory`, own)
}

func poolOf(t testing.TB, machines ...string) (pool Pool) {
	for i, own := range machines {
		pool.Machines = append(pool.Machines, NewMachine(over(t, fmt.Sprintf(`Name = "slot1@m%d"; PartitionableSlot = true; Start = true;
			TotalSlotCpus = 4; TotalSlotMemory = 1000; TotalSlotDisk = 5000; Cpus = TotalSlotCpus; Memory = TotalSlotMemory; Disk = TotalSlotDisk;
			ConsumptionCpus = RequestCpus; ConsumptionMemory = quantize(RequestMemory, {128}); ConsumptionDisk = RequestDisk;
			Requirements = START && WithinResourceLimits;
			WithinResourceLimits = TARGET.RequestCpus <= MY.Cpus && TARGET.RequestMemory <= MY.Memory && TARGET.RequestDisk <= MY.Disk`, i), own)))
	}
	return pool
}

func TestExplain(t *testing.T) {
	const running, held = `JobStatus = 2; RemoteHost = "slot1_1@m0";`, "JobStatus = 5; LastJobStatus = 2;"
	const elsewhere = `JobUniverse = 9; GridResource = "condor far lab";`
	const full = `Cpus = 0; ChildRemoteUser = {"bo@lab", "ana@lab"}; ChildCpus = {3, 1}`
	const imposing = `ImposedImage = "/a.sif"; RunsImposedImage = ImposedImage == "" || MY.HasSIF =?= true; Requirements = START && RunsImposedImage;`
	one := []string{""}
	for _, test := range []struct {
		name, job string
		machines  []string
		standing  *wire.Standing
		cause     string
		says      string // parts, separated by |
		command   string
	}{
		{"the largest machine is the nearest", "RequestMemory = 9000", []string{"", "TotalSlotMemory = 4096", "TotalSlotMemory = 2000"}, nil,
			"request_memory too large", "no machine has more than 4096|excludes 3 of 3|To let m1 run it", "kuntur qedit 1.0 RequestMemory 4096"},
		{"whole resources decide never", "RequestMemory = 900", []string{"Memory = 10"}, nil, "machines busy", "m0 has 4 cores, 10 MiB", ""},
		{"the clause that excludes most leads", `Requirements = Site == "a" && Gen > 5`, []string{`Site = "a"; Gen = 1`, `Site = "b"; Gen = 4`}, nil,
			"unmet clause", "its requirement `Gen > 5`|`Site == \"a\"` excludes 1 of 2", `kuntur qedit 1.0 Requirements 'Site == "a" && Gen > 0'`},
		{"a conflict", `Requirements = Site == "a" && Cpus > 0 && Gen > 3`, []string{`Site = "a"; Gen = 3`, `Site = "b"; Gen = 4`}, nil,
			"conflicting clauses", "`Site == \"a\"` and `Gen > 3` at once", `kuntur qedit 1.0 Requirements 'Site == "a" && Cpus > 0 && Gen > 2'`},
		{"the machine on the right", "Requirements = Need <= Gen; Need = 9", []string{"Gen = 3"}, nil, "unmet clause", "Need is 9|Gen is 3", "kuntur qedit 1.0 Need 3"},
		{"a misspelling", `Requirements = HasGpu5 && Name != "HasGpu5"`, []string{"HasGpus = true"}, nil,
			"unknown attribute", "nearest name is HasGpus", `kuntur qedit 1.0 Requirements 'HasGpus && Name != "HasGpu5"'`},
		{"a circle", "Requirements = A; A = B; B = A", one, nil, "unmet clause", "by way of its attribute A and then B", "kuntur qedit 1.0 A true"},
		{"no requirements", "Requirements = undefined", one, nil, "unmet clause", "never true", "kuntur qedit 1.0 Requirements true"},
		{"too small a slot", "Requirements = Cpus >= 3", one, nil, "slot too small", "In that slot Cpus is 1", "kuntur qedit 1.0 RequestCpus 3"},
		{"START", `Owner = "ana"`, []string{`Start = Cpus > 0 && Owner == "bo"`}, nil, "refused by machines", "START on m0 needs `Owner == \"bo\"`|Owner is \"ana\"", ""},
		{"START is off", "", []string{"Start = false"}, nil, "refused by machines", "START is false on m0", ""},
		{"START waits for the night", "", []string{"Start = ClockMin > 1200; ClockMin = 5"}, nil, "refused by machines", "may change by itself", ""},
		{"kept for another", "", []string{`ServesOnly = "bo@lab"; Requirements = START && TARGET.User =?= ServesOnly`}, nil, "refused by machines", "m0 serves only bo@lab", ""},
		{"a refusal is nearer than a rejection", "Requirements = Gen > 1", []string{"Gen = 1", "Gen = 2; Start = TARGET.Urgent"}, nil,
			"refused by machines", "1 excluded by its requirements and 1 refusing it", "kuntur qedit 1.0 Urgent true"},
		{"an old name for Windows", `Requirements = Cpus > 0 && (OpSys == "WINNT52" || OpSys == "WINNT61")`, []string{`OpSys = "LINUX"`}, nil,
			"old name for Windows", "WINNT52 or WINNT61|no Windows machine", `kuntur qedit 1.0 Requirements 'Cpus > 0 && OpSys == "WINDOWS"'`},
		{"an old name that only narrows", `Requirements = OpSys == "WINNT52" || OpSys == "LINUX"`, []string{`OpSys = "LINUX";` + full}, nil,
			"machines busy", "Today that is `OpSys == \"WINDOWS\"", ""},
		{"the desktops are off", `Requirements = OpSys == "WINDOWS"`, []string{`OpSys = "LINUX"`}, nil, "unmet clause", "joins or comes back", ""},
		{"only desktops are on", `Requirements = TARGET.OpSys == "LINUX"`, []string{`OpSys = "WINDOWS"`}, nil, "unmet clause", "joins or comes back", ""},
		{"a batch file that did not ask for Windows", `Cmd = "/w/a.BAT"; Requirements = TARGET.OpSys == "LINUX"`, []string{`OpSys = "WINDOWS"`}, nil,
			"unmet clause", "To let m0 run it", `kuntur qedit 1.0 Requirements 'TARGET.OpSys == "WINDOWS"'`},
		{"an edit keeps a job on Windows", `Requirements = OpSys == "WINDOWS" && Gen > 5`, []string{`OpSys = "LINUX"; Gen = 6`, `OpSys = "WINDOWS"; Gen = 1`}, nil,
			"conflicting clauses", "To let m1 run it", `kuntur qedit 1.0 Requirements 'OpSys == "WINDOWS" && Gen > 0'`},
		{"no transfer to Windows", `ShouldTransferFiles = "NO"; FileSystemDomain = "a"; Requirements = OpSys == "WINDOWS" && TARGET.FileSystemDomain == MY.FileSystemDomain`,
			[]string{`OpSys = "WINDOWS"; FileSystemDomain = "b"`}, nil, "unmet clause", "Submit it again with should_transfer_files = YES", ""},
		{"no Java", "Requirements = TARGET.HasJava", one, nil, "no JVM", "Install Java 8", ""},
		{"Java is being tested", "Requirements = TARGET.HasJava", []string{`SelfTestsPending = "HasJava"`}, nil, "self-test under way", "needs a JVM|on m0", ""},
		{"a broken runtime", "Requirements = TARGET.HasSIF", []string{`ApptainerOfflineReason = "no namespaces"; JavaOfflineReason = "x"`}, nil,
			"no container runtime", "self-test of Apptainer failed: no namespaces", ""},
		{"an engine that the site has not asked for", "Requirements = TARGET.HasDocker", []string{`PodmanOfflineReason = "` + job.Withheld + `; set PODMAN"`}, nil,
			"no container runtime", "On m0, Podman is not offered|set PODMAN|administrator to decide", ""},
		{"an engine that would not help", "Requirements = TARGET.HasSIF", []string{`PodmanOfflineReason = "` + job.Withheld + `"`}, nil,
			"no container runtime", "Install a runtime", ""},
		{"no runtime for the site's image", "", []string{imposing + `ApptainerOfflineReason = "no namespaces"`}, nil,
			"no container runtime", "m0 would run it in the image /a.sif|SINGULARITY_JOB|Apptainer failed: no namespaces", ""},
		{"that beside another refusal", "", []string{imposing, "Start = false"}, nil, "refused by machines", "m0 would run it in the image /a.sif", ""},
		{"a full disk", "", []string{"TotalSlotDisk = 0"}, nil, "full scratch disk", "full on m0", ""},
		{"busy", "", []string{full, full}, &wire.Standing{Rivals: []*wire.Rival{
			{Ad: "Requirements = false\n", Count: 50, TopPriority: 99},
			{Ad: "Requirements = true\nRequestCpus = 1\nRequestMemory = 1\nRequestDisk = 1\n", Count: 7, ByPriority: 2, First: 5 << 32, TopPriority: 3},
		}}, "machines busy", "6 cores by bo@lab and 2 cores by ana@lab (its own user)|7 jobs, starting with 5.0", "kuntur qedit 1.0 JobPrio 4"},
		{"a static slot", "", []string{`PartitionableSlot = false; RemoteUser = "bo@lab"`}, nil, "machines busy", "4 cores by bo@lab", ""},
		{"free", "", one, nil, "about to start", "room for it on m0", ""},
		{"no machines", "", nil, nil, "empty pool", "no machine", "kuntur invite"},
		{"no manager", "", nil, &wire.Standing{Unmanaged: true}, "no manager", "cannot reach", ""},
		{"a stalled cluster", "", one, &wire.Standing{StalledJob: 1<<32 | 4, StalledReason: "hung"}, "cluster stalled", "job 1.4 is stuck|hung", "kuntur hold 1.4"},
		{"a paced stop", "", one, &wire.Standing{Run: &wire.RunState{Stopping: true, StopDelayed: true}}, "earlier run not gone", "JOB_STOP_DELAY", ""},
		{"a retry", `NumJobCompletions = 1; JobMaxRetries = 3; ExitCode = 7; RequeueReason = "x"`, one, nil, "about to start", "status 7, and this is retry 1 of 3", ""},
		{"no starter", "JobUniverse = 12", nil, &wire.Standing{}, "no starter", "local universe", ""},
		{"the scheduler universe is full", "JobUniverse = 7", nil, &wire.Standing{ScheddAd: "StartSchedulerUniverse = Total < 2\nTotal = 2\n"},
			"START_SCHEDULER_UNIVERSE", "needs `Total < 2`|Total is 2", ""},
		{"disconnected", running, nil, &wire.Standing{Run: &wire.RunState{Lost: 999_940, LeaseEnds: 1_000_600}}, "disconnected", "(60s ago)|(in 10m 0s)", ""},
		{"stuck", running + `StalledReason = "hung"`, nil, nil, "stuck on its files", "hung", ""},
		{"starting", running, nil, &wire.Standing{Run: &wire.RunState{}}, "starting", "has not begun", ""},
		{"being evicted", running + `VacateReason = "PREEMPT"`, nil, &wire.Standing{Run: &wire.RunState{Stopping: true}}, "being evicted", "PREEMPT", "kuntur vacate-job 1.0 -fast"},
		{"out of memory", held + "HoldReasonCode = 34; HoldReasonSubCode = 102; MemoryUsage = 300", one, nil,
			"held: JobOutOfResources", "600 MiB", "kuntur qedit 1.0 RequestMemory 600 && kuntur release 1.0"},
		{"one figure, not two", held + `HoldReasonCode = 34; HoldReasonSubCode = 102; RequestMemory = 200; HoldReason = "to set RequestMemory to 512 and then"`, one, nil,
			"held: JobOutOfResources", "512 MiB", "kuntur qedit 1.0 RequestMemory 512 && kuntur release 1.0"},
		{"a name that Windows cannot hold", held + `HoldReasonCode = 13; HoldReason = "` + paths.CannotHold + `aux.txt"`, nil, nil,
			"held: TransferInputError", "Rename that file", "kuntur release 1.0"},
		{"no more than there is", held + "HoldReasonCode = 34; HoldReasonSubCode = 102; MemoryUsage = 700", one, nil,
			"held: JobOutOfResources", "suits it has 1000 MiB", "kuntur qedit 1.0 RequestMemory 1000 && kuntur release 1.0"},
		{"out of disk", held + "HoldReasonCode = 34; HoldReasonSubCode = 104; DiskUsage = 1000", one, nil,
			"held: JobOutOfResources", "2048 KiB", "kuntur qedit 1.0 RequestDisk 2048 && kuntur release 1.0"},
		{"too long in another pool", held + elsewhere + "HoldReasonCode = 47; AllowedExecuteDuration = 100", nil, nil,
			"held: JobExecuteExceeded", "again with 3m 20s", "kuntur qedit 1.0 AllowedExecuteDuration 200 && kuntur release 1.0"},
		{"out of disk in another pool", held + elsewhere + "HoldReasonCode = 34; HoldReasonSubCode = 104; DiskUsage = 8000", one, nil,
			"held: JobOutOfResources", "16384 KiB", "kuntur qedit 1.0 RequestDisk 16384 && kuntur release 1.0"},
		{"a grid run that cannot be cancelled", elsewhere + `JobStatus = 3; GridWaitReason = "it cannot be cancelled: no"`, nil, &wire.Standing{Run: &wire.RunState{Stopping: true}},
			"being cancelled", "it cannot be cancelled: no", "kuntur rm 1.0 -forcex"},
		{"not executable", held + `HoldReasonCode = 6; HoldReason = "run chmod +x on it"`, nil, nil, "held: FailedToCreateProcess", "code 6", "chmod +x /w/run && kuntur release 1.0"},
		{"a batch file on Linux", held + `HoldReasonCode = 6; HoldReason = "run chmod +x on it"; Cmd = "/w/a.bat"; Requirements = (TARGET.OpSys == "LINUX") && Cpus > 0`, nil, nil,
			"held: FailedToCreateProcess", "script for Windows", `kuntur qedit 1.0 Requirements '(TARGET.OpSys == "WINDOWS") && Cpus > 0' && kuntur release 1.0`},
		{"a program that the machine lacks", held + `HoldReasonCode = 6; HoldReasonSubCode = 2; TransferExecutable = false; Cmd = "/w/cmd.exe"`, nil, nil,
			"held: FailedToCreateProcess", "whole path on the execute machine|Once that machine has it", "kuntur release 1.0"},
		{"a crash comes before its missing output", held + `HoldReasonCode = 12; HoldReason = "did not create o, which"; TransferOutput = "o"; ExitSignal = 11; Err = "e"`, nil, nil,
			"held: TransferOutputError", "killed by signal 11", "kuntur release 1.0"},
		{"a reason of the user's own", held + `HoldReasonCode = 3; HoldReason = "mine"; PeriodicHold = JobStatus == 2 && Size > 1; Size = 2; OnExitHold = false`, nil, nil,
			"held: JobPolicy", "Its PeriodicHold|Size is 2", "kuntur qedit 1.0 PeriodicHold false && kuntur release 1.0"},
		{"a bad schedule", held + `HoldReasonCode = 25; HoldReason = "CronHour: 99"; CronHour = 99`, nil, nil,
			"held: InvalidCronSettings", "cron_hour = 99", `kuntur qedit 1.0 CronHour '"*"' && kuntur release 1.0`},
		{"released too often", held + "HoldReasonCode = 13; NumHolds = 4", nil, &wire.Standing{ReleasedTooOften: true}, "held: TransferInputError", "SYSTEM_MAX_RELEASES", ""},
		{"removed, and still running", `JobStatus = 3; RemoveReason = "via condor_rm (by user bo)"`, nil, &wire.Standing{Run: &wire.RunState{Stopping: true}},
			"removed", "by user bo|told to stop", "kuntur rm 1.0 -forcex"},
		{"skipped", "JobStatus = 4; ExitCode = 0; IsNoopJob = true", nil, nil, "skipped", "noop_job", ""},
		{"nonsense", `JobStatus = "x"`, nil, nil, "unknown state", `"x"`, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			e := Explain(Facts{Now: now, ID: job.ID{Cluster: 1}, Job: jobWith(t, test.job), Standing: test.standing, Pool: poolOf(t, test.machines...)})
			ok := e.Cause == test.cause && e.Shell() == test.command
			for part := range strings.SplitSeq(test.says, "|") {
				ok = ok && strings.Contains(e.Text(), part)
			}
			if !ok {
				t.Errorf("want %s, saying %s, with %q; got %s:\n%s", test.cause, test.says, test.command, e.Cause, e.Text())
			}
		})
	}
}

func TestEveryHoldCodeHasARemedyThatEndsInARelease(t *testing.T) {
	for code := range job.HoldCode(100) {
		e := Explain(Facts{Now: now, ID: job.ID{Cluster: 1}, Job: jobWith(t, fmt.Sprintf("JobStatus = 5; HoldReasonCode = %d", code)), Flags: []string{"-name", "far"}})
		named := code != job.HoldUnspecified && !strings.HasPrefix(code.String(), "Code")
		last := "kuntur release -name far 1.0"
		if code == job.HoldSpooling { // which only its inputs release
			last = "kuntur rm -name far 1.0"
		}
		if !strings.HasSuffix(e.Shell(), last) || e.Remedy == "" || named && e.Remedy == "Once that is mended" {
			t.Errorf("%v:\n%s", code, e.Text())
		}
	}
}

func TestCouldOverlooksOnlyWhatPasses(t *testing.T) {
	for _, test := range []struct {
		job, machine string
		want         bool
	}{
		{"", "Cpus = 0", true},
		{"", "TotalSlotDisk = 0", true},
		{"", "Start = time() < 5", true},
		{"", "Start = CurrentTime < 5", true},
		{"", "Start = Quiet; Quiet = NonCondor < 0.3 || false; NonCondor = LoadAvg - 1; LoadAvg = 9", true},
		{"Age = time() - 999999", "Start = TARGET.Age > 60", true},
		{"Requirements = KeyboardIdle > 900", "KeyboardIdle = 1", true},
		{"RequestCpus = 5", "Start = time() < 5", false},
		{"", "Start = time() < 5 && TARGET.Blessed", false},
		{"Requirements = Memory > 500", "", false},
		{`Requirements = State == "x"; State = "y"`, "", false},
	} {
		if got := poolOf(t, test.machine).Machines[0].Could(jobWith(t, test.job), now); got != test.want {
			t.Errorf("%s on %s: got %v", test.job, test.machine, got)
		}
	}
}

func TestAWordReachesAShellUnchangedAndPrintable(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	for _, word := range []string{"", "a b", "it's", "$(x) `y` \\ \"z\"", "~", "a=b;*", "é", "-\x1b[0m%s\\n'", "a\nb", "\xff\u202e\u009b"} {
		line := Explanation{Commands: [][]string{{"printf", "%s", word}}}.Shell()
		if got, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output(); err != nil || string(got) != word || Printable(line) != line {
			t.Errorf("%q became %q through %s: %v", word, got, line, err)
		}
	}
}

func BenchmarkExplainAmongTenThousandMachines(b *testing.B) {
	machines := make([]string, 10_000)
	for i := range machines {
		machines[i] = fmt.Sprint("TotalSlotMemory = ", 1000+i)
	}
	ad := jobWith(b, "RequestMemory = 99999")
	for b.Loop() {
		b.StopTimer()
		pool := poolOf(b, machines...)
		b.StartTimer()
		Explain(Facts{Now: now, Job: ad, Pool: pool})
	}
}
