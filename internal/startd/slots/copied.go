package slots

import (
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Copied lists the attributes that slots take from other ads.
type Copied struct {
	FromSlots []string // each slot's go into every slot, as slot2_State
	FromJob   []string
}

// longestCopy bounds a value, so that no job can make its machine's ads too large to send.
const longestCopy = 4096

func copyValue(to *job.Changes, name string, value classad.Value) {
	if kind := value.Kind(); kind == classad.UndefinedKind || kind == classad.ErrorKind {
		return
	}
	if text := value.String(); len(text) <= longestCopy {
		to.Raw(name, text)
	}
}

// ofJob returns what a slot shows of its job. That replaces nothing that the slot says of itself.
func (c Copied) ofJob(running job.Attributes, slot *classad.Ad, activity job.Packed) job.Packed {
	var copies job.Changes
	for _, name := range c.FromJob {
		_, has := activity.Text(name)
		if !has && slot.Get(name) == nil && !strings.EqualFold(name, "Recalled") && !strings.EqualFold(name, "ResourcesLent") {
			copyValue(&copies, name, running.Value(name))
		}
	}
	return copies.Packed()
}

// copyAcross brings up to date what the slots know of each other, which is part of the machine's ad.
func (m *Machine) copyAcross() {
	if len(m.copied.FromSlots) == 0 && m.across == "" {
		return
	}
	var copies job.Changes
	for p := range m.places {
		own := m.differences(p)
		if own == "" {
			continue
		}
		ad, _ := own.Unpack(m.ad) // it was packed here
		for _, name := range m.copied.FromSlots {
			copyValue(&copies, p.root.slotName(p.number)+"_"+name, job.Of(ad).Value(name))
		}
	}
	if m.across != copies.Packed() {
		m.across = copies.Packed()
		_ = m.derive(m.described) // it has been parsed before
	}
}
