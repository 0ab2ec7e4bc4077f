package shared

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestCronIsNotRootsAndOnlyAnAdministratorEmptiesAMachine(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, "STARTD_CRON_JOBLIST=who", "STARTD_CRON_WHO_MODE=OneShot", "STARTD_CRON_WHO_EXECUTABLE=/bin/sh",
			`STARTD_CRON_WHO_ARGS="-c 'echo -n Uid=; id -u'"`)
		shows := func(attribute string) {
			testpool.Await(t, attribute, func() bool { return sh(t, root, "condor_status -af '"+attribute+"'") == "true" })
		}
		shows("Uid > 0")

		alice := root.As("alice")
		refused(t, alice, "condor_drain "+head, "permission denied")
		refused(t, alice, "condor_vacate", "permission denied")
		sh(t, root, "condor_drain "+head)
		shows(`State == "Drained" && DrainReason == "by root@` + testpool.Domain + `"`)
		refused(t, alice, "condor_drain -cancel "+head, "permission denied")

		// The startd may give its master an order.
		sh(t, root, "condor_drain -cancel "+head+" && condor_drain -reconfig-on-completion "+head)
		shows(`State == "Unclaimed" && Draining =!= true`)
	})
}
