//go:build unix

package submit

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
)

func lines(text string) string {
	return "executable = prog\n" + strings.ReplaceAll(text, " / ", "\n") + "\n"
}

// TestJobs covers what the recording cannot: where HTCondor is wrong, and what needs options or knobs.
func TestJobs(t *testing.T) {
	for _, test := range []struct {
		file, attribute, want string
		options               Options
		knobs                 []string
	}{
		{file: "queue 0", attribute: "Cmd", want: ""},
		{file: "arguments = $(Process) / queue 0 / queue 2", attribute: "Args", want: "0 1"},
		{file: "arguments = $(a):$(b):$(Row) / queue a,b from bom.csv", attribute: "Args", want: "año:1:0 b:2:1"},
		{file: "arguments = $(a):$(b) / queue a,b from ( / 1 , 2 /  / 3,4\x1f5 6 / )", attribute: "Args", want: "1:2 3,4:5 6"},
		{file: "arguments = $(b) / queue from table(skip=1,sep=;) ( / title / a;b / 1 2;3 / )", attribute: "Args", want: "3"},
		{file: "arguments = $(Item) / queue in [-9:2] (x y z)", attribute: "Args", want: "x y"},
		{file: "arguments = $(Item) / queue matching [!a].txt .*.txt */deep/", attribute: "Args", want: "b.txt .hidden.txt tree/deep/"},
		{file: "output = o / queue / output = / queue", attribute: "Out", want: "o /dev/null"},
		{file: "arguments = <$(x)> / x = 0 / queue x in a / queue", attribute: "Args", want: "<a> <0>"},
		{file: "queue executable in prog run.sh", attribute: "ExecutableSize", want: "43 1"},
		{file: "output = $(JobId) / queue 2 / executable = run.sh / queue", attribute: "Out", want: "1.0 1.1 2.0"},
		{file: "if true / queue 2 / else / queue 3 / endif", attribute: "JobPrio", want: "0 0"},
		{file: "arguments = $(YEAR)-$(MONTH)-$(DAY) $(SUBMIT_FILE) / queue", attribute: "Args", want: "2026-03-04 a.sub"},
		{file: "universe = mpi / machine_count = 2 / queue", attribute: "JobUniverse", want: "11"},
		{file: "queue transfer_files in ALWAYS onexit never", attribute: "WhenToTransferOutput", want: "ON_EXIT_OR_EVICT ON_EXIT "},
		{file: "universe = java / arguments = A / jar_files = a.txt / queue", attribute: "TransferInput", want: "/work/prog,a.txt"},
		{file: "getenv = yes / environment = TZ=x / queue", attribute: "Environment", want: "CONDOR_CONFIG=/srv/condor_config HOME=/srv/home LANG=C.UTF-8 LOGNAME=alice PATH=/srv/bin:/usr/bin:/usr/sbin TZ=x USER=alice"},
		{file: "use_oauth_services = gd, box / box_oauth_resource_h = r / queue", attribute: "OAuthServicesNeeded", want: "box*h,gd"},
		{file: "retry_request_disk = 1M, 2M / queue", attribute: "RetryRequestDisk", want: "{ 1024,2048 }"},
		{file: "arguments = $(a)$(b) / a = 1 / b = 1", attribute: "Args", want: "12 12", options: Options{Before: []string{"a=0"}, Append: []string{"b=2"}, Queue: "queue 2"}},
		{file: "queue", attribute: "JobDescription", want: `a\ b\`, options: Options{Before: []string{`a=a\`}, Append: []string{`description = $(a) b\`}}},
		{file: "use template : Big(8) / queue", attribute: "RequestCpus", want: "8", knobs: []string{"SUBMIT_TEMPLATE_NAMES", "big", "SUBMIT_TEMPLATE_Big", "request_cpus = $(1)"}},
		{file: "queue / priority = 1 / queue", attribute: "JobPrio", want: "5 1", knobs: []string{"SUBMIT_ATTRS", "+JobPrio", "JobPrio", "5"}},
		{file: "queue / rank = C / queue", attribute: "Rank", want: "(A) + (B) (C) + (B)", knobs: []string{"DEFAULT_RANK", "A", "APPEND_RANK_VANILLA", "B"}},
		{file: "queue", attribute: "RequestMemory", want: "2048", knobs: []string{"JOB_DEFAULT_REQUESTMEMORY", "2G"}},
		{file: "queue", attribute: "JobUniverse", want: "12", knobs: []string{"DEFAULT_UNIVERSE", "local"}},
		{file: "queue", attribute: "ShouldTransferFiles", want: "YES", knobs: []string{"SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES", "true"}},
	} {
		var got recorder
		test.options.DryRun = true
		if _, err := generate(t, lines(test.file), testHost(test.knobs...), test.options, &got); err != nil {
			t.Errorf("%s: %v", test.file, err)
		} else if column := got.column(test.attribute); column != test.want {
			t.Errorf("%s: %s is %q; want %q", test.file, test.attribute, column, test.want)
		}
	}
}

// TestMessages checks all that a real submit says. Each message must start as its want does.
func TestMessages(t *testing.T) {
	for _, test := range []struct {
		file    string
		want    []string
		options Options
		knobs   []string
	}{
		{file: "universe = vanilla / machine_count = 1 / stream_output = False / notification = never / request_gpus = 0 / +OnExitRemove = true / queue"},
		{file: "out = a.txt / input = $(out) / mem_a = 5 / mem_b = 6 / request_memory = $(mem_$(Item)) / queue in a b"},
		{file: "cuda_version = 12 / +MountUnderScratch = y / queue", want: []string{"a.sub:2: cuda_version: Kuntur does not", "a.sub:3: +MountUnderScratch: Kuntur does not"}},
		{file: "universe = local / container_image = y / queue", want: []string{"a.sub:3: container_image: Kuntur does not support a container on the access point"}},
		{file: "container_image = tool.sif / queue", want: []string{"a.sub:2: warning: container_image: cannot read /work/tool.sif"}},
		{file: "container_image = debian:12 / queue", want: []string{`a.sub:2: warning: container_image: there is no file or directory "debian:12"; for an image in a registry, write docker://debian:12`}},
		{file: "queue container_image in tree docker://debian:12 /cvmfs/x https://example.org/a.sif"},
		{file: "docker_image = x / container_service_names = a / a_container_port = 0 / queue", want: []string{"a.sub:4: a_container_port: a service needs a plain name, and a port from 1"}},
		{file: "initialdir = U: / queue", want: []string{"a.sub:2: initialdir: cannot use /work/U:: file does not exist; paths are the access point's"}},
		{file: "container_image = far.sif / transfer_container = false / queue"},
		{file: "universe = grid / grid_resource = batch pbs / queue", want: []string{"a.sub:3: grid_resource: the batch system pbs is not supported"}},
		{file: "universe = grid / grid_resource = arc ce.test / queue", want: []string{"a.sub:3: grid_resource: the grid type arc is not supported"}},
		{file: "universe = grid / grid_resource = batch slurm me@login / queue", want: []string{"a.sub:3: grid_resource: a Slurm on another host (me@login)"}},
		{file: "universe = grid / grid_resource = batch slurm / batch_extra_submit_args = --array=1-9 / queue", want: []string{"a.sub:4: batch_extra_submit_args: sbatch's option --array"}},
		{file: "universe = grid / grid_resource = batch slurm / docker_image = x / queue", want: []string{"a.sub:4: docker_image: a job for Slurm cannot have a container"}},
		{file: "universe = grid / grid_resource = batch slurm / cron_minute = 5 / queue", want: []string{"a.sub:4: cron_minute: a job for Slurm cannot have a schedule"}},
		{file: "universe = grid / grid_resource = batch slurm / rank = Memory / queue", want: []string{"a.sub:4: warning: rank: this has no effect on a job for Slurm"}},
		{file: "universe = java / arguments = Main -jar / java_vm_args = -ea / jar_files = a.txt b.txt / queue"},
		{file: "universe = java / arguments = Main.class / java_vm_args = -cp x / jar_files = none / queue", want: []string{
			"a.sub:3: warning: arguments: the first is the main class", "a.sub:4: warning: java_vm_args: -cp has no effect", "a.sub:5: warning: jar_files: cannot read",
		}},
		{file: `universe = java / arguments = Main / java_vm_args = "-jar x" / queue`, want: []string{"a.sub:4: java_vm_args: -jar would take"}},
		{file: "jar_files = a.txt / queue", want: []string{"a.sub:2: warning: jar_files: this has no effect outside"}},
		{file: "machine_count = 2 / queue", want: []string{"a.sub:2: warning: machine_count: this has no effect outside"}},
		{file: "universe = parallel / machine_count = 2 / +ParallelShutdownPolicy = WAIT_FOR_ALL / queue", want: []string{"a.sub:4: warning: "}},
		{file: "universe = parallel / machine_count = 6000 / queue 2", want: []string{"a.sub:3: machine_count: a parallel job may have at most"}},
		{file: "universe = parallel / machine_count = 2 / queue", options: Options{Spool: true}, want: []string{"a.sub:2: universe: the files of a parallel job cannot be spooled"}},
		{file: "vm_type = kvm / vm_memory = 1 / vm_disk = d:vda:w / queue", knobs: []string{"DEFAULT_UNIVERSE", "vm"}, want: []string{"configuration: DEFAULT_UNIVERSE: Kuntur does not"}},
		{file: "universe = standard / queue", want: []string{"a.sub:2: universe: the standard universe has been retired; use vanilla"}},
		{file: "globusscheduler = x / queue", options: Options{DryRun: true}, want: []string{"a.sub:2: globusscheduler: the system behind"}},
		{file: "cron_day_of_month = 30 / cron_month = 2 / queue", want: []string{"a.sub:3: cron_month: no such month"}},
		{file: "request_fpgas = 1 / +RequestDsps = 2 / queue"},
		{file: "request_memroy = 1 / queue", want: []string{"a.sub:2: request_memroy: there is no such command; did you mean request_memory?"}},
		{file: "request_memroy = 4GB / queue", want: []string{"a.sub:2: request_memroy: there is no such command; did you mean request_memory?"}},
		{file: "arguments = $(a)$(b) / queue a,b from (1;2)", want: []string{"a.sub:3: warning: semicolons do not separate"}},
		{file: `description = $(Item) / queue from table ( / "a","b" / 1,2 / )`, want: []string{"a.sub:3: warning: the first row is taken for an item, since its names are in quotes"}},
		{file: "arguments = $(Item) / queue from table ( / a;b / 1;2 / )", want: []string{"a.sub:3: warning: the first row is taken for an item, since semicolons"}},
		{file: "request_cpu = 1 / queue", want: []string{"a.sub:2: warning: request_cpu: there is no such command; did you mean request_cpus?"}},
		{file: "starter_log = s.log / stack_size = 5 / queue", want: []string{"a.sub:2: warning: starter_log: this has no effect", "a.sub:3: warning: stack_size: this has no effect"}},
		{file: "outptu = o / colour = red / vm_memory = 5 / queue", want: []string{"a.sub:2: warning: outptu is not a submit command", "a.sub:3: warning: colour is not", "a.sub:4: warning: vm_memory has no effect"}},
		{file: "colour = red / queue", options: Options{ToggleUnused: true}},
		{file: "queue / priority = 1", want: []string{"a.sub:3: warning: priority has no effect after"}},
		{file: "+Target = 1 / +ProcId = 2 / queue", want: []string{"a.sub:2: +Target: an attribute of this name hides", "a.sub:3: warning: +ProcId"}},
		{file: "rank = ( / nonsense / hold = maybe / queue", want: []string{"a.sub:2: rank:", "a.sub:3: cannot understand", "a.sub:4: hold:"}},
		{file: "priority = x$(Process) / queue 5000000", want: []string{`a.sub:2: priority: "x0"`, `a.sub:2: priority: "x1"`, `a.sub:2: priority: "x2"`}},
		{file: "cron_hour = 5-1 / cron_minute = */0 / cron_month = 0 / queue", options: Options{DryRun: true}, want: []string{"a.sub:2: cron_hour: the range", "a.sub:3: cron_minute: the step", `a.sub:4: cron_month: "0" is not`}},
		{file: "", want: []string{"a.sub: there is no queue statement"}},
		{file: "queue = 2", want: []string{"a.sub:2: queue is a statement"}},
		{file: "colour = red / queue", knobs: []string{"WARN_ON_UNUSED_SUBMIT_FILE_MACROS", "false"}},
		{file: "queue 1 2 x in ( / a / b / )", want: []string{`a.sub:2: queue: "1 2" is not a number of jobs`}},
		{file: "queue from prog.txt", want: []string{"a.sub:2: cannot read prog.txt"}},
		{file: "queue from -", want: []string{"a.sub:2: standard input has been read already"}},
		{file: "queue 6000000 / queue 6000000", want: []string{"a.sub:3: this makes more jobs than the limit of 10000000"}},
		{file: "queue 9223372036854775807", want: []string{"a.sub:2: this makes more jobs than the limit"}},
		{file: "queue 3", knobs: []string{"SUBMIT_MAX_PROCS_IN_CLUSTER", "2"}, want: []string{"a.sub:2: queue: SUBMIT_MAX_PROCS_IN_CLUSTER"}},
		{file: "getenv = true / queue", knobs: []string{"SUBMIT_ALLOW_GETENV", "false"}, want: []string{"a.sub:2: getenv: SUBMIT_ALLOW_GETENV"}},
		{file: "request_disk = 5 / queue", knobs: []string{"SUBMIT_REQUEST_MISSING_UNITS", "error"}, want: []string{"a.sub:2: request_disk: SUBMIT_REQUEST_MISSING_UNITS"}},
		{file: "executable = fifo / queue", want: []string{"a.sub:2: executable: /work/fifo is not a regular file"}},
		{file: "executable = dos.sh / queue", options: Options{AllowCRLF: true}, want: []string{"a.sub:2: warning: executable: the #! line"}},
		{file: "executable = dos.sh / queue", want: []string{"a.sub:2: executable: the #! line"}},
		{file: `executable = dos.sh / requirements = OpSys == "WINDOWS" / run_as_owner = false / queue`},
		{file: `executable = /other/x.bat / arguments = 1 / iwd = /tmp / should_transfer_files = YES / requirements = (Arch == "Intel" || Arch == "x86_64") && OpSys == "WINDOWS" / queue`},
		{file: "queue executable in /other/x.bat /other/elf.exe /other/sh.cmd /other/x.exe", want: []string{
			"a.sub:2: warning: executable: /other/x.bat is for Windows, but the job will go to a LINUX", "a.sub:2: warning: executable: /other/x.exe is for Windows",
		}},
		{file: "executable = /other/x.bat / run_as_owner = false / queue", knobs: []string{"OPSYS", "WINDOWS"}},
		{file: `executable = /other/x.bat / requirements = Memory > 1 / queue`, knobs: []string{"APPEND_REQUIREMENTS", `OpSys == "WINDOWS"`}},
		{file: `requirements = Arch == "INTEL" && (OpSys == "WINNT51" || OpSys == "winnt61") / queue 9`, want: []string{
			`a.sub:2: warning: requirements: no machine calls itself WINNT51 or WINNT61 any more, since OpSys is "WINDOWS" on every version of Windows ` +
				`(one version is OpSysVer == 501); write requirements = Arch == "INTEL" && OpSys == "WINDOWS"`,
		}},
		{file: `executable = /other/x.bat / +Requirements = OpSys == "WINDOWS" / queue`},
		{file: "run_as_owner = true / load_profile = true / queue"},
		{file: "run_as_owner = false / queue", want: []string{"a.sub:2: run_as_owner: Kuntur does not support false on Unix"}},
		{file: "input = fifo / output = fifo / log = fifo / skip_filechecks = false / queue"},
		{file: "input = none / log = locked/l / error = none/e / queue", want: []string{"a.sub:2: warning: input: cannot read /work/none", "a.sub:3: warning: log: cannot write", "a.sub:4: warning: error: cannot write"}},
		{file: "input = none / log = locked/l / queue", options: Options{SkipFileChecks: true}},
		{file: "output = made/later / should_transfer_files = YES / queue"},
		{file: "transfer_input_files = none / output = sub / queue", knobs: []string{"SUBMIT_SKIP_FILECHECKS", "false"}, want: []string{"a.sub:2: transfer_input_files: cannot read", "a.sub:3: output: cannot write /work/sub: is a directory"}},
	} {
		warnings, err := generate(t, lines(test.file), testHost(test.knobs...), test.options, discard{})
		said := warnings.Error()
		if err != nil {
			said = err.Error()
		}
		got := splitAt(said, "\n")
		matches := len(got) == len(test.want)
		for i := 0; matches && i < len(got); i++ {
			matches = strings.HasPrefix(got[i], test.want[i])
		}
		if !matches {
			t.Errorf("%s: said\n%s\nwant\n%s", test.file, said, strings.Join(test.want, "\n"))
		}
	}
}

func TestAdSizeLimit(t *testing.T) {
	var attributes strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&attributes, ` / +A%d = "$(big)"`, i)
	}
	file := "big = " + strings.Repeat("x", 1<<20) + attributes.String()
	if _, err := generate(t, lines(file+" / queue"), testHost(), Options{}, discard{}); err == nil || !strings.Contains(err.Error(), "limit of 16 MiB") {
		t.Errorf("the error is %.200v; want the limit on an ad", err)
	}
}

