package shared

import (
	"os"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestJobsRunAsTheirOwnerOnAJoinedWorker(t *testing.T) {
	testpool.Isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, "DAEMON_LIST = MASTER, COLLECTOR, SCHEDD")
		root.Join(root.Run("kuntur", "invite", "--uid-domain", testpool.Domain), "w1")
		alice := root.As("alice")
		alice.Write("job.sub", "executable = /usr/bin/id\narguments = -un\noutput = out\nlog = log\nqueue\n")
		alice.Run("condor_submit", "job.sub")
		alice.Run("condor_wait", "-wait", "60", "log")
		if out, err := os.ReadFile(alice.Dir + "/out"); string(out) != "alice\n" {
			t.Errorf("the job ran as %q (%v)", out, err)
		}
	})
}
