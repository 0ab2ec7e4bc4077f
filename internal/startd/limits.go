package startd

import (
	"fmt"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The subcodes of [job.HoldOutOfResources].
const (
	overMemory = 102
	overDisk   = 104
)

// enforcement is what the configuration says of limits.
type enforcement struct {
	cgroupPrefix string
	memory, disk bool
}

func (k *knobs) enforcement() enforcement {
	e := enforcement{cgroupPrefix: k.Get("BASE_CGROUP"), disk: config.Read(k, k.Bool, "STARTD_ENFORCE_DISK_LIMITS")}
	switch policy := k.Get("CGROUP_MEMORY_LIMIT_POLICY"); strings.ToLower(policy) {
	case "hard", "":
		e.memory = true
	case "none":
	default:
		k.Note(fmt.Errorf("CGROUP_MEMORY_LIMIT_POLICY is %q; Kuntur has hard and none, "+
			"and MODIFY_REQUEST_EXPR_REQUESTMEMORY can give jobs more than they ask for", policy))
	}
	return e
}

// A limit is how much of one resource a job may use.
type limit struct {
	kb        int64 // or 0 for no limit
	requestKB int64
	byDefault bool // the job did not choose its request
}

type limits struct{ memory, disk limit }

// limitsOf gives a job what its slot has. A machine that serves one user does not hold them to a request they never made.
func (e enforcement) limitsOf(jobAd, slotAd *classad.Ad, personal bool) limits {
	has, slot := job.Attributes{My: jobAd, Target: slotAd}, job.Of(slotAd)
	of := func(resource string, unitKB int64, enforced bool) limit {
		request := has.Real("Request" + resource)
		l := limit{requestKB: int64(request) * unitKB}
		// The mark holds the default's value, so that it lapses when the request is edited.
		if mark, ok := has.Value("DefaultRequest" + resource).AsReal(); ok {
			l.byDefault = mark == request
		}
		if enforced && (!personal || !l.byDefault) {
			l.kb = max(slot.Int(resource), 0) * unitKB
		}
		return l
	}
	return limits{memory: of("Memory", 1024, e.memory), disk: of("Disk", 1, e.disk)}
}

func (l limit) exceededBy(kb int64) bool { return l.kb > 0 && kb > l.kb }

// verdict returns why a job that has used this much is to be held, or nil.
func (l limits) verdict(used tracking.Usage, diskKB int64) *wire.Failure {
	hold := func(subcode int32, format string, args ...any) *wire.Failure {
		return &wire.Failure{Code: int32(job.HoldOutOfResources), Subcode: subcode, Reason: fmt.Sprintf(format, args...)}
	}
	switch {
	case used.Killed && used.AtLimit:
		return hold(overMemory, "the job ran out of memory: its use peaked at %s, where it was stopped, and %s",
			megabytes(l.memory.kb), l.memory.advice("Memory", l.memory.kb, 1024))
	case used.Killed:
		return hold(overMemory, "the machine ran out of memory and killed a process of the job: its use was last seen to peak at %s, and %s",
			megabytes(used.PeakKB), l.memory.advice("Memory", max(used.PeakKB, l.memory.requestKB), 1024))
	case l.memory.exceededBy(used.PeakKB):
		return hold(overMemory, "the job used too much memory: its use peaked at %s, and %s",
			megabytes(used.PeakKB), l.memory.advice("Memory", used.PeakKB, 1024))
	case l.disk.exceededBy(diskKB):
		return hold(overDisk, "the job used too much disk: its scratch directory peaked at %s, and %s",
			megabytes(diskKB), l.disk.advice("Disk", diskKB, 1))
	}
	return nil
}

// advice names the request, and suggests twice the peak: the job was stopped while it was still growing.
func (l limit) advice(resource string, peakKB, unitKB int64) string {
	command := "request_" + strings.ToLower(resource)
	request := command + " is " + megabytes(l.requestKB)
	if l.byDefault {
		request += " by default"
	}
	if l.kb > 0 && megabytes(l.kb) != megabytes(l.requestKB) {
		request += " (the slot has " + megabytes(l.kb) + ")"
	}
	moreMB := 2 * ((peakKB + 1023) / 1024)
	return fmt.Sprintf("%s. Submit it with more, such as %s = %dMB, or use condor_qedit to set Request%s to %d and then condor_release",
		request, command, moreMB, resource, moreMB*1024/unitKB)
}

func megabytes(kb int64) string { return fmt.Sprint((kb+1023)/1024, " MB") }

// peakKB returns a job's peak memory. Measurements miss what happens between them. The high-water mark of its largest
// process (largestKB) misses nothing, but includes mapped files.
func (l limits) peakKB(used tracking.Usage, largestKB int64) int64 {
	if used.Killed && used.AtLimit {
		return l.memory.kb
	}
	return max(used.PeakKB, largestKB-used.MappedKB)
}

// diskPause returns how long to wait after a measurement of a scratch directory, to spend 1% of the time on them.
func diskPause(took, polling time.Duration) time.Duration {
	return max(polling, min(100*took, 10*time.Minute))
}