func TestLaterJobsCarryOnlyTheirDifferences(t *testing.T) {
	var got recorder
	if _, err := generate(t, lines("arguments = $(Item) / queue in a b a"), testHost(), Options{}, &got); err != nil || !reflect.DeepEqual(got.own, []int{0, 1, 0}) {
		t.Errorf("the jobs have %v attributes of their own, and the error is %v; want [0 1 0]", got.own, err)
	}
}

func TestFilesAreCheckedOnce(t *testing.T) {
	calls := func(jobs string) int {
		host := testHost()
		if _, err := generate(t, lines("output = sub/$(Process) / log = $(Process) / transfer_input_files = tree / queue "+jobs), host, Options{}, discard{}); err != nil {
			t.Fatal(err)
		}
		return *host.Files.(memoryFiles).calls
	}
	if one, many := calls("1"), calls("1000"); one != many {
		t.Errorf("one job asks the file system %d times, and a thousand %d times", one, many)
	}
}

func TestGenerateAgain(t *testing.T) {
	host := testHost()
	host.Stdin = strings.NewReader("a\nb\n")
	d, err := Parse(t.Context(), "a.sub", lines("arguments = $(Item).$(Cluster) / queue from -"), host, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for cluster, want := range []string{"a.1 b.1", "a.2 b.2"} {
		got := recorder{clusters: cluster}
		if _, err := d.Generate(t.Context(), &got); err != nil || got.column("Args") != want {
			t.Errorf("the arguments are %q, and the error is %v; want %q", got.column("Args"), err, want)
		}
	}
}

type failingSink struct{ discard }

var errSink = errors.New("the sink is full")

func (failingSink) Job(*classad.Ad) error { return errSink }

func TestGenerateStops(t *testing.T) {
	d, err := Parse(t.Context(), "a.sub", lines("queue 10"), testHost(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := d.Generate(t.Context(), failingSink{}); !errors.Is(err, errSink) {
		t.Errorf("with a failing sink, the error is %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := d.Generate(ctx, discard{}); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled, the error is %v", err)
	}
}

func TestEverySpellingHasOneRow(t *testing.T) {
	for i := range commands {
		c := &commands[i]
		spellings := strings.Fields(c.name + " " + c.aliases)
		if c.attribute != "" && !c.notAlias {
			spellings = append(spellings, c.attribute)
		}
		for _, spelling := range spellings {
			if found := findCommand(strings.ToLower(spelling)); found != c {
				t.Errorf("%s, of %s, leads to %+v", spelling, c.name, found)
			}
		}
	}
}

// TestEveryCommandIsRead guards against a row that neither a kind nor a rule gives a meaning to.
func TestEveryCommandIsRead(t *testing.T) {
	settings := []string{
		"request_gpus = 1 / cron_minute = 1 / container_image = i.sif / container_service_names = x / use_oauth_services = x",
		"universe = vm / vm_networking = true / input = a.txt",
		"universe = grid / grid_resource = gce u",
		"universe = grid / grid_resource = azure u",
		"universe = grid / grid_resource = ec2 u",
	}
	for _, c := range commands {
		name, read := strings.NewReplacer("remote_*", "remote_", "*", "x").Replace(c.name), false
		if c.name == "request_*" || c.name == "ec2_parameter_*" {
			name += "x"
		}
		for _, setting := range settings {
			warnings, err := generate(t, lines(setting+" / ec2_parameter_names = xx / "+name+" = 1 / queue"), testHost(), Options{DryRun: true}, discard{})
			said := fmt.Sprint(warnings, err)
			read = read || !strings.Contains(said, " "+name+" has no effect") && !strings.Contains(said, " "+name+" is not a")
		}
		if !read {
			t.Errorf("nothing reads %s", name)
		}
	}
}
