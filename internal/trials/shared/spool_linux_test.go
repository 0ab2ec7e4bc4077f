package shared

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestEachOwnersSpoolIsTheirOwn(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, "QUEUE_SUPER_USERS = carol", "HISTORY = $(SPOOL)/history", "EVENT_LOG = $(SPOOL)/events")
		alice, bob, carol, spool := root.As("alice"), root.As("bob"), root.As("carol"), root.Config().Get("SPOOL")
		sh(t, root, "kuntur down && (cd "+spool+" && chmod 700 . && umask 022 && mkdir old && cat pool.json | tee pool.copy >old/pool.json) && kuntur up")
		machineOf(t, root, "foreign")
		for _, user := range []*testpool.Pool{alice, bob} {
			user.Write("job.sh", "#!/bin/sh\ncat data >>state\necho step\n[ $(wc -l <state) = 2 ] || exit 85\n")
			user.Write("job.sub", "executable = job.sh\ntransfer_input_files = data\ncheckpoint_exit_code = 85\noutput = out\nlog = log\nqueue\n")
			sh(t, user, "id -un >data && condor_submit -spool job.sub && rm job.sh data")
		}
		equal(t, "held", settle(t, root, "1")+settle(t, root, "2"), "")
		equal(t, "the owners of the areas' files", sh(t, root, "cd "+spool+"/jobs && find alice ! -user alice && find bob ! -user bob"), "")
		equal(t, "copies of the one program", sh(t, root, "find "+spool+" -name job.sh -printf '%i\\n' | sort -u | wc -l"), "2")
		complete(t, alice, "universe = local\nshell = true\nqueue\n")
		testpool.Await(t, "the site's logs", func() bool { return root.Shell("cd "+spool+" && test -s history -a -s events").Run() == nil })
		for path := range strings.FieldsSeq(sh(t, root, "find "+spool+" ! -path '*/jobs/bob*' ! -name .schedd_address")) {
			refused(t, bob, "test -r "+path+" || { echo closed; false; }", "closed")
		}

		refused(t, bob, "condor_transfer_data 1.0", "it belongs to alice")
		sh(t, bob, "condor_transfer_data -all")
		equal(t, "what bob fetched", sh(t, bob, "cat state out"), "bob\nbob\nstep\nstep")

		// A superuser gets a copy, and never writes where the job's owner chose.
		sh(t, carol, "condor_transfer_data alice")
		equal(t, "what carol fetched", sh(t, carol, "cat 1.0/state 1.0/_condor_stdout; grep -c ^005 1.0/_condor_log"), "alice\nalice\nstep\nstep\n1")
		equal(t, "alice's own directory", describe(alice.Dir+"/state"), "absent")

		sh(t, root, "condor_rm 1 2")
		testpool.Await(t, "the spool to be empty", func() bool { return sh(t, root, "find "+spool+"/jobs -type f 2>&1 || true") == "" })
	})
}

func TestSpoolingFromAfar(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		// The jobs are alice's, who can reach none of these files.
		bob := holding(t, root, "-identity alice")
		bob.Write("job.sub", shellJob(head, "tac data >reversed")+"transfer_input_files = data\nqueue\n")
		sh(t, bob, "chmod 700 . && seq 200000 >data && condor_submit "+byPort+" -remote "+head+" job.sub")
		equal(t, "held", settle(t, root, "1"), "")
		sh(t, bob, "condor_transfer_data "+byPort+" -name "+head+" 1 && tac reversed | cmp - data")
	})
}

func TestAJobResumesOnAnotherMachine(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		machineOf(t, root, "foreign")
		alice := root.As("alice")
		script := "if [ ! -e state ]; then id -u >state; echo first; exit 85; fi; [ $(id -u) = 4201 ] || sleep 300; echo then"
		submit(t, alice, shellJob("foreign", script)+"should_transfer_files = yes\ncheckpoint_exit_code = 85\noutput = out\nqueue\n")
		testpool.Await(t, "a checkpoint", func() bool { return sh(t, alice, "condor_q -af CheckpointNumber") == "0" })
		sh(t, alice, "condor_hold 1 && condor_qedit 1 Requirements 'Machine == \""+head+"\"' && condor_release 1")
		equal(t, "held", settle(t, root, "1"), "")
		equal(t, "the output of both machines", sh(t, alice, "cat out; [ $(cat state) != 4201 ]"), "first\nthen")
	})
}
