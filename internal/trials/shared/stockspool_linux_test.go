package shared

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestStockClientsSpoolAndRetrieveOnlyTheirOwnJobs(t *testing.T) {
	testpool.Stock(t)
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, "QUEUE_SUPER_USERS = root, bob")
		alice, bob := withStock(t, root, "alice"), withStock(t, root, "bob")
		alice.Write("job.sh", "#!/bin/sh\ncat data\nid -un\n")
		alice.Write("job.sub", "executable = job.sh\ntransfer_input_files = data\noutput = out\nqueue\n")
		sh(t, alice, "echo hers >data && $STOCK/condor_submit -spool job.sub")
		refused(t, alice, "rm data && $STOCK/condor_submit -spool -disable job.sub", "No such file or directory")
		equal(t, "held", settle(t, root, "1"), "")

		// The bindings take the jobs to spool from the result of a submit, which is bob's to alter.
		bob.Write("theirs.py", `import htcondor2
schedd = htcondor2.Schedd()
result = schedd.submit(htcondor2.Submit(executable="/bin/true"), spool=True)
result._clusterad["ClusterId"] = 2
schedd.spool(result)
`)
		refused(t, bob, "$STOCK/python theirs.py", "job 2.0 belongs to alice")
		refused(t, bob, "$STOCK/condor_transfer_data 1", "job 1.0 belongs to alice")
		equal(t, "alice's output", describe(alice.Dir+"/out"), "absent")
		equal(t, "what alice retrieved", sh(t, alice, "$STOCK/condor_transfer_data -all >/dev/null && cat out"), "hers\nalice")
		equal(t, "others' files in her area", sh(t, root, "find $(condor_config_val SPOOL)/jobs/alice ! -user alice"), "")
	})
}
