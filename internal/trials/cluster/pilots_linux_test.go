package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// A controller is a `kuntur pilot` that runs in the background.
type controller struct {
	*exec.Cmd
	t   *testing.T
	log string
}

// briefIdle is the flag for pilots that soon leave, but not before a busy machine has given them a job.
func briefIdle() string {
	if testpool.Racing() {
		return "--idle=10s"
	}
	return "--idle=3s"
}

// control starts one, and returns when it has greeted.
func control(t *testing.T, p *testpool.Pool, system string, flags ...string) controller {
	t.Helper()
	log, err := os.CreateTemp(p.Dir, "said")
	check(t, err)
	defer log.Close()
	c := controller{p.Command("kuntur", append([]string{"pilot", system, "--knob=STARTD_SELF_TESTS=none"}, flags...)...), t, log.Name()}
	c.Stdout, c.Stderr = log, log
	check(t, c.Start())
	t.Cleanup(func() {
		if _ = c.Wait(); t.Failed() { // the test's end has killed it
			t.Logf("kuntur pilot said:\n%s", c.said())
		}
	})
	c.await("Keeping up to")
	return c
}

func (c controller) said() string {
	text, _ := os.ReadFile(c.log) // it was made before the command started
	return string(text)
}

func (c controller) await(text string) {
	c.t.Helper()
	testpool.Await(c.t, "kuntur pilot to say "+text, func() bool { return strings.Contains(c.said(), text) })
}

func (c controller) interrupt() {
	c.t.Helper()
	check(c.t, c.Process.Signal(os.Interrupt))
	check(c.t, c.Wait())
}

func queueJobs(t *testing.T, p *testpool.Pool, description string) {
	t.Helper()
	p.Write("job.sub", "transfer_executable = false\nlog = log\n"+description+"\n")
	p.Run("condor_submit", "job.sub")
}

// pilotsIn is a command that prints a field of the Slurm jobs of a fleet.
func pilotsIn(fleet, field string) string {
	return fmt.Sprintf(`squeue --noheader --sort=i --format='%%j %s' | sed -n 's/^pilot-%s-[^ ]* //p'`, field, fleet)
}

// throughPilots has 4 cores of Slurm's run short jobs, and returns how long that took from their submit.
func throughPilots(t *testing.T, p *testpool.Pool, fleet string, jobs int) (controller, time.Duration) {
	t.Helper()
	c, began := control(t, p, "slurm", "--name", fleet, "--max=2", "--cpus=2", briefIdle()), time.Now()
	queueJobs(t, p, fmt.Sprint("executable = /bin/echo\narguments = $(Process)\noutput = out.$(Process)\nqueue ", jobs))
	p.Run("condor_wait", "-wait", "120", "log")
	took := time.Since(began)
	checkOutputs(t, p, "out", jobs)
	return c, took
}

func checkOutputs(t *testing.T, p *testpool.Pool, prefix string, jobs int) {
	t.Helper()
	for job := range jobs {
		if text, err := os.ReadFile(filepath.Join(p.Dir, fmt.Sprint(prefix, ".", job))); string(text) != fmt.Sprintln(job) {
			t.Fatalf("the output of job %d is %q (%v)", job, text, err)
		}
	}
}

func TestPilotsRunAThousandJobsAndLeave(t *testing.T) {
	p := onSlurm(t, rig.Hosting()...)
	scratch := filepath.Join(p.Dir, strings.Repeat("longer-than-a-socket-may-be.", 4))
	sh(t, p, "mkdir -p ~/.condor "+scratch+"; echo DAEMON_LIST = MASTER, COLLECTOR, SCHEDD >~/.condor/user_config")
	c, _ := throughPilots(t, p.With("TMPDIR="+scratch), "many", 1000)
	contains(t, c.said(), "Starting 2 pilots with 2 cores and 256 MiB.")
	equal(t, "how the jobs ended", sh(t, p, "condor_history -af NumJobStarts ExitCode 'regexp(\"@pilot-many-\", LastRemoteHost)' | uniq -c"), "   1000 1 0 true")

	awaitOutput(t, p, pilotsIn("many", "%T"), "")
	awaitOutput(t, p, "ls "+scratch+"; find .home -name 'pilot-many-*'; condor_status -af Name", "")
	equal(t, "how the pilots ended", sh(t, p, "grep -c 'Name=pilot-many-.* JobState=COMPLETED' "+slurmDir()+"/jobcomp"), "2")
	if c.interrupt(); strings.Contains(c.said(), "fail") {
		t.Error("a failure was reported")
	}
	contains(t, c.said(), "Stopped, with no pilot left.")
}

