package shared

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestStockClientsFindAnotherScheddAndTouchOnlyTheirOwnJobs(t *testing.T) {
	testpool.Stock(t)
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		annex := root.Join(sh(t, root, "kuntur invite --role access --uid-domain "+testpool.Domain), "annex")
		alice, bob := withStock(t, root, "alice"), withStock(t, root, "bob")
		const submit = `printf 'executable = /bin/true\nqueue\n' | condor_submit`
		sh(t, alice, submit)
		sh(t, annex.As("alice"), submit)
		var address string
		testpool.Await(t, "the ad of the other schedd's submitter", func() bool {
			address = sh(t, bob, "$STOCK/condor_status -submitters -constraint 'ScheddName == \"annex\"' -af ScheddIpAddr")
			return address != ""
		})
		there := " -addr '" + address + "'"
		equal(t, "bob's own jobs", sh(t, bob, "$STOCK/condor_q | grep 'Total for' | cut -d';' -f1"),
			"Total for query: 0 jobs\nTotal for bob: 0 jobs\nTotal for all users: 1 jobs")
		equal(t, "alice's jobs there", sh(t, bob, "$STOCK/condor_q -global alice -af GlobalJobId | grep -c '^annex#1.0#'"), "1")
		equal(t, "bob's removal", sh(t, bob, "$STOCK/condor_rm"+there+" 1.0 2>&1 | grep ."), "Permission denied to remove job 1.0")
		sh(t, bob, "! $STOCK/condor_rm"+there+" -all && ! $STOCK/condor_rm"+there+" 1 && ! $STOCK/condor_rm"+there+" alice")
		equal(t, "alice's removal", sh(t, alice, "$STOCK/condor_rm"+there+" 1.0"), "Job 1.0 marked for removal")
	})
}
