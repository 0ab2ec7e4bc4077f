package cluster

import "testing"

func TestRoutedJobsRunOnSlurm(t *testing.T) {
	p := gridPool(t, "DAEMON_LIST=MASTER,COLLECTOR,SCHEDD,JOB_ROUTER", "JOB_ROUTER_ROUTE_NAMES=Wrong,Right",
		"JOB_ROUTER_ROUTE_Wrong=GridResource = batch slurm\nREQUIREMENTS ProcId == 0 && Cmd != \"/bin/sleep\"\nSET BatchQueue \"nowhere\"",
		"JOB_ROUTER_ROUTE_Right=GridResource = batch slurm")
	p.Write("work.sh", "#!/bin/sh\necho \"job $1 in ${SLURM_JOB_ID:+Slurm}\"\nexit $1\n")
	p.Write("job.sub", "executable = work.sh\narguments = $(Process)\noutput = out.$(Process)\nlog = job.log\nqueue 3\n"+
		"executable = /bin/sleep\narguments = 600\nqueue")
	p.Run("condor_submit", "job.sub")
	awaitOutput(t, p, "condor_q 2.0 -af JobStatus", "2")
	contains(t, p.Run("kuntur", "why", "2.0"), "Job 2.0 has been routed", "batch slurm")
	p.Run("condor_rm", "2.0")
	p.Run("condor_wait", "-wait", "60", "job.log")
	equal(t, "the outputs", sh(t, p, "cat out.1 out.2"), "job 1 in Slurm\njob 2 in Slurm")
	equal(t, "the outcomes", sh(t, p, "condor_history 1 -af ProcId ExitCode NumJobStarts NumRouteFailures | sort"), "0 0 1 1\n1 1 1 undefined\n2 2 1 undefined")
	contains(t, sh(t, p, "condor_history 1.0 -af RouteFailureReason"), "partition")
	awaitLog(t, p, "1.0", "000 027 001 005")
	awaitLog(t, p, "2.0", "000 027 001 004 009")
}