// Slurm runs 100 jobs in place of 1,000, at the same rate, unless KUNTUR_TEST_FULL is set.
func TestPilotsAreTwentyTimesAsFastAsAJobArray(t *testing.T) {
	if os.Getenv("KUNTUR_TEST_TIMED") == "" {
		t.Skip("this test reads the clock; run it alone, with KUNTUR_TEST_TIMED=1")
	}
	const jobs = 1000
	p, tasks := onSlurm(t, rig.Hosting()...), 100
	if os.Getenv("KUNTUR_TEST_FULL") != "" {
		tasks = jobs
	}
	_, pilots := throughPilots(t, p, "race", jobs)
	awaitOutput(t, p, pilotsIn("race", "%T"), "")

	began := time.Now()
	sh(t, p, "sbatch --partition=four --job-name=array --output=task.%a --array=0-"+fmt.Sprint(tasks-1)+" --wrap 'exec /bin/echo $SLURM_ARRAY_TASK_ID'")
	for task := range tasks { // each has its own patience
		testpool.Await(t, "the array's next task", func() bool {
			info, err := os.Stat(filepath.Join(p.Dir, fmt.Sprint("task.", task)))
			return err == nil && info.Size() > 0
		})
	}
	array := time.Since(began)
	checkOutputs(t, p, "task", tasks)
	ratio := array.Seconds() * jobs / float64(tasks) / pilots.Seconds()
	if t.Logf("on 4 cores of Slurm's, pilots ran %d jobs in %v, and a job array %d in %v: %.0f times the rate", jobs, pilots, tasks, array, ratio); ratio < 20 {
		t.Error("that is less than 20")
	}
}

func TestQueuedPilotsKeepTheirSecretAreAdoptedAndOutlastTheirInvitation(t *testing.T) {
	p := onSlurm(t, rig.Hosting()...)
	flags := []string{"--name=kept", "--partition=closed", "--max=2", "--cpus=3", briefIdle(), "--poll=1s"}
	first := control(t, p, "slurm", append(flags, "--expires=2s", "--json")...)
	queueJobs(t, p, "executable = /bin/true\nrequest_memory = 200\nqueue 4")
	awaitOutput(t, p, pilotsIn("kept", "%T %c %m"), "PENDING 3 896M\nPENDING 1 384M")
	ids, invited := strings.Fields(sh(t, p, pilotsIn("kept", "%i"))), time.Now()
	first.await("2 queued (PartitionDown)")
	contains(t, p.Run("kuntur", "why", "1.0"), "it needs a pilot from Slurm", "2 queued (PartitionDown)")

	tokens := sh(t, p, "find $PWD -name '*.token' -perm 600")
	equal(t, "tokens that only their owner can read", len(strings.Fields(tokens)), 2)
	for _, user := range []string{"alice", "bob"} {
		seen := sh(t, p.As(user), "scontrol show job "+ids[0]+"; squeue --format=%all; scontrol write batch_script "+ids[0]+" - 2>&1; cat /proc/[0-9]*/cmdline 2>&1; true")
		if contains(t, seen, "JobName=pilot-kept-"); strings.Contains(seen, sh(t, p, "cat "+strings.Fields(tokens)[0])) || strings.Contains(seen, sh(t, p, "cat "+strings.Fields(tokens)[1])) {
			t.Errorf("%s can see a token in:\n%s", user, seen)
		}
	}

	second, _ := p.Command("kuntur", append([]string{"pilot", "slurm"}, flags...)...).CombinedOutput()
	contains(t, string(second), "another `kuntur pilot` is running with the name kept")
	refusal := "kuntur join --dir other --name other --token-file " + strings.Fields(tokens)[0] + " 2>&1 | grep -o -e 'is for the pilot' -e expired"
	testpool.Await(t, "the invitations' first time to be over", func() bool { return time.Since(invited) > 2*time.Second })
	awaitOutput(t, p, refusal, "is for the pilot")
	first.interrupt()
	contains(t, first.said(), `These pilots stay: 2 queued, 0 starting and 0 working.","queued":2,`, "\nThe same command adopts them")
	awaitOutput(t, p, refusal, "expired")

	next := control(t, p, "slurm", flags...)
	next.await("Adopted 2 pilots.")
	p.Run("condor_rm", "1.3")
	awaitOutput(t, p, pilotsIn("kept", "%i"), ids[0])
	if strings.Contains(next.said(), "Starting") {
		t.Error("more pilots were started")
	}
	sh(t, p, "scontrol update partition=main jobid="+ids[0])
	awaitOutput(t, p, "condor_history -constraint 'JobStatus == 4' -af ExitCode", "0\n0\n0")
}

