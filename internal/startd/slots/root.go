package slots

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/startd/policy"
)

// A root is a slot of the layout, and the claims that were made on it.
type root struct {
	Slot
	own        job.Packed  // how it would differ from the machine with no claims
	ad         *classad.Ad // likewise
	size, used match.Resources
	claims     []*Claim // by number less one; nil where that is free
	count      int
	tenant     *Claim        // of a static slot: the claim that goes by its name
	status     policy.Status // while no claim goes by its name
	gate       Gate
	layer      job.Packed // its own readings
}

func (r *root) free() match.Resources { return r.size.Minus(r.used) }

func (r *root) overdrawn() bool { return r.used.Cpus > r.size.Cpus || r.used.Memory > r.size.Memory }

// slotName returns the name of one of its claims, or for 0 its own.
func (r *root) slotName(number int) string {
	if number == 0 {
		return fmt.Sprintf("slot%d", r.ID)
	}
	return fmt.Sprintf("slot%d_%d", r.ID, number)
}

// describe derives the slot's ad from the machine's.
func (r *root) describe(m *Machine) (err error) {
	var own job.Changes
	if r.size = match.Of(m.ad); !r.Whole {
		r.size = r.shareOf(r.size)
		own.Text("Name", r.slotName(0)+"@"+m.name)
		own.Int("SlotID", int64(r.ID))
		own.Int("SlotTypeID", int64(r.Type))
		own.Int("TotalSlots", int64(len(m.roots)))
		if !r.Partitionable {
			own.Text("SlotType", "Static")
			own.Raw("PartitionableSlot", "undefined")
		}
		r.size.AsFree(&own, m.ad)
		r.size.AsWhole(&own, m.ad)
	}
	r.gate.describe(&own)
	r.own = r.Attributes.With(r.layer.Changes()).With(&own)
	if r.ad, err = r.own.Unpack(m.ad); err != nil {
		return err
	}
	for _, c := range r.claims {
		if c != nil {
			c.describe(m)
		}
	}
	return nil
}

// unclaimed returns how the slot differs from the machine while no claim goes by its name.
func (r *root) unclaimed(m *Machine) job.Packed {
	var own job.Changes
	r.free().AsFree(&own, m.ad)
	if r.Partitionable {
		own.Int("NumDynamicSlots", int64(r.count))
		own.Int("TotalSlots", int64(r.count+len(m.roots)))
	}
	r.status.Describe(m.asOf, &own)
	return r.own.With(&own)
}
