package manager

import (
	"slices"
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

// ofJob are the attributes that say which job a claim runs, if any, and for how long it has run jobs.
var ofJob = []string{
	"Activity", "EnteredCurrentActivity", "JobId", "GlobalJobId", "JobStart", "JobUniverse",
	"TotalClaimRunTime", "TotalTimeClaimedBusy", "TotalTimeClaimedIdle",
}

// continues reports whether an ad differs from a claimed slot's only in those, and has short constants for them.
// Most updates are like that, and need no other check.
func (s *slot) continues(own job.Packed) bool {
	const longestValue = 512
	if s == nil || s.user == "" || !strings.HasSuffix(string(own), "\n") {
		return false
	}
	before, seen := string(s.own), 0
	for line := range strings.Lines(string(own)) {
		if at := placeAmongOfJob(line); at >= 0 {
			value, sound := strings.CutPrefix(line[len(ofJob[at]):len(line)-1], " = ")
			if !sound || len(value) > longestValue || !job.IsPlain(value) || seen&(1<<at) != 0 {
				return false
			}
			seen |= 1 << at
			continue
		}
		var same bool
		if before, same = strings.CutPrefix(pastOfJob(before), line); !same {
			return false
		}
	}
	return pastOfJob(before) == ""
}

// placeAmongOfJob returns that of the attribute with which some text starts, or -1.
func placeAmongOfJob(text string) int {
	return slices.Index(ofJob, text[:max(strings.IndexByte(text, ' '), 0)])
}

func pastOfJob(text string) string {
	for placeAmongOfJob(text) >= 0 {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

// A revision is a slot as an update has it. One with no ad has gone.
type revision struct {
	*slot
	continues bool // its standing is as it was, and has not been read
}

// replace follows the change of a slot.
func (m *manager) replace(now time.Time, mc *machine, next revision) error {
	was, is := mc.slots[next.name], next.slot
	if was == nil {
		was = &slot{}
	}
	if next.continues {
		is.standing = was.standing
	} else {
		is.charge = m.chargeFor(mc, is)
	}
	if is.root < 1 || is.root > len(mc.roots) {
		return invalid("the slot %.80q has the SlotID %d, and its machine has no such slot", is.name, is.root)
	}
	if was.own == is.own {
		return nil
	}
	if was.own != "" && mc.roots[was.root-1].vacant == was {
		mc.roots[was.root-1].vacant, m.stale[rootName{mc.name, was.root}] = nil, true
	}
	if mc.slots[is.name] = is; is.own == "" {
		delete(mc.slots, is.name)
	} else if is.user == "" {
		mc.roots[is.root-1].vacant, m.stale[rootName{mc.name, is.root}] = is, true
	}
	changedHands := was.charge != is.charge
	mc.noteRecall(is.name, mc.slots[is.name], changedHands)
	if changedHands {
		m.charge(now, was.charge, -1)
		m.charge(now, is.charge, 1)
	}
	if is.user == "" || is.standing != was.standing {
		flow.Signal(m.wake)
	} else if is.leaving != was.leaving || m.settings.MayPreempt(mc.roots[is.root-1].ad) {
		m.review()
	}
	return nil
}