func TestRemoveCancelsThePilotsOfAControllerThatWasKilled(t *testing.T) {
	p := onSlurm(t, rig.Hosting()...)
	c := control(t, p, "slurm", "--name=removed", "--partition=closed", "--json")
	queueJobs(t, p, "executable = /bin/true\nqueue")
	c.await(`Z","message":"Pilots: 1 queued (PartitionDown), 0 starting and 0 working, of at most 4.","queued":1,"starting":0,"working":0}` + "\n")
	p.Run("kuntur", "down")
	c.await("no pool is running")
	p.Run("kuntur", "up")
	c.await("In touch with the pool's manager again.")
	check(t, c.Process.Kill())
	awaitOutput(t, p, "kuntur pilot status", "No `kuntur pilot` is running for this pool.")
	equal(t, "the answer", sh(t, p, "kuntur pilot slurm --name removed --remove"), "Cancelled 1 pilot.")
	awaitOutput(t, p, pilotsIn("removed", "%T")+"; find . -name '*.token'", "")
	equal(t, "the second answer", sh(t, p, "kuntur pilot slurm --name removed --remove --json"), `{"cancelled":0}`)
	equal(t, "invitations on record", sh(t, p, "cat $(condor_config_val SPOOL)/pool.json | grep -c pilot-removed || true"), "0")
}

func TestFailuresBackOffAndAreShown(t *testing.T) {
	p := onSlurm(t, rig.Hosting()...)
	queueJobs(t, p, "executable = /bin/true\nqueue 100")
	refused := control(t, p, "slurm", "--name=a-refused", "--partition=nowhere")
	broken := control(t, p, "slurm", "--name=broken", "--binary=/no/such/kuntur", "--max=2")
	refused.await("2 failures in a row, so no pilot is started for")
	contains(t, refused.said(), "sbatch: invalid partition specified: nowhere", "Starting 4 pilots", "Starting 1 pilot ")
	broken.await("2 failures in a row")
	contains(t, broken.said(), "ended as FAILED, with status 127", "/no/such/kuntur: not found")
	contains(t, p.Run("kuntur", "why", "1.0"), "it needs a pilot, and those on Slurm fail: sbatch: invalid partition", "/no/such/kuntur: not found")
	contains(t, p.Run("kuntur", "pilot", "status"), "a-refused, of alice@", "failures in a row", "/no/such/kuntur: not found")
}

