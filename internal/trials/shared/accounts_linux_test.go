package shared

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestOnlyAnAdministratorChangesAccounts(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		alice := root.As("alice")
		sh(t, root, "condor_userprio -setfactor alice@pool.test 5000")
		refused(t, alice, "condor_userprio -setfactor alice@pool.test 1", "ALLOW_ADMINISTRATOR does not cover alice@pool.test")
		equal(t, "her factor", sh(t, alice, "condor_userprio alice -af PriorityFactor"), "5000.0")
	})
}
