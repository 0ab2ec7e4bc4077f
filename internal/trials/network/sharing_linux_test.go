package network

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// A new manager has not seen the claims on a worker that is slow to come back. Their schedd tells it of them, once that is back.
func TestARestartedManagerOvershootsNoBound(t *testing.T) {
	l := newLab(t, "DB_LIMIT=1", "GROUP_NAMES=geo", "GROUP_QUOTA_geo=1")
	first, second, slow := l.accessPoint("first", public), l.accessPoint("second", public), l.nativeWorker("slow")
	open := l.gate("gate")
	submit := func(on *machine, terms ...string) {
		for i, term := range terms {
			on.submit(fmt.Sprint("job", i), fmt.Sprintf("flock -s %s/gate true", l.Dir), term+"\nqueue")
		}
	}
	bounded := []string{"concurrency_limits = db", "accounting_group = geo"}
	submit(first, bounded...)
	first.awaitEvents("1.0", "000 001")
	first.awaitEvents("2.0", "000 001")
	l.nativeWorker("other")
	l.manager.sh("condor_userprio -setfactor x@y 5") // which also stores who the schedds are

	// Each time, a job with no bound shows that the manager has been matching.
	check := func(witness, cause string) {
		t.Helper()
		submit(second, "")
		second.awaitEvents(witness, "000 001")
		if got := second.user("condor_q 1 2 -af JobStatus | xargs"); got != "1 1" {
			t.Fatalf("the bounded jobs have the states %s", got)
		}
		testpool.Await(t, "the cause to be "+cause, func() bool { return strings.Contains(second.user("kuntur why 1.0"), cause) })
	}
	startd, schedd := slow.processes(layout.Startd), first.processes(layout.Schedd)
	signal(append(startd, schedd...), syscall.SIGSTOP)
	defer signal(append(startd, schedd...), syscall.SIGCONT)
	l.manager.kill(layout.Manager)
	submit(second, bounded...)
	check("3.0", "It has not heard from first")
	signal(schedd, syscall.SIGCONT)
	testpool.Await(t, "the first schedd", func() bool { return strings.Contains(l.manager.sh("condor_status -schedd -af Name"), "first") })
	check("4.0", "the concurrency limit db is 1, with 1 in use")
	signal(startd, syscall.SIGCONT)
	open()
	second.awaitEnds(4)
}
