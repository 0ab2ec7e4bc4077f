package disks

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestFilesThatTheSpoolHasNoRoomFor(t *testing.T) {
	t.Parallel()
	testpool.Isolated(t, func(t *testing.T) {
		spool := smallDisk(t)
		head := testpool.NewShared(t, "SPOOL = "+spool)
		alice := head.As("alice")
		alice.Write("big", strings.Repeat("x", 30<<20))
		alice.Write("big.sub", "executable = /bin/true\ntransfer_input_files = big\nqueue\n")
		if said := refusal(t, alice, "condor_submit", "-spool", "big.sub"); !strings.Contains(said, "nothing was queued") || !strings.Contains(said, "spool is full") {
			t.Errorf("the submit was refused with: %s", said)
		}

		alice.Write("grow.sh", `#!/bin/sh
[ -e state ] || { echo small >state; exit 85; }
[ -e "$1/grown" ] && { cat state; exit; }
[ -e tried ] || { touch tried; cp "$1/big" state; exit 85; }
touch "$1/grown"; sleep 300
`)
		alice.Write("a.sub", "executable = grow.sh\narguments = "+alice.Dir+"\ncheckpoint_exit_code = 85\nshould_transfer_files = YES\n"+
			"request_disk = 100MB\noutput = out\nlog = a.log\nqueue\n")
		alice.Run("condor_submit", "a.sub")
		testpool.Await(t, "the job to go on", func() bool { return alice.Shell("test -e grown").Run() == nil })
		if got := alice.Run("condor_q", "-af", "JobStatus", "CheckpointNumber", "CheckpointError"); !strings.HasPrefix(got, "2 0 the disk that holds the spool is full") {
			t.Errorf("the job shows %s", got)
		}
		alice.Run("condor_hold", "-all")
		alice.Run("condor_release", "-all")
		alice.Run("condor_wait", "-wait", "60", "a.log")
		if got, err := alice.Shell("cat out").Output(); string(got) != "small\n" {
			t.Errorf("the job resumed from %.20q: %v", got, err)
		}
		neverRestarted(t, head)
	})
}
