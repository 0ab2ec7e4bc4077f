package shared

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestAdministratorsRunMachinesThatTheirOwnersLetThem(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		alice, bob := root.As("alice"), root.As("bob")
		worker := root.Join(sh(t, root, "kuntur invite"), "worker")
		alice.Join(sh(t, alice, "kuntur invite"), "laptop")
		shows := func(flags, want string) {
			t.Helper()
			testpool.Await(t, flags+" to show "+want, func() bool { return sh(t, root, "condor_status "+flags+" -af Machine | xargs") == want })
		}
		shows("-master", "head.pool.test laptop worker")

		for _, command := range []string{"condor_off", "condor_off worker", "condor_restart -all", "condor_off laptop", "condor_fetchlog worker MASTER", "condor_off -negotiator", "kuntur profile schedd heap"} {
			refused(t, bob, command, "ALLOW_ADMINISTRATOR does not cover bob")
		}
		refused(t, holding(t, root, "-identity root -authz READ"), "condor_off worker "+byPort, "limited to READ")
		equal(t, "what any user may ask", sh(t, bob, "condor_config_val -startd -name worker NUM_CPUS HOSTNAME"), "2\nworker")

		equal(t, "a machine under two names", sh(t, root, "condor_drain worker slot1@worker | wc -l && condor_drain -cancel worker >/dev/null"), "1")

		// An access point lists the pool's ads for its users, and is commanded like a worker.
		annex := root.Join(sh(t, root, "kuntur invite --role access"), "annex")
		testpool.Await(t, "both schedds", func() bool {
			return sh(t, annex.As("bob"), "condor_status -schedd -af Machine | xargs") == "annex "+head
		})
		refused(t, annex.As("bob"), "condor_off -schedd", "ALLOW_ADMINISTRATOR does not cover bob")
		refused(t, annex.As("bob"), "condor_fetchlog annex SCHEDD", "token")
		sh(t, root, "condor_reschedule annex && condor_off -master annex")
		shows("-master", "head.pool.test laptop worker")

		sh(t, alice, "condor_off -startd laptop")
		refused(t, alice, "condor_off -startd worker", "permission denied")
		shows("", "worker")
		sh(t, root, `condor_off -startd -constraint 'Cpus == 2'`)
		shows("", "")
		sh(t, root, `condor_on -addr "$(condor_status -master worker -af MyAddress)" laptop`)
		shows("", "laptop worker")
		sh(t, root, "condor_restart worker")
		testpool.Await(t, "the worker's master to be back", func() bool {
			log, _ := root.Shell("condor_fetchlog worker MASTER").Output() // it fails while that is away
			return strings.Count(string(log), "msg=serving") == 2
		})

		// The machine's own lists have the last word, and "localhost" there is not the manager's.
		file := filepath.Join(worker.Config().Get("LOCAL_DIR"), "condor_config")
		sh(t, worker, "echo 'ALLOW_ADMINISTRATOR = bob@pool.test, 127.0.0.1, localhost' >>"+file+" && condor_reconfig")
		refused(t, root, "condor_off worker", "ALLOW_ADMINISTRATOR does not cover root")
		sh(t, bob, "condor_reconfig worker")
		sh(t, worker, "echo 'START = (' >>"+file)
		refused(t, bob, "condor_reconfig worker", file+":")
		sh(t, worker, "printf 'START = true\\nALLOW_ADMINISTRATOR =\\n' >>"+file+" && condor_reconfig")
		refused(t, root, "condor_off worker", "ALLOW_ADMINISTRATOR does not cover root")
		sh(t, worker, "condor_off -startd")
		shows("", "laptop")
	})
}

func TestAPublishedAdIsItsPublishers(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		const publish, withdraw = `echo 'Name = "tapes"' | condor_advertise`, `echo 'Name = "tapes"' | condor_advertise INVALIDATE_ADS_GENERIC`
		sh(t, root.As("alice"), publish)
		refused(t, root.As("bob"), publish, "is that of alice@pool.test")
		refused(t, root.As("bob"), withdraw, "is that of alice@pool.test")
		equal(t, "its publisher", sh(t, root, "condor_status -generic -af AuthenticatedIdentity"), "alice@pool.test")
		sh(t, root, withdraw)
		equal(t, "after an administrator's word", sh(t, root, "condor_status -generic -af Name"), "")
	})
}
