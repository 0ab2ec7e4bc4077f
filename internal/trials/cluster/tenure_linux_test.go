package cluster

import (
	"fmt"
	"testing"
	"time"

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
	has(t, p.Run("kuntur", "why", "1.0"), "it could not end before the deadline of brief", "declares no time, so that machine wants to have 2h 0m left")
	has(t, p.Run("kuntur", "why", "1.1"), "brief leaves the pool at", "The job's MaxRuntime is 1h 1m")

	// These are alike, and each fits until the first has ended. So its claim must not be given the second.
	last := time.Now().Unix() + 4
	p.Write("wait.sh", fmt.Sprintf("#!/bin/sh\nuntil [ $(date +%%s) -gt %d ]; do sleep 0.2; done\n", last))
	queueJobs(t, p, fmt.Sprintf("executable = wait.sh\nrequest_cpus = 2\nallowed_job_duration = %d\nqueue 2", deadline-last))
	awaitOutput(t, p, "condor_q 2.0 -af NumJobStarts | grep -v 0; condor_status -af State", "Unclaimed")
	has(t, p.Run("kuntur", "why", "2.1"), "it could not end before the deadline of brief")
}

func TestAWorkerGivesItsJobsBackAtItsDeadline(t *testing.T) {
	t.Parallel()
	p := testpool.New(t, rig.Hosting()...)
	queueJobs(t, p, "executable = /bin/sleep\narguments = 600\nqueue")
	has(t, p.Run("kuntur", "join", p.Run("kuntur", "invite"), "--dir=brief", "--name=brief", "--deadline=6s", "--margin=0"), "It leaves by ")
	awaitOutput(t, p, "condor_q -af JobStatus VacateReason", "1 The execute machine's startd was stopped")

	p.Run("condor_rm", "1")
	has(t, p.Run("kuntur", "join", "--dir=brief", "--leave-idle=1s"), "It leaves after 1s without a job.")
}
