package startd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
)

// describeSlots adds to a machine's ad what the configuration says of all its slots, and returns its layout with what
// that says of only some.
func (k *knobs) describeSlots(machine job.Packed, p provision) (job.Packed, []slots.Slot) {
	machine = slots.Stock(machine, p.inventory)
	if names := k.attributeNames("STARTD_PARTITIONABLE_SLOT_ATTRS"); names != nil {
		var rolledUp job.Changes
		rolledUp.Text("PartitionableSlotAttrs", strings.Join(names, " "))
		machine = machine.With(&rolledUp)
	}
	listed := k.attributeNames("STARTD_ATTRS")
	common := k.attributes(machine, p, func(name string) string { return name }, listed)
	layout := slices.Clone(p.layout)
	for i, slot := range layout {
		more := slices.Concat(listed, k.attributeNames(fmt.Sprintf("SLOT_TYPE_%d_STARTD_ATTRS", slot.Type)), k.attributeNames(fmt.Sprintf("SLOT%d_STARTD_ATTRS", slot.ID)))
		own := k.attributes(machine, p, func(name string) string { return k.forSlot(slot, name) }, more)
		layout[i].Attributes = own.Filter(func(name string) bool {
			mine, _ := own.Text(name)
			theirs, _ := common.Text(name)
			return mine != theirs
		})
	}
	return machine.With(common.Changes()), layout
}

// attributes returns those that come from knobs, each read under the name that is given for it.
func (k *knobs) attributes(machine job.Packed, p provision, nameOf func(knob string) string, listed []string) job.Packed {
	ad := classad.NewAd()
	set := func(attribute, knob string) bool {
		expr := config.Read(k, k.Expr, nameOf(knob))
		if expr != nil {
			ad.Set(attribute, expr)
		}
		return expr != nil
	}
	for _, pair := range expressionKnobs {
		set(pair[0], pair[1])
	}
	within, _ := machine.Text("WithinResourceLimits")
	hasPolicy := config.Read(k, k.Bool, nameOf("CONSUMPTION_POLICY"))
	for _, name := range append([]string{"Cpus", "Memory", "Disk"}, p.resourceNames()...) {
		if hasPolicy && set("Consumption"+name, "CONSUMPTION_"+name) {
			within += fmt.Sprintf(" && (Consumption%s ?: 0) <= MY.%[1]s", name)
		} else {
			set("Consumption"+name, "MODIFY_REQUEST_EXPR_REQUEST"+strings.ToUpper(name))
		}
	}
	limits, _ := classad.Parse(within) // it is made of sound names
	ad.Set("WithinResourceLimits", limits)
	for _, name := range listed {
		set(name, name)
	}
	return job.Pack(ad.All())
}

func (k *knobs) copied() slots.Copied {
	return slots.Copied{FromSlots: k.attributeNames("STARTD_SLOT_ATTRS"), FromJob: k.attributeNames("STARTD_JOB_ATTRS")}
}
