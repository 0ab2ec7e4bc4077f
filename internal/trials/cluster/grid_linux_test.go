package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

const forSlurm = "universe = grid\ngrid_resource = batch slurm\nlog = job.log\n"

// toSlurm submits a description, after the lines that every one here has.
func toSlurm(p *testpool.Pool, description string) {
	p.Write("job.sub", forSlurm+description)
	p.Run("condor_submit", "job.sub")
}

func awaitLog(t *testing.T, p *testpool.Pool, id, want string) {
	t.Helper()
	var got string
	defer func() { equal(t, "the events of "+id, got, want) }()
	testpool.Await(t, "the events of "+id, func() bool {
		got, _ = testpool.Events(filepath.Join(p.Dir, "job.log"), id)
		return len(got) >= len(want)
	})
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

// gridPool keeps its runs' directories to itself, so that a test can see that none stays.
func gridPool(t *testing.T, settings ...string) *testpool.Pool {
	p := onSlurm(t, settings...)
	p = p.With("_CONDOR_GRIDMANAGER_WORK_DIR=" + filepath.Join(p.Dir, "runs"))
	t.Cleanup(func() {
		if left, _ := filepath.Glob(filepath.Join(p.Dir, "runs", "*", "*")); len(left) > 0 && !t.Failed() {
			t.Errorf("runs have left %v", left)
		}
	})
	return p
}

func TestGridJobsEndAsVanillaJobsDo(t *testing.T) {
	p := gridPool(t)
	p.Write("say", "#!/bin/sh\nprintf '[%s]' \"$@\" \"$GREETING\" $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE; cat; echo oops >&2; exit 137\n")
	p.Write("in.txt", "input")
	toSlurm(p, `executable = say
arguments = "'a  b' $(DOLLAR)(id) `+"`id`"+` it''''s #SBATCH"
environment = "GREETING='x; y'"
input = in.txt
output = 100%j.out
error = it's.err
request_cpus = 2
request_memory = 50
queue
`)
	toSlurm(p, "shell = kill -9 $$\nqueue\n")
	toSlurm(p, "shell = echo >>tries; test -e once || { touch once; exit 3; }\nmax_retries = 3\nqueue\n")
	sh(t, p, "mkdir -p box/data; printf deep >box/data/x")
	toSlurm(p, `shell = cat data/x >a; echo b >b; echo c >c; test ! -e ../job.sub && echo apart
initialdir = box
log = ../job.log
output = out
transfer_input_files = data
transfer_output_files = a, b
transfer_output_remaps = "b = renamed"
queue
`)
	for id, want := range map[string]string{"1.0": "000 027 001 005", "2.0": "000 027 001 005", "3.0": "000 027 001 004 027 001 005", "4.0": "000 027 001 005"} {
		awaitLog(t, p, id, want)
	}
	equal(t, "the streams", sh(t, p, `cat 100%j.out "it's.err"`), "[a  b][$(id)][`id`][it's][#SBATCH][x; y][2][50]inputoops")
	equal(t, "the outcomes", sh(t, p, "condor_history -af ClusterId ExitCode ExitSignal NumJobStarts GridJobStatus | sort"),
		"1 137 undefined 1 COMPLETED\n2 undefined 9 1 COMPLETED\n3 0 undefined 2 COMPLETED\n4 0 undefined 1 COMPLETED")
	equal(t, "the files", sh(t, p, "cd box; echo *; cat a out"), "a data out renamed\ndeepapart")
	contains(t, sh(t, p, "cat job.log"), "Job submitted to grid resource\n    GridResource: batch slurm\n    GridJobId: batch slurm ", "executing on host: batch slurm\n")
	contains(t, sh(t, p, "kuntur logs 4.0"), "apart")
}

func TestSlurmsOwnWordsHoldAJob(t *testing.T) {
	p := gridPool(t, "MAX_TRANSFER_OUTPUT_MB=1")
	toSlurm(p, "shell = true\nbatch_queue = nowhere\nqueue\n")
	toSlurm(p, "shell = echo begun; exec sleep 600\noutput = out\nshould_transfer_files = YES\nqueue\n")
	toSlurm(p, "executable = /no/such\ntransfer_executable = false\nqueue\n")
	toSlurm(p, "shell = exit 4\ntransfer_output_files = absent\nqueue\n")
	toSlurm(p, "shell = head -c 1100000 /dev/zero >big\ntransfer_output_files = big\nbatch_extra_submit_args = --comment\nqueue\n")
	awaitLog(t, p, "1.0", "000 012")
	contains(t, sh(t, p, "kuntur why 1.0"), "Slurm refused the job", "Invalid partition name specified")
	sh(t, p, `condor_qedit 1 BatchQueue '"main"' && condor_release 1`)

	awaitOutput(t, p, "cat runs/alice/kuntur_2.0_*/sandbox/_condor_stdout 2>&1; true", "begun")
	sh(t, p, "scancel $(condor_q 2 -af GridRunId)")
	awaitLog(t, p, "2.0", "000 027 001 012")
	contains(t, sh(t, p, "condor_q 2 -af HoldReason; cat out"), "as CANCELLED", "begun")
	awaitLog(t, p, "3.0", "000 027 001 012")
	awaitLog(t, p, "4.0", "000 027 001 012")
	awaitLog(t, p, "5.0", "000 027 001 012")
	contains(t, sh(t, p, "condor_q 5 -af HoldReasonCode HoldReason"), "33 the transfer of output files failed")
	contains(t, sh(t, p, "condor_q 3 4 -af HoldReasonCode HoldReason"), "6 on its node", "12 the job exited with status 4, and the transfer")
	awaitLog(t, p, "1.0", "000 012 013 027 001 005")
}

func TestGridJobsAreThrottledHeldAndRemoved(t *testing.T) {
	p := gridPool(t, "GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE_BATCH=9, slurm, 2", "GRIDMANAGER_EMPTY_RESOURCE_DELAY=1")
	toSlurm(p, "shell = exec sleep 600\noutput = out\nqueue\nbatch_queue = closed\nqueue 2\n")
	awaitLog(t, p, "1.0", "000 027 001")
	awaitOutput(t, p, "condor_q 1.1 -af GridWaitReason", "PartitionDown")
	contains(t, sh(t, p, "kuntur why 1"), "running at batch slurm", "for the reason PartitionDown", "may have 2 jobs at once")
	contains(t, sh(t, p, "condor_q -grid"), "RUNNING", "IDLE", "slurm")
	awaitOutput(t, p, "condor_status -grid -af Name Owner NumJobs JobLimit SubmitsAllowed SubmitsWanted RunningJobs IdleJobs", "batch slurm alice 3 2 2 1 1 2")
	contains(t, sh(t, p, "condor_status -grid"), "batch slurm")
	equal(t, "the submitters", sh(t, p, "condor_status -submitters -af IdleJobs"), "0")

	contains(t, sh(t, p, "! kuntur logs 1.0 2>&1"), "cannot be reached while it runs")

	first := sh(t, p, "condor_q 1.0 1.1 -af GridRunId | paste -sd,")
	sh(t, p, "condor_hold 1.0 1.1")
	awaitLog(t, p, "1.0", "000 027 001 004 012")
	awaitLog(t, p, "1.1", "000 027 012")
	equal(t, "Slurm's jobs", sh(t, p, "squeue -h -t all -o %T -j "+first), "CANCELLED\nCANCELLED")
	awaitLog(t, p, "1.2", "000 027")
	sh(t, p, "condor_release 1.1")
	awaitLog(t, p, "1.1", "000 027 012 013 027")
	sh(t, p, "condor_rm 1")
	awaitLog(t, p, "1.1", "000 027 012 013 027 009")
	awaitLog(t, p, "1.2", "000 027 009")
	awaitOutput(t, p, "condor_status -grid -af Name; condor_q -af ProcId", "")
	testpool.Await(t, "the gridmanager to leave", func() bool { return p.Running("condor_gridmanager") == 0 })
	toSlurm(p, "shell = true\nbatch_queue = nowhere\nqueue\n")
	awaitLog(t, p, "2.0", "000 012")
}

// before puts a script in front of one of Slurm's commands, for this pool alone.
func before(t *testing.T, p *testpool.Pool, scripts map[string]string) *testpool.Pool {
	sh(t, p, "mkdir bin")
	for name, script := range scripts {
		p.Write("bin/"+name, "#!/bin/sh\ncd "+p.Dir+"\n"+script+"\nexec /usr/bin/"+name+` "$@"`+"\n")
	}
	for _, entry := range p.Shell("").Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			p = p.With("PATH=" + filepath.Join(p.Dir, "bin") + ":" + path)
		}
	}
	return p
}

