package manager

import (
	"cmp"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// An update replaces a slot. Only its charge is ever changed, so the rest may be read without the lock.
type slot struct {
	name string
	own  job.Packed
	standing
	occupancy
}

// standing is the part of a slot that stays the same while its claim goes from job to job.
type standing struct {
	root     int    // its SlotID
	user     string // whose claim it is, or "" for one that can be carved
	has      match.Resources
	recalled bool
	charge   negotiator.Charge
}

func readSlot(name string, own job.Packed) *slot {
	has := job.Of(own)
	return &slot{name, own, standing{root: match.RootOf(own), user: detached(has.Text("RemoteUser")), has: match.Of(own), recalled: has.Bool("Recalled", false)}, occupancyOf(has)}
}

// detached returns text that does not keep alive the ad that it was read from.
func detached(text string) string { return strings.Clone(text) }

func (s *slot) charged() bool { return s != nil && s.charge.Submitter != "" }

// continues reports whether an ad differs from the slot's only in which job its claim runs, and for how long it has.
// Most updates are like that, and need neither checking nor reading.
func (s *slot) continues(own job.Packed) bool {
	const longestValue = 512
	if s == nil || s.user == "" || !strings.HasSuffix(string(own), "\n") {
		return false
	}
	before := string(s.own)
	for line := range strings.Lines(string(own)) {
		if rest, same := strings.CutPrefix(before, line); same {
			before = rest
			continue
		}
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " = ")
		if !followsJob(name) || len(value) > longestValue || !job.IsPlain(value) || !strings.HasPrefix(before, line[:len(name)+len(" = ")]) {
			return false
		}
		_, before, _ = strings.Cut(before, "\n")
	}
	return before == ""
}

func followsJob(attribute string) bool {
	switch attribute {
	case "JobId", "GlobalJobId", "JobStart", "EnteredCurrentActivity", "TotalClaimRunTime", "TotalTimeClaimedBusy", "TotalTimeClaimedIdle":
		return true
	}
	return false
}

// advance takes an ad that [slot.continues].
func (m *manager) advance(mc *machine, name string, own job.Packed) {
	next := *mc.slots[name]
	next.own, mc.slots[next.name] = own, &next
	if m.settings.MayPreempt(mc.roots[next.root-1].ad) {
		m.review()
	}
}

// replace follows the change of a slot. One with no ad has gone.
func (m *manager) replace(now time.Time, mc *machine, is *slot) {
	was := cmp.Or(mc.slots[is.name], &slot{})
	if was.own == is.own {
		return
	}
	if was.own != "" && mc.roots[was.root-1].vacant == was {
		mc.roots[was.root-1].vacant, m.stale[rootName{mc.name, was.root}] = nil, true
	}
	if mc.slots[is.name] = is; is.own == "" {
		delete(mc.slots, is.name)
	} else if is.user == "" {
		mc.roots[is.root-1].vacant, m.stale[rootName{mc.name, is.root}] = is, true
	}
	is.charge = m.chargeFor(mc, is)
	if mc.noteRecall(is.name, mc.slots[is.name], was.charge != is.charge); was.charge != is.charge {
		m.charge(now, was.charge, -1)
		m.charge(now, is.charge, 1)
	}
	if is.user == "" || is.standing != was.standing {
		flow.Signal(m.wake)
	} else if is.leaving != was.leaving || m.settings.MayPreempt(mc.roots[is.root-1].ad) {
		m.review()
	}
}