func TestJobsThatNoPilotTakesAreNamed(t *testing.T) {
	p := onSlurm(t, rig.Hosting()...)
	queueJobs(t, p, `executable = /bin/true
request_cpus = 9
queue
request_cpus = 1
+MaxRuntime = 86400
queue
+MaxRuntime = 5
+Cheap = true
queue
+Cheap = false
should_transfer_files = no
queue`)
	c := control(t, p, "slurm", "--name=unused", briefIdle(), "--constraint=Cheap =!= true")
	for job, cause := range []string{
		"it asks for 9 cores, and the pilots' --cpus is 8", "its MaxRuntime is 24h 0m, and the pilots' --time leaves 3h 59m",
		"it does not meet the pilots' --constraint", "it transfers no files",
	} {
		c.await(fmt.Sprintf("No pilot is started for job 1.%d or those like it: %s", job, cause))
		contains(t, p.Run("kuntur", "why", fmt.Sprint("1.", job)), "no pilot is started for it: "+cause)
	}
	queueJobs(t, p, "universe = parallel\nexecutable = /bin/true\nmachine_count = 2\nqueue")
	if c.await("job 2.0 or those like it: pilots are not started for parallel jobs"); strings.Contains(c.said(), "Starting") {
		t.Error("a pilot was started")
	}
	queueJobs(t, p, "executable = /bin/true\nrequirements = TARGET.HasTeleport\nqueue")
	c.await("Pilots have come and left without taking job 3.0 or those like it (1 time)")
	contains(t, p.Run("kuntur", "why", "3.0"), "Pilots have come and left without taking job 3.0")
	equal(t, "jobs that have run", p.Run("condor_history", "-af", "ProcId"), "")
}

func TestJobsGoBackAtOnceWhenTheirPilotEnds(t *testing.T) {
	for name, c := range map[string]struct{ end, reason string }{
		"cancelled": {"scancel $id", "The execute machine's startd was stopped"},
		// Frozen first, so that none of them can report the end of another.
		"killed": {
			`all=$(grep -lz "^SLURM_JOB_ID=$id$" /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3); kill -STOP $all; kill -KILL $all`,
			"The execute machine was a pilot, and its allocation has ended",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := onSlurm(t, rig.Hosting()...)
			control(t, p.With("TMPDIR="+p.Dir), "slurm", "--name", name, "--max=1", "--sbatch=--time=50") // less than its --time
			p.Write("polite.sh", "#!/bin/sh\ntrap 'exit 0' TERM\nsleep 600 &\nwait\n")
			queueJobs(t, p, "executable = /bin/sleep\narguments = 600\nqueue\nexecutable = polite.sh\nqueue")
			awaitOutput(t, p, "condor_q -af NumJobStarts", "1\n1")
			ends := sh(t, p.With("SLURM_TIME_FORMAT=%s"), "echo $(($("+pilotsIn(name, "%e")+") - 15))")
			equal(t, "its deadline", sh(t, p, "condor_status -af AllocationEnd | uniq"), ends)
			sh(t, p, "id=$("+pilotsIn(name, "%i")+"); "+c.end)
			awaitOutput(t, p, "condor_q -af NumJobStarts VacateReason", "2 "+c.reason+"\n2 "+c.reason)
		})
	}
}

func TestInASharedPoolPilotsAreForTheirUsersJobs(t *testing.T) {
	t.Parallel()
	needSlurm(t)
	root := testpool.NewShared(t, "DAEMON_LIST = MASTER, COLLECTOR, SCHEDD", "COLLECTOR_PORT = 0")
	bob, carol := root.As("bob"), root.As("carol")
	queueJobs(t, bob, "executable = /bin/true\nqueue 5")
	c := control(t, carol, "slurm", "--name=hers", briefIdle())
	queueJobs(t, carol, "executable = /usr/bin/id\narguments = -un\noutput = who\nqueue")
	awaitOutput(t, carol, "condor_history -af Owner; cat who || true", "carol\ncarol")
	awaitOutput(t, carol, pilotsIn("hers", "%T"), "")
	contains(t, c.said(), "for the jobs of carol@"+testpool.Domain, "Starting 1 pilot with 1 core ")
	contains(t, sh(t, bob, "kuntur pilot slurm --user carol 2>&1; true"), "may invite machines only to run their own jobs")
	contains(t, sh(t, root, "kuntur pilot slurm 2>&1; true"), "say whom the pilots serve")
}
