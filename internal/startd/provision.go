package startd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
)

// A provision is what the machine has, and how that is divided. Only a restart changes it.
type provision struct {
	has       match.Resources // without the custom ones
	found     []slots.Resource
	inventory []slots.Resource // the same, less what the configuration has offline
	layout    []slots.Slot
}

// provisionKnobs are those that it is made from. The types are numbered, and a pattern would take in their policy too.
func (k *knobs) provisionKnobs() []string {
	names := []string{"NUM_CPUS", "MEMORY", "RESERVED_MEMORY", "NUM_SLOTS", "NUM_SLOTS_TYPE_*", "SLOT_TYPE_*_PARTITIONABLE", resourcePrefix + "*", "STARTD_DETECT_GPUS"}
	for _, number := range k.suffixes("NUM_SLOTS_TYPE_") {
		names = append(names, "SLOT_TYPE_"+number)
	}
	return names
}

// undivided reads the provision of a machine that has only cores and memory, in one slot.
func (k *knobs) undivided() provision {
	has := match.Resources{Cpus: config.Read(k, k.Int, "NUM_CPUS"), Memory: config.Read(k, k.Int, "MEMORY") - config.Read(k, k.Int, "RESERVED_MEMORY")}
	return provision{has: has, layout: slots.Undivided()}
}

// again returns the provision under a new configuration, which can change only what is offline.
func (p provision) again(k *knobs) provision {
	p.inventory = k.withOffline(p.found)
	return p
}

// provide reads the provision of a machine with so much disk.
func (k *knobs) provide(diskKB int64, take inventoryTaker) provision {
	p := k.undivided()
	p.has.Disk, p.found = diskKB, k.resources(take)
	p = p.again(k)
	if types := k.types(p); types != nil && k.Err() == nil {
		// Slots may be given a share of the GPUs on any machine.
		inventory := p.inventory
		if !hasName(p.resourceNames(), gpus) {
			inventory = append(slices.Clip(inventory), slots.Resource{Name: gpus})
		}
		layout, err := slots.Divide(p.has, inventory, types)
		p.layout = layout
		k.Note(err)
	}
	return p
}

func (p provision) resourceNames() (names []string) {
	for _, resource := range p.inventory {
		names = append(names, resource.Name)
	}
	return names
}

// types returns those of the root slots in order, or nil for a machine that is one partitionable slot.
func (k *knobs) types(p provision) (types []slots.Type) {
	for _, suffix := range k.suffixes("NUM_SLOTS_TYPE_") {
		counter, shaper := "NUM_SLOTS_TYPE_"+suffix, "SLOT_TYPE_"+suffix
		number, err := strconv.Atoi(suffix)
		if err != nil || number < 1 || strconv.Itoa(number) != suffix {
			k.blame(counter, errors.New("a slot type's number must be 1 or more"))
			continue
		}
		t := slots.Type{Number: number, Count: k.slotCount(counter), Partitionable: config.Read(k, k.Bool, shaper+"_PARTITIONABLE"), Knob: shaper}
		if t.Count == 0 {
			continue
		}
		if k.Get(shaper) == "" {
			t.Knob = counter
		}
		t.Pos = k.placeOf(t.Knob)
		t.Shape, err = slots.ParseShape(config.Read(k, k.Text, shaper), appendName(p.resourceNames(), gpus))
		k.blame(shaper, err)
		types = append(types, t)
	}
	if slices.SortFunc(types, func(a, b slots.Type) int { return cmp.Compare(a.Number, b.Number) }); types != nil {
		return types
	}
	t := slots.Type{Count: k.slotCount("NUM_SLOTS"), Partitionable: config.Read(k, k.Bool, "SLOT_TYPE_0_PARTITIONABLE"), Knob: "NUM_SLOTS", Pos: k.placeOf("NUM_SLOTS")}
	if t.Partitionable && t.Count <= 1 {
		return nil
	}
	t.Count = cmp.Or(t.Count, int(min(max(p.has.Cpus, 1), slots.MaxRoots)))
	return []slots.Type{t}
}

func (k *knobs) slotCount(name string) int {
	count := config.Read(k, k.Int, name)
	if count < 0 {
		k.blame(name, fmt.Errorf("%d is not a number of slots", count))
	}
	return int(min(max(count, 0), slots.MaxRoots+1))
}
