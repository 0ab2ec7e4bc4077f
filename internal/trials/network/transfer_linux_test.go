package network

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

const megabyte = 1_000_000

func TestARestartDuringATransferRerunsNothing(t *testing.T) {
	t.Parallel()
	for name, where := range map[string]place{"direct": public, "relayed": behindNAT} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			access, worker := l.accessPoint("access", where), l.worker("worker", where)
			cluster := 0
			for daemon, victim := range map[string]*machine{layout.Manager: l.manager, layout.Schedd: access} {
				for _, sender := range []*machine{access, worker} {
					cluster++
					t.Logf("job %d: %s is killed while %s sends", cluster, daemon, sender.name)
					interrupt(access, sender, fmt.Sprint(cluster, ".0"), func() { victim.kill(daemon) })
				}
			}
			worker.awaitNoScratch()
		})
	}
}

// interrupt runs a job that copies a big file, and has a fault happen while the sender is sending that.
func interrupt(access, sender *machine, id string, fault func()) {
	t := access.t
	access.user("rm -f copy; head -c %d /dev/urandom >in", 20*megabyte)
	lift := sender.throttle()
	_, before := sender.traffic()
	access.submit("copy", "cp in copy", "transfer_input_files = in\nqueue")
	testpool.Await(t, "the transfer to be under way", func() bool { _, sent := sender.traffic(); return sent-before > megabyte })
	fault()
	access.user("test ! -e copy")
	lift()

	testpool.Await(t, "job "+id+" to end", func() bool { return strings.Contains(access.events(id), "005") })
	access.user("cmp in copy")
	if got := strings.ReplaceAll(access.events(id), "022 023 ", ""); got != "000 001 005" {
		t.Errorf("job %s has the events %s", id, access.events(id))
	}
	if got := access.user("condor_history %s -af JobRunCount", id); got != "1" {
		t.Errorf("job %s has %q runs in the history", id, got)
	}
	if got := strings.Fields(access.user("ls -A")); !slices.Equal(got, []string{"copy", "copy.sh", "copy.sub", "in", "log"}) {
		t.Errorf("job %s leaves the files %q", id, got)
	}
}

func TestASharedInputCrossesTheNetworkOnce(t *testing.T) {
	l := newLab(t)
	access, worker := l.accessPoint("access", public), l.worker("worker", public)
	const size = 4 * megabyte
	ended := 0
	// The file keeps its name, size and date, but not its content.
	for _, jobs := range []int{scaled(1000), 10} {
		want := access.user("head -c %d /dev/urandom >in; touch -d 2020-01-01 in; cksum in", size)
		before, _ := worker.traffic()
		access.submit("check", `test "$(cksum in)" = "`+want+`"`, fmt.Sprint("transfer_input_files = in\nqueue ", jobs))
		ended += jobs
		access.awaitEnds(ended)
		after, _ := worker.traffic()
		t.Logf("%d jobs with one input of %d bytes: the worker received %d bytes", jobs, size, after-before)
		if got := after - before; got < size || got >= 2*size {
			t.Errorf("the worker received %d bytes, which is not one copy of %d", got, size)
		}
	}
	if got := access.user("condor_history -af ExitCode | grep -cx 0"); got != strconv.Itoa(ended) {
		t.Errorf("%s of %d jobs saw the right content", got, ended)
	}
}

func TestAGigabyteGoesThereAndBackInBoundedMemory(t *testing.T) {
	l := newLab(t)
	// Through the relay, it passes every daemon; and a native worker's delegates stay long enough to be measured.
	access, worker := l.accessPoint("access", behindNAT), l.nativeWorker("worker")
	access.user("head -c 1000003 /dev/urandom >piece; for i in $(seq %d); do cat piece; done >in", scaled(1074))
	access.submit("rename", "mv in back", "transfer_input_files = in\nqueue")
	peaks := map[string]int{}
	measure := func() {
		for _, m := range []*machine{l.manager, access, worker} {
			for _, name := range []string{layout.Manager, layout.Schedd, layout.Startd, delegate.Name} {
				for _, pid := range m.processes(name) {
					peaks[name+" on "+m.name] = max(peaks[name+" on "+m.name], peakMiB(pid))
				}
			}
		}
	}
	for ended, moved := false, int64(0); !ended; measure() {
		testpool.Await(t, "the transfers to move on", func() bool {
			received, sent := worker.traffic()
			if ended = strings.Contains(access.events(""), "005"); !ended && received+sent < moved+50*megabyte {
				return false
			}
			moved = received + sent
			return true
		})
	}
	access.user("cmp in back")
	t.Logf("peak memory in MiB: %v", peaks)
	if len(peaks) != 5 {
		t.Errorf("only these were measured: %v", peaks)
	}
	bound := 100
	if testpool.Racing() {
		bound = 400
	}
	for name, peak := range peaks {
		if peak == 0 || peak > bound {
			t.Errorf("%s took %d MiB, want at most %d", name, peak, bound)
		}
	}
}

// peakMiB returns the most memory that a process has had, or 0 if it has gone.
func peakMiB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kb int
	_, _ = fmt.Sscan(rest, &kb)
	return kb >> 10
}
