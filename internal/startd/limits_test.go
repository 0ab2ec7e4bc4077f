package startd

import (
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
)

func adOf(t *testing.T, attributes string) *classad.Ad {
	t.Helper()
	ad, err := job.Packed(strings.ReplaceAll(attributes, "; ", "\n") + "\n").Unpack(nil)
	if err != nil {
		t.Fatal(err)
	}
	return ad
}

func TestWhichLimitsApply(t *testing.T) {
	const (
		chosen = "RequestMemory = 100; RequestDisk = 2000"
		marked = chosen + "; DefaultRequestMemory = 100; DefaultRequestDisk = 1000 * 2.0"
		edited = chosen + "; DefaultRequestMemory = 50; DefaultRequestDisk = 2000"
	)
	all := enforcement{memory: true, disk: true}
	for _, c := range []struct {
		enforcement
		job              string
		personal         bool
		memoryKB, diskKB int64
	}{
		{all, chosen, true, 128 << 10, 2048},
		{all, marked, true, 0, 0},
		{all, marked, false, 128 << 10, 2048},
		{all, edited, true, 128 << 10, 0},
		{enforcement{disk: true}, chosen, false, 0, 2048},
		{enforcement{memory: true}, chosen, false, 128 << 10, 0},
	} {
		got := c.limitsOf(adOf(t, c.job), adOf(t, "Memory = 128; Disk = 2048"), c.personal)
		if got.memory.kb != c.memoryKB || got.disk.kb != c.diskKB {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}

var modest = limits{memory: limit{kb: 128 << 10, requestKB: 100 << 10}, disk: limit{kb: 2048, requestKB: 2048, byDefault: true}}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		limits
		used    tracking.Usage
		diskKB  int64
		subcode int32
		reason  string
	}{
		{modest, tracking.Usage{PeakKB: 128 << 10, MappedKB: 1 << 20}, 2048, 0, ""},
		{modest, tracking.Usage{AtLimit: true}, 0, 0, ""},
		{limits{}, tracking.Usage{PeakKB: 1 << 30}, 1 << 30, 0, ""},
		{modest, tracking.Usage{PeakKB: 128<<10 + 1}, 0, 102, "peaked at 129 MB, and request_memory is 100 MB (the slot has 128 MB). " +
			"Submit it with more, such as request_memory = 258MB, or use condor_qedit to set RequestMemory to 258 "},
		{modest, tracking.Usage{PeakKB: 9, Killed: true, AtLimit: true}, 0, 102, "the job ran out of memory: its use peaked at 128 MB"},
		{modest, tracking.Usage{PeakKB: 9, Killed: true}, 0, 102, "the machine ran out of memory"},
		{modest, tracking.Usage{}, 3000, 104, "peaked at 3 MB, and request_disk is 2 MB by default. " +
			"Submit it with more, such as request_disk = 6MB, or use condor_qedit to set RequestDisk to 6144 "},
	} {
		if got := c.verdict(c.used, c.diskKB); got.GetSubcode() != c.subcode || !strings.Contains(got.GetReason(), c.reason) {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}

func TestPeak(t *testing.T) {
	for _, c := range []struct {
		used            tracking.Usage
		largestKB, want int64
	}{
		{tracking.Usage{}, 500, 500},
		{tracking.Usage{PeakKB: 900}, 500, 900},
		{tracking.Usage{PeakKB: 100, MappedKB: 5000}, 5050, 100},
		{tracking.Usage{PeakKB: 100, Killed: true, AtLimit: true}, 0, 128 << 10},
	} {
		if got := modest.peakKB(c.used, c.largestKB); got != c.want {
			t.Errorf("%+v gives %d", c, got)
		}
	}
}

func TestDiskPause(t *testing.T) {
	for took, want := range map[time.Duration]time.Duration{time.Millisecond: 5 * time.Second, time.Second: 100 * time.Second, time.Hour: 10 * time.Minute} {
		if got := diskPause(took, 5*time.Second); got != want {
			t.Errorf("after %v the pause is %v, not %v", took, got, want)
		}
	}
}
