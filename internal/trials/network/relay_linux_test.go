package network

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMachinesBehindDifferentNATsWorkTogether(t *testing.T) {
	l := newLab(t)
	access, worker := l.accessPoint("access", behindNAT), l.worker("worker", behindNAT)
	access.user("head -c 3000000 /dev/urandom >in")
	access.submit("double", `cat in in >twice.$1; cat /proc/sys/kernel/hostname`,
		"arguments = $(Process)\ntransfer_input_files = in\noutput = out.$(Process)\nqueue 8")
	access.awaitEnds(8)
	access.user("for job in $(seq 0 7); do cat in in | cmp - twice.$job; grep -x worker out.$job; done")

	// A user elsewhere has a token, and no configuration.
	laptop := l.newMachine("laptop", behindNAT)
	laptop.sh("mkdir -m 755 tokens")
	l.Write("tokens/lab", l.manager.sh("condor_token_create -identity alice@lab.test"))
	remotely := func(tool string, args ...string) string {
		t.Helper()
		argv := []string{"CONDOR_CONFIG=ONLY_ENV", "_CONDOR_SEC_TOKEN_DIRECTORY=tokens", tool, "-pool", l.manager.address, "-name", "access"}
		return laptop.run(alice, l.Dir, append(argv, args...)...)
	}
	access.submit("held", "true", "hold = true\nqueue")
	if got := remotely("condor_q", "-af", "ClusterId", "Owner", "JobStatus"); got != "2 alice 5" {
		t.Errorf("the remote condor_q prints %q", got)
	}
	remotely("condor_release", "2")
	access.awaitEvents("2.0", "000 013 001 005")
	if got := remotely("condor_history", "-af", "ExitCode"); got+"\n" != strings.Repeat("0\n", 9) {
		t.Errorf("the remote condor_history prints %q", got)
	}

	if ports := worker.sh("ss -Hlntu"); ports != "" {
		t.Errorf("the worker listens:\n%s", ports)
	}
	if access.sh("ss -Hlntu") == "" {
		t.Error("ss does not show the schedd's port, so it proves nothing about the worker")
	}
}

func TestRenewalLeavesRelayedConnectionsAlone(t *testing.T) {
	const lifetime = 8 * time.Second
	l := newLab(t, fmt.Sprint("CERTIFICATE_LIFETIME=", lifetime.Seconds()))
	access, worker := l.accessPoint("access", behindNAT), l.worker("worker", behindNAT)
	joined, open := time.Now(), l.gate("gate")
	access.submit("wait", "flock -s "+l.Dir+"/gate echo done", "output = out\nqueue")
	access.awaitEvents("1.0", "000 001")
	testpool.Await(t, "the first certificates to expire", func() bool { return time.Since(joined) > lifetime })
	open()
	access.awaitEvents("1.0", "000 001 005")
	access.user("grep -x done out")

	// This takes new calls to the manager, and a new handshake between the two.
	access.kill(layout.Schedd)
	access.submit("next", "true", "queue")
	access.awaitEvents("2.0", "000 001 005")
	worker.awaitNoScratch()
}
