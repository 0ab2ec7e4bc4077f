package match

import (
	"cmp"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Resources is a share of a machine. Memory is in MiB and Disk in KiB.
type Resources struct {
	Cpus, Memory, Disk int64
	Custom             Custom
}

// Of returns what a slot has.
func Of(slot classad.Scope) Resources {
	has := job.Of(slot)
	return Resources{has.Int("Cpus"), has.Int("Memory"), has.Int("Disk"), parseCustom(has.Text(customAttribute))}
}

// Whole returns what a slot would have with no claims.
func Whole(slot classad.Scope) Resources {
	has := job.Of(slot)
	return Resources{has.Int("TotalSlotCpus"), has.Int("TotalSlotMemory"), has.Int("TotalSlotDisk"), parseCustom(has.Text("TotalSlot" + customAttribute))}
}

// Static reports whether a claim takes the whole of a slot.
func Static(slot classad.Scope) bool { return job.Of(slot).Text("SlotType") == "Static" }

// RootOf returns the SlotID of a slot, which a dynamic one shares with its parent. How the slot differs from its machine is enough.
func RootOf(slot classad.Scope) int { return int(cmp.Or(job.Of(slot).Int("SlotID"), 1)) }

// Consumption returns what a job takes of a slot. That is all of a static one. Of another it is its request, rounded up
// by the slot's Consumption expressions so that claims suit more jobs, but never past what the slot has.
func Consumption(jobAd, slot classad.Scope, now time.Time) Resources {
	has, takes := Of(slot), job.Attributes{My: slot, Target: jobAd, Now: now}
	if Static(slot) {
		return has
	}
	return Resources{
		Cpus:   min(max(takes.Int("ConsumptionCpus"), 1), has.Cpus),
		Memory: min(max(takes.Int("ConsumptionMemory"), 1), has.Memory),
		Disk:   min(max(takes.Int("ConsumptionDisk"), 1), has.Disk),
		Custom: has.Custom.consumedBy(takes),
	}
}

// Plus returns the sum.
func (r Resources) Plus(more Resources) Resources {
	return Resources{r.Cpus + more.Cpus, r.Memory + more.Memory, r.Disk + more.Disk, r.Custom.Plus(more.Custom)}
}

// Minus returns the difference.
func (r Resources) Minus(less Resources) Resources {
	return Resources{r.Cpus - less.Cpus, r.Memory - less.Memory, r.Disk - less.Disk, r.Custom.Minus(less.Custom)}
}

// Exhausted reports whether something that every job needs has run out.
func (r Resources) Exhausted() bool { return r.Cpus <= 0 || r.Memory <= 0 || r.Disk <= 0 }

// Over returns a slot's ad as it would be with these resources.
func (r Resources) Over(slot *classad.Ad) *classad.Ad {
	ad := slot.Child()
	if names := CustomNames(slot); names != nil {
		var custom job.Changes
		r.Custom.describe(&custom, slot, names)
		ad, _ = custom.Packed().Unpack(slot) // it was packed just above
	}
	ad.SetValue("Cpus", classad.Int(r.Cpus))
	ad.SetValue("Memory", classad.Int(r.Memory))
	ad.SetValue("Disk", classad.Int(r.Disk))
	return ad
}

// AsFree sets the attributes that [Of] reads, and those that follow from them, for a slot of a machine.
func (r Resources) AsFree(ad *job.Changes, machine classad.Scope) {
	ad.Int("Cpus", max(r.Cpus, 0))
	ad.Int("Memory", max(r.Memory, 0))
	ad.Int("Disk", max(r.Disk, 0))
	if names := CustomNames(machine); names != nil {
		r.Custom.describe(ad, machine, names)
	}
}

// AsWhole does the same for those that [Whole] reads.
func (r Resources) AsWhole(ad *job.Changes, machine classad.Scope) {
	ad.Int("TotalSlotCpus", r.Cpus)
	ad.Int("TotalSlotMemory", r.Memory)
	ad.Int("TotalSlotDisk", r.Disk)
	names := CustomNames(machine)
	if names != nil {
		ad.Text("TotalSlot"+customAttribute, string(r.Custom))
	}
	for _, name := range names {
		ad.Int("TotalSlot"+name, r.Custom.Count(name))
		switch ids := r.Custom.IDs(machine, name); {
		case ids != nil:
			ad.Text("Assigned"+name, strings.Join(ids, ","))
			describeAlike(ad, machine, name, ids)
		case machine.Lookup(classad.NameOf("Assigned"+name)) != nil:
			ad.Raw("Assigned"+name, "undefined")
		}
	}
}

// Signature returns what tells a slot from others to jobs that read the given attributes of it, its free resources aside.
// It is not ok if they may read anything.
func Signature(slot *classad.Ad, read Names) (_ job.Packed, ok bool) {
	roots, custom := NamesOf("Requirements", "SlotType", "ConsumptionCpus", "ConsumptionMemory", "ConsumptionDisk"), CustomNames(slot)
	for _, name := range custom {
		roots.Add(NamesOf("Consumption"+name, "Available"+name))
	}
	roots.Add(read)
	names := Follow(slot, roots).Own
	if names[Everything] {
		return "", false
	}
	var devices job.Packed
	for _, name := range custom {
		devices += anonymize(slot, name, names, read)
	}
	return job.Pack(Select(Resources{}.Over(slot), names.Sorted())) + devices, true
}
