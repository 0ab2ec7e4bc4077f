package network

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// gated notes each of its runs, and whether an earlier one is alive. It ends when its gate opens, which is a lock.
const gated = `cd "$1"
exec 9<$2.alive
flock -n 9 || echo overlap >>$2.runs
here=$(cat /proc/sys/kernel/hostname)
echo $here >>$2.runs
flock -s $2.gate true
echo $here`

// One partition serves for all the cases, since it takes half a minute to be noticed.
func TestLeasesDecideWhatAPartitionCosts(t *testing.T) {
	l := newLab(t, "NUM_CPUS=6")
	access, far := l.accessPoint("access", public), l.nativeWorker("far")
	const rerun, reconnected = "000 001 022 024 001 005", "000 001 022 023 005"
	jobs := []struct {
		lease         int
		endsMeanwhile bool
		transfer      string // with it, what waits for the connection is the output; without it, the result
		events, runs  string
	}{
		{600, false, "YES", reconnected, "far"},
		{600, true, "YES", reconnected, "far"},
		{8, false, "YES", rerun, "far near"},
		{8, true, "YES", rerun, "far near"},
		{600, true, "NO", reconnected, "far"},
		{8, true, "NO", rerun, "far near"},
	}
	var open []func()
	for i, job := range jobs {
		l.hub.sh("touch %d.alive %[1]d.runs; chmod 666 %[1]d.*", i)
		open = append(open, l.gate(fmt.Sprint(i, ".gate")))
		access.submit(fmt.Sprint("job", i), gated, fmt.Sprintf(
			"arguments = %s %d\noutput = out.%[2]d\njob_lease_duration = %d\nshould_transfer_files = %s\nqueue", l.Dir, i, job.lease, job.transfer))
	}
	id := func(i int) string { return fmt.Sprint(i+1, ".0") }
	runs := func(i int) string { return strings.Join(strings.Fields(l.read(l.Dir, fmt.Sprint(i, ".runs"))), " ") }
	for i := range jobs {
		access.awaitEvents(id(i), "000 001")
		testpool.Await(t, "a job to begin", func() bool { return runs(i) != "" })
	}
	near := l.nativeWorker("near")

	far.cut(everyone, silently)
	for i, job := range jobs {
		if job.endsMeanwhile {
			open[i]()
		}
	}
	access.awaitEvents(id(0), "000 001 022")
	testpool.Await(t, "the running job to begin again", func() bool { return runs(2) != "far" })
	access.awaitEvents(id(3), rerun)
	access.awaitEvents(id(5), rerun)
	far.heal()
	access.awaitEvents(id(0), "000 001 022 023")
	open[0]()
	open[2]()
	access.awaitEnds(len(jobs))
	far.awaitNoScratch()
	near.awaitNoScratch()

	for i, job := range jobs {
		access.awaitEvents(id(i), job.events)
		if got := runs(i); got != job.runs {
			t.Errorf("job %s ran on %q, want %q", id(i), got, job.runs)
		}
		if got := access.user("cat out.%d", i); got == "" || !strings.HasSuffix(job.runs, got) {
			t.Errorf("job %s has the output %q, after runs on %q", id(i), got, job.runs)
		}
	}
	if got := access.user("condor_q -af ClusterId; condor_history -af ClusterId NumJobStarts | sort"); got != "1 1\n2 1\n3 2\n4 2\n5 1\n6 2" {
		t.Errorf("the queue and the history have these jobs and starts:\n%s", got)
	}
}
