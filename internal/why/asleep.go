package why

import (
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/power"
)

// asIfAwake returns a slot's ad as it will be once its machine has woken, and its Activity if that is offline.
func asIfAwake(slot *classad.Ad) (_ *classad.Ad, slumber string) {
	if !job.Of(slot).Bool(power.Offline, false) {
		return slot, ""
	}
	if slumber = job.Of(slot).Text("Activity"); !slices.Contains([]string{power.Asleep, power.Waking, power.Unwoken}, slumber) {
		return slot, ""
	}
	slot = slot.Child()
	slot.SetValue("Activity", classad.String("Idle"))
	return slot, slumber
}

// Asleep reports whether the machine is offline.
func (m *Machine) Asleep() bool { return m.slumber != "" }

// SleepWarning returns a line for the submit of a job that only sleeping machines could run, or "".
func SleepWarning(facts Facts) string {
	in := inquire(facts)
	e := in.asleep()
	if e == nil {
		return ""
	}
	return Printable(fmt.Sprintf("no machine that is awake can run job %v: %s", in.ID, e.waitsBecause()))
}

// asleep explains a job for which there is room only on machines that are offline.
func (in *inquiry) asleep() *Explanation {
	if in.status != job.Idle {
		return nil
	}
	by := map[string][]*Machine{}
	for _, m := range in.survey()[Free] {
		by[m.slumber] = append(by[m.slumber], m)
	}
	verb := func(machines []*Machine) string {
		if len(machines) == 1 {
			return "is"
		}
		return "are"
	}
	var e *Explanation
	switch {
	case len(by) == 0 || by[""] != nil && (by[power.Waking] == nil || in.has.Int("JobUniverse") != job.Parallel): // which may need both
		return nil
	case by[power.Waking] != nil:
		e = in.say("machine waking", waiting+"%s, which could run it, %s being woken", names(by[power.Waking]), verb(by[power.Waking])).
			fix("It needs no change, and starts when there is room for it")
	case by[power.Asleep] != nil:
		e = in.say("machines asleep", waiting+"%s, which could run it, %s asleep", names(by[power.Asleep]), verb(by[power.Asleep])).
			fix("The manager wakes one as soon as its UNHIBERNATE, ROOSTER_UNHIBERNATE and ROOSTER_MAX_UNHIBERNATE allow")
		first := by[power.Asleep][0]
		if expr := first.free.Get(power.Unhibernate); expr != nil && job.Of(first.free).Int(power.LastMatch) != 0 {
			e.add("%s has been matched, and its UNHIBERNATE is %s", first.Name, show(expr))
		}
	default:
		e = in.say("machines did not wake", waiting+"%s, which could run it, did not wake", names(by[power.Unwoken])).
			fix("Someone must switch the machine on, and check that its firmware and its adapter have Wake-on-LAN turned on")
	}
	const mostListed = 3
	for _, m := range by[power.Unwoken][:min(len(by[power.Unwoken]), mostListed)] {
		has := job.Of(m.free)
		e.add("The try to wake %s failed: %s; it gets no other before %s", m.Name, has.Text(power.WakeProblem), in.when(time.Unix(has.Int("NextWakeTime"), 0)))
	}
	if busy := in.survey()[Busy]; len(busy) > 0 {
		e.add("It could also run on %s, where there is no room now", names(busy))
	}
	return e
}
