package cluster

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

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
	contains(t, sh(t, p, "! condor_tail 2.0 2>&1"), "cannot be reached while it runs")
	p.Run("condor_rm", "2.0")
	p.Run("condor_wait", "-wait", "60", "job.log")
	equal(t, "the outputs", sh(t, p, "cat out.1 out.2"), "job 1 in Slurm\njob 2 in Slurm")
	equal(t, "the outcomes", sh(t, p, "condor_history 1 -af ProcId ExitCode NumJobStarts NumRouteFailures | sort"), "0 0 1 1\n1 1 1 undefined\n2 2 1 undefined")
	contains(t, sh(t, p, "condor_history 1.0 -af RouteFailureReason"), "partition")
	awaitLog(t, p, "1.0", "000 027 001 005")
	awaitLog(t, p, "2.0", "000 027 001 004 009")
}

func TestASharedPoolRoutesEachUsersJobsWithTheirOwnToken(t *testing.T) {
	t.Parallel()
	testpool.NeedIsolation(t)
	port := testpool.FreePort(t)
	far := testpool.NewPersonal(t, "bob", "NETWORK_INTERFACE=127.0.0.1", "COLLECTOR_PORT="+port, "SCHEDD_NAME=far@lab")
	far.Run("kuntur", "up")
	far.Run("kuntur", "invite") // which opens its port
	site := testpool.NewShared(t, "COLLECTOR_PORT = 0", "DAEMON_LIST = MASTER COLLECTOR SCHEDD JOB_ROUTER", "JOB_ROUTER_RELEASE_ON_HOLD = false",
		"SEC_TOKEN_DIRECTORY = $ENV(HOME)/far-tokens", "JOB_ROUTER_ROUTE_NAMES = Far", "JOB_ROUTER_ROUTE_Far = GridResource = condor far@lab 127.0.0.1:"+port)
	const submit = "mkdir -p far && cd far && printf 'executable = /usr/bin/id\narguments = -un\noutput = out\nlog = log\nqueue\n' | condor_submit"
	alice, bob := site.As("alice"), site.As("bob")
	sh(t, bob, "mkdir -m 700 ~/far-tokens && echo "+strings.TrimSpace(far.Run("condor_token_create"))+" >~/far-tokens/far && "+submit+" && condor_wait -wait 60 log")
	equal(t, "the output and its owner", sh(t, bob, "cat far/out; stat -c %U far/out"), "bob\nbob")
	sh(t, alice, submit)
	awaitOutput(t, alice, "condor_q -constraint 'JobUniverse == 5' -af JobStatus", "5")
	contains(t, alice.Run("condor_q", "-af", "HoldReason"), "ask its administrator for a token")
}