func TestNoCrashRunsAGridJobTwice(t *testing.T) {
	// The first sbatch of each job waits, before or after it has done its work, until its gridmanager is long dead.
	p := before(t, gridPool(t), map[string]string{"sbatch": `case "$*" in
*kuntur_1.0_*) mkdir slow 2>/dev/null && { cat >script; (read _ <gate; /usr/bin/sbatch "$@" <script >late) & wait; exit; };;
*kuntur_2.0_*) mkdir mute 2>/dev/null && { /usr/bin/sbatch "$@" >unheard; exec sleep 600; };;
esac`})
	sh(t, p, "mkfifo gate finish")
	toSlurm(p, "shell = echo 1 >>ran; read _ <finish; exit 7\nqueue\n")
	toSlurm(p, "shell = echo 2 >>ran\nqueue\n")
	awaitOutput(t, p, "test -s script && test -s unheard && echo stuck; true", "stuck")
	p.Kill("condor_gridmanager")
	awaitLog(t, p, "2.0", "000 027 001 005")
	awaitLog(t, p, "1.0", "000 027 001")
	sh(t, p, "echo >gate")
	awaitOutput(t, p, "test -s late && squeue -h -t all -j $(cat late) -o %T | grep -c 'FAILED\\|CANCELLED'; true", "1")
	p.Kill("condor_schedd")
	sh(t, p, "echo >finish")
	awaitLog(t, p, "1.0", "000 027 001 005")
	equal(t, "the runs", sh(t, p, "sort ran; condor_history 1 -af ExitCode"), "1\n2\n7")
}

