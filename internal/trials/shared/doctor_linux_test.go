package shared

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestDoctor(t *testing.T) {
	isolated(t, func(t *testing.T) {
		says := func(p *testpool.Pool, wants ...string) {
			t.Helper()
			said := sh(t, p, "kuntur doctor; echo status $?")
			for _, want := range wants {
				if !strings.Contains(said, want) {
					t.Errorf("the doctor does not say %q:\n%s", want, said)
				}
			}
		}
		root := testpool.NewShared(t, "DENY_WRITE = bob@*")
		worker := root.Join(sh(t, root, "kuntur invite"), "worker")
		testpool.Await(t, "both masters", func() bool { return strings.Contains(sh(t, root, "kuntur doctor"), "2 machines") })
		says(root, "ok    clocks         2 of 2 machines", "status 0")
		says(root.As("bob"), "takes you for bob@pool.test, and refuses you: ", "status 0")
		says(worker, "ok    connections    the manager at 127.0.0.1", "ok    certificates", "status 0")

		sh(t, root, "kuntur down && mount -t tmpfs -o noexec,size=1m none execute")
		defer sh(t, root, "umount execute")
		says(root, "is mounted noexec", "execute) is full", "status 1")
		says(worker, "cannot be reached: ", "connection refused", "status 1")
	})
}
