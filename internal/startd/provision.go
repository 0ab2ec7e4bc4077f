package startd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
)

// A provision is what the machine has, and how that is divided. Only a restart changes it.
type provision struct {
	has       match.Resources // without the custom ones
	inventory []slots.Resource
	layout    []slots.Slot
	from      map[string]string // the knobs that it was made from, by their names in capitals
}

// A provisioner reads a provision, and notes which knobs that took.
type provisioner struct {
	*knobs
	provision
}

// blame records what is wrong with a knob, at its definition.
func (k *knobs) blame(name string, err error) {
	if err != nil {
		k.failures = append(k.failures, source.Problem{Pos: k.placeOf(name), Cause: name + ": " + err.Error()})
	}
}

func (k *knobs) placeOf(name string) (pos source.Pos) {
	if definition, ok := k.Definition(name); ok {
		pos = definition.Pos
	}
	return pos
}

// suffixes returns what follows a prefix in the names that are set, each once and as it was spelled.
func (k *knobs) suffixes(prefix string) (found []string) {
	for _, definition := range k.Definitions() {
		name := definition.Name[strings.LastIndexByte(definition.Name, '.')+1:] // STARTD.NAME counts as NAME
		if len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) && k.Get(name) != "" {
			found = appendName(found, name[len(prefix):])
		}
	}
	return found
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func appendName(names []string, name string) []string {
	if hasName(names, name) {
		return names
	}
	return append(names, name)
}

// provide reads the provision of a machine with so much disk. With no inventory to take, it has only the standard resources, undivided.
func (k *knobs) provide(diskKB int64, take inventoryTaker) provision {
	p := &provisioner{k, provision{layout: slots.Undivided(), from: map[string]string{}}}
	number := func(name string) int64 { return read(k, k.Int, p.note(name)) }
	p.has = match.Resources{Cpus: number("NUM_CPUS"), Memory: number("MEMORY") - number("RESERVED_MEMORY"), Disk: diskKB}
	if take == nil {
		return p.provision
	}
	p.inventory = p.resources(take)
	if types := p.types(); types != nil && errors.Join(k.failures...) == nil {
		// Slots may be given a share of the GPUs on any machine.
		inventory := p.inventory
		if !hasName(p.resourceNames(), gpus) {
			inventory = append(slices.Clip(inventory), slots.Resource{Name: gpus})
		}
		layout, err := slots.Divide(p.has, inventory, types)
		p.layout, k.failures = layout, append(k.failures, err)
	}
	return p.provision
}

func (p *provisioner) note(name string) string {
	p.from[strings.ToUpper(name)] = p.Get(name)
	return name
}

func (p provision) resourceNames() (names []string) {
	for _, resource := range p.inventory {
		names = append(names, resource.Name)
	}
	return names
}

// types returns those of the root slots in order, or nil for a machine that is one partitionable slot.
func (p *provisioner) types() (types []slots.Type) {
	k := p.knobs
	for _, suffix := range k.suffixes("NUM_SLOTS_TYPE_") {
		counter, shaper := p.note("NUM_SLOTS_TYPE_"+suffix), p.note("SLOT_TYPE_"+suffix)
		number, err := strconv.Atoi(suffix)
		if err != nil || number < 1 || strconv.Itoa(number) != suffix {
			k.blame(counter, errors.New("a slot type's number must be 1 or more"))
			continue
		}
		t := slots.Type{Number: number, Count: p.count(counter), Partitionable: read(k, k.Bool, p.note(shaper+"_PARTITIONABLE")), Knob: shaper}
		if t.Count == 0 {
			continue
		}
		if k.Get(shaper) == "" {
			t.Knob = counter
		}
		t.Pos = k.placeOf(t.Knob)
		t.Shape, err = slots.ParseShape(read(k, k.Text, shaper), appendName(p.resourceNames(), gpus))
		k.blame(shaper, err)
		types = append(types, t)
	}
	if slices.SortFunc(types, func(a, b slots.Type) int { return cmp.Compare(a.Number, b.Number) }); types != nil {
		return types
	}
	if count := p.count(p.note("NUM_SLOTS")); count > 0 {
		return []slots.Type{{Count: count, Knob: "NUM_SLOTS", Pos: k.placeOf("NUM_SLOTS")}}
	}
	return nil
}

func (p *provisioner) count(name string) int {
	k := p.knobs
	count := read(k, k.Int, name)
	if count < 0 {
		k.blame(name, fmt.Errorf("%d is not a number of slots", count))
	}
	return int(min(max(count, 0), slots.MaxRoots+1))
}

// changedIn returns the knobs that would make another provision, in order.
func (p provision) changedIn(other provision) (names []string) {
	all := maps.Clone(p.from)
	maps.Copy(all, other.from)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if p.from[name] != other.from[name] {
			names = append(names, name)
		}
	}
	return names
}