func TestAGridJobOutlastsAnOutageAndSlurmsMemory(t *testing.T) {
	// With "down", the commands look for the controller at a port where there is none. With "forgotten", squeue lists nothing.
	const outage = "test -e down && export SLURM_CONF=$PWD/away.conf"
	p := before(t, gridPool(t, "GRIDMANAGER_RESOURCE_PROBE_INTERVAL=1"), map[string]string{"sbatch": outage, "squeue": outage + "\ntest -e forgotten && exit"})
	config, err := os.ReadFile(filepath.Join(slurmDir(), "slurm.conf"))
	check(t, err)
	p.Write("away.conf", string(config)+"SlurmctldPort="+testpool.FreePort(t)+"\nMessageTimeout=1\n")
	sh(t, p, "mkfifo finish")
	toSlurm(p, "shell = read _ <finish; kill -11 $$\nqueue\n")
	toSlurm(p, "shell = true\nbatch_queue = closed\nqueue 2\n")
	awaitLog(t, p, "1.0", "000 027 001")
	awaitLog(t, p, "2.0", "000 027")
	awaitLog(t, p, "2.1", "000 027")
	sh(t, p, "touch down")
	awaitLog(t, p, "1.0", "000 027 001 026")
	contains(t, sh(t, p, "kuntur why 1.0"), "out of reach", "Unable to contact slurm controller")
	contains(t, sh(t, p, "condor_rm 2; condor_q 2.0 -af JobStatus; kuntur why 2.0"), "\n3\n", "to cancel its run", "-forcex")
	sh(t, p, "condor_rm -forcex 2.1")
	awaitLog(t, p, "2.1", "000 027 026 009")

	toSlurm(p, "shell = true\nqueue\n")
	awaitLog(t, p, "3.0", "000 026")
	sh(t, p, "condor_hold 3")
	awaitLog(t, p, "3.0", "000 026 012") // Slurm never had it

	sh(t, p, "echo >finish")
	awaitOutput(t, p, "head -qn1 runs/alice/kuntur_1.0_*/end 2>&1; true", "1 signal 11")
	sh(t, p, "touch forgotten; rm down")
	awaitLog(t, p, "1.0", "000 027 001 026 025 005")
	awaitLog(t, p, "2.0", "000 027 026 025 009")
	equal(t, "the signal", sh(t, p, "condor_history 1 -af ExitSignal"), "11")
	awaitOutput(t, p, "ls runs/alice", "")
}

func TestEachUserHasAGridmanagerWithTheirOwnRights(t *testing.T) {
	t.Parallel()
	needSlurm(t)
	p := testpool.NewShared(t, "COLLECTOR_PORT = 0")
	users := []*testpool.Pool{p.As("alice"), p.As("bob")}
	for _, user := range users {
		user.Write("node.sub", forSlurm+"shell = id -un >who\ntransfer_output_files = who\nqueue\n")
		user.Write("grid.dag", "JOB only node.sub\n")
		user.Run("condor_submit_dag", "grid.dag")
	}
	for i, name := range []string{"alice", "bob"} {
		awaitOutput(t, users[i], "condor_history "+name+" -constraint 'JobUniverse == 7' -af ExitCode", "0")
		equal(t, "who ran it, and owns its output", sh(t, users[i], "cat who; stat -c %U who"), name+"\n"+name)
	}
	equal(t, "gridmanagers", p.Running("condor_gridmanager"), 2)
}

func TestGridSettingsFollowAReconfiguration(t *testing.T) {
	t.Parallel()
	needSlurm(t)
	const knob = "GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE"
	p := testpool.NewShared(t, "COLLECTOR_PORT = 0", knob+" = 0")
	bob := p.As("bob")
	toSlurm(bob, "shell = true\nbatch_queue = nowhere\nqueue\n")
	contains(t, sh(t, bob, "kuntur why 1.0"), "may have 0 jobs at once")
	contains(t, sh(t, p, "echo '"+knob+" = 1, slurm' >>condor_config; ! condor_reconfig 2>&1"), "pairs of a resource's name and a number")
	sh(t, p, "echo '"+knob+" = 1' >>condor_config; condor_reconfig")
	awaitLog(t, bob, "1.0", "000 012")

	// A run keeps the directory that it began with, and a new one shuns a directory that another user has made for it.
	sh(t, bob, "mkfifo finish")
	toSlurm(bob, "shell = read _ <finish\nqueue\nqueue\n")
	awaitLog(t, bob, "2.0", "000 027 001")
	sh(t, p, "mkdir -pm 777 common/bob; chown alice common/bob; echo GRIDMANAGER_WORK_DIR = $PWD/common >>condor_config; condor_reconfig")
	sh(t, bob, "echo >finish")
	awaitLog(t, bob, "2.0", "000 027 001 005")
	awaitLog(t, bob, "2.1", "000 012")
	contains(t, sh(t, bob, "condor_q 2.1 -af HoldReason"), "belongs to another user")
}
