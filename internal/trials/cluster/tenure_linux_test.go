package cluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestAWorkerTakesOnlyJobsThatEndByItsDeadline(t *testing.T) {
	t.Parallel()
	p := testpool.New(t, rig.Hosting()...)
	deadline := time.Now().Add(time.Hour).Unix()
	p.Join(p.Run("kuntur", "invite"), "brief", "--deadline", fmt.Sprint("@", deadline), "--margin=2h")
	queueJobs(t, p, `executable = /bin/true
queue
+MaxRuntime = 3700
queue
allowed_execute_duration = 60
queue`)
	awaitOutput(t, p, "condor_history -af ProcId", "2")
	contains(t, p.Run("kuntur", "why", "1.0"), "it could not end before the deadline of brief", "declares no time, so that machine wants to have 2h 0m left")
	contains(t, p.Run("kuntur", "why", "1.1"), "brief leaves the pool at", "The job's MaxRuntime is 1h 1m")

	// The second still fits while the first has the claim, and no longer when that is free again.
	p.Write("gate.sh", "#!/bin/sh\nuntil [ -e "+p.Dir+"/open ]; do sleep 0.1; done\n")
	queueJobs(t, p, "executable = gate.sh\nrequest_cpus = 2\nallowed_job_duration = 600\nqueue")
	awaitOutput(t, p, "condor_q 2.0 -af JobStatus", "2")
	last := time.Now().Unix() + 1
	queueJobs(t, p, fmt.Sprintf("executable = gate.sh\nrequest_cpus = 2\nallowed_job_duration = %d\nqueue", deadline-last))
	testpool.Await(t, "its last moment to pass", func() bool { return time.Now().Unix() > last })
	p.Write("open", "")
	awaitOutput(t, p, "condor_q 2 3 -af ClusterId NumJobStarts; condor_status -af State", "3 0\nUnclaimed")
	contains(t, p.Run("kuntur", "why", "3.0"), "it could not end before the deadline of brief")
}

// The signals come as Slurm sends them, but with the startd last by far.
func TestAJobThatExitsWellAtSlurmsSignalHasNotCompleted(t *testing.T) {
	t.Parallel()
	p := testpool.New(t, rig.Hosting()...)
	worker := p.Join(p.Run("kuntur", "invite"), "brief", "--deadline=1h")
	p.Write("polite.sh", "#!/bin/sh\ntrap 'exit 0' TERM\necho $$ >"+p.Dir+"/pid\nsleep 600 &\nwait\n")
	queueJobs(t, p, "executable = polite.sh\nqueue")
	awaitOutput(t, p, "test ! -s pid || echo running", "running")
	startd := rig.Members(worker.Dir, layout.Startd)[0].Pid
	sh(t, p, fmt.Sprintf("kill -CONT %d; sleep 0.1; kill $(cat pid); sleep 0.2; kill %[1]d", startd))
	awaitOutput(t, p, "condor_q -af VacateReason; condor_history -af ExitCode", "The execute machine's startd was stopped")
}

func TestAWorkerGivesItsJobsBackAtItsDeadline(t *testing.T) {
	t.Parallel()
	p := testpool.New(t, rig.Hosting()...)
	queueJobs(t, p, "executable = /bin/sleep\narguments = 600\nqueue")
	token := p.Run("kuntur", "invite")
	for seconds := 3; sh(t, p, "condor_q -af NumJobStarts") == "0" && seconds < 60; seconds *= 2 { // a busy machine needs longer
		p.Run("kuntur", "join", token, "--dir=brief", "--name=brief", fmt.Sprint("--deadline=", seconds, "s"), "--margin=0")
	}
	awaitOutput(t, p, "condor_q -af JobStatus VacateReason", "1 The execute machine's startd was stopped")

	p.Run("condor_rm", "1")
	contains(t, p.Run("kuntur", "join", "--dir=brief", "--leave-idle=1s"), "It leaves after 1s without a job.")
	equal(t, "the JSON", sh(t, p, "kuntur join --dir=brief --leave-idle=1s --json 2>said && grep -c 'It leaves after' said"),
		fmt.Sprintf(`{"config_file":"%s/brief/condor_config","log_directory":"%[1]s/brief/log","name":"brief","role":"execute"}`+"\n1", p.Dir))
	p.Run("kuntur", "join", "--dir=brief", "--deadline=1s", "--margin=0") // which may be over before it has started
}
