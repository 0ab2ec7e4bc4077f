package slots

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// MaxRoots is the most root slots of one machine.
const MaxRoots = 10_000

// A Slot is what the configuration says of a root slot.
type Slot struct {
	ID, Type      int
	Partitionable bool
	Whole         bool       // it is the machine, and has no size of its own
	Attributes    job.Packed // in which it differs from the machine

	size      match.Resources // its disk is added to its share, and may be negative
	diskShare float64
}

// Undivided returns the layout of a machine that is told nothing.
func Undivided() []Slot { return []Slot{{ID: 1, Partitionable: true, Whole: true}} }

// Knob returns the name under which a knob is to be read for this slot: SLOT<N>_name if that is set, or else
// SLOT_TYPE_<N>_name, or else the name itself.
func (s Slot) Knob(name string, isSet func(name string) bool) string {
	for _, own := range []string{fmt.Sprintf("SLOT%d_%s", s.ID, name), fmt.Sprintf("SLOT_TYPE_%d_%s", s.Type, name)} {
		if isSet(own) {
			return own
		}
	}
	return name
}

// shareOf returns the slot's part of what the machine has now. Its disk and its devices may come and go.
func (s Slot) shareOf(machine match.Resources) match.Resources {
	size := s.size
	size.Disk = min(max(size.Disk+fractionOf(machine.Disk, s.diskShare), 0), machine.Disk)
	size.Custom = size.Custom.Within(machine.Custom)
	return size
}

// fractionOf rounds down, but not for an error of floating point.
func fractionOf(total int64, fraction float64) int64 {
	return int64(math.Floor(float64(total)*fraction + 1e-6))
}

// A Type is some root slots of one shape.
type Type struct {
	Number, Count int
	Partitionable bool
	Shape         Shape
	Knob          string     // that is to blame if they do not fit
	Pos           source.Pos // of its definition
}

// A division is a layout in the making.
type division struct {
	slots    []Slot
	types    []Type // of each slot
	problems source.Problems
}

// Divide returns the slots of the types, numbered in order. If they need more than the machine has, that is an error.
func Divide(machine match.Resources, inventory []Resource, types []Type) ([]Slot, error) {
	var d division
	for _, t := range types {
		if len(d.slots)+t.Count > MaxRoots {
			return nil, source.Problem{Pos: t.Pos, Cause: fmt.Sprintf("%s makes more slots than the limit of %d", t.Knob, MaxRoots)}
		}
		for range t.Count {
			d.slots, d.types = append(d.slots, Slot{ID: len(d.slots) + 1, Type: t.Number, Partitionable: t.Partitionable}), append(d.types, t)
		}
	}
	for i, cpus := range d.essential("Cpus", machine.Cpus, "cores", "raise NUM_CPUS") {
		d.slots[i].size.Cpus = cpus
	}
	for i, memory := range d.essential("Memory", machine.Memory, "MiB of memory", "raise MEMORY") {
		d.slots[i].size.Memory = memory
	}
	d.disk(machine.Disk)
	for _, resource := range inventory {
		d.custom(resource)
	}
	return d.slots, d.problems.Err()
}

func (d *division) refuse(slot int, remedy, format string, args ...any) {
	t := d.types[slot]
	d.problems.Add(t.Pos, t.Knob+": "+fmt.Sprintf(format, args...), remedy)
}

// amounts returns what each slot gets of a total, which is at least the least. It also returns the first slot that
// takes the sum past the total, or -1, and the sum.
func (d *division) amounts(resource string, total, least int64) (amounts []int64, over int, sum int64) {
	amounts, over = make([]int64, len(d.slots)), -1
	var automatic []int
	give := func(i int, amount int64) {
		amounts[i] = max(amount, least)
		if sum += amounts[i]; sum > total && over < 0 {
			over = i
		}
	}
	for i, t := range d.types {
		if s := t.Shape.of(resource); s.given {
			give(i, s.amount+fractionOf(total, s.fraction))
		} else {
			automatic = append(automatic, i)
		}
	}
	left := max(total-sum, 0)
	for n, i := range automatic {
		each := left / int64(len(automatic))
		if least == 0 && int64(n) < left%int64(len(automatic)) { // a custom resource is too scarce to leave any over
			each++
		}
		give(i, each)
	}
	return amounts, over, sum
}

// essential divides something that every slot needs.
func (d *division) essential(resource string, total int64, unit, remedy string) []int64 {
	amounts, over, sum := d.amounts(resource, total, 1)
	if over >= 0 {
		d.refuse(over, "make the slots fewer or smaller, or "+remedy, "the slots need %d %s in all, and the machine has %d", sum, unit, total)
	}
	return amounts
}

// disk gives shares and not amounts, since what is free changes.
func (d *division) disk(totalKB int64) {
	var fraction float64
	var fixedKB int64
	var automatic []int
	for i, t := range d.types {
		s := t.Shape.of("Disk")
		if !s.given {
			automatic = append(automatic, i)
			continue
		}
		d.slots[i].diskShare, d.slots[i].size.Disk = s.fraction, s.amount
		if fraction, fixedKB = fraction+s.fraction, fixedKB+s.amount; fraction > 1+1e-6 || fixedKB > 0 && fixedKB > fractionOf(totalKB, 1-fraction) {
			d.refuse(i, "give the slots smaller shares", "with slot%d, the slots need more disk than the %d KiB that are free", i+1, totalKB)
			return
		}
	}
	if len(automatic) > 0 && fraction > 1-1e-6 {
		d.refuse(automatic[0], "give the other slots smaller shares", "no disk is left for slot%d", automatic[0]+1)
	}
	for _, i := range automatic {
		d.slots[i].diskShare, d.slots[i].size.Disk = (1-fraction)/float64(len(automatic)), -fixedKB/int64(len(automatic))
	}
}

// custom divides a resource. If devices are missing through a fault or an order, slots do without them, since the
// machine can still run other jobs.
func (d *division) custom(r Resource) {
	online := r.online()
	left, lenient := online.Count(r.Name), r.Problem != "" || len(r.Offline) > 0
	amounts, over, sum := d.amounts(r.Name, left, 0)
	if over >= 0 && !lenient {
		d.refuse(over, "give the slots fewer", "the slots need %d of %s in all, and the machine has %d", sum, r.Name, left)
		return
	}
	order := make([]int, len(d.slots))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(d.types[a].Shape.of(r.Name).leeway(), d.types[b].Shape.of(r.Name).leeway())
	})
	free := online.Numbers(r.Name)
	for _, i := range order {
		s, amount := d.types[i].Shape.of(r.Name), min(amounts[i], left)
		got := match.Amount(r.Name, amount)
		if r.Devices != nil || s.constraint != nil {
			chosen := slices.DeleteFunc(slices.Clone(free), func(number int) bool { return !r.Devices[number].meets(s.constraint) })
			chosen = chosen[:min(int(amount), len(chosen))]
			free, got = slices.DeleteFunc(free, func(number int) bool { return slices.Contains(chosen, number) }), match.Devices(r.Name, chosen...)
			if int64(len(chosen)) < amount && s.given && !lenient {
				d.refuse(i, "", "slot%d needs %d of %s that meet %s, and %d are left", i+1, amount, r.Name, s.constraint.OldString(), len(chosen))
				return
			}
		}
		d.slots[i].size.Custom, left = d.slots[i].size.Custom.Plus(got), left-got.Count(r.Name)
	}
}

// leeway orders shares so that those with the least choice of devices choose first.
func (s share) leeway() int {
	value, _ := s.constraint.Constant()
	switch {
	case s.constraint == nil:
		return 2
	case value.Kind() == classad.StringKind:
		return 0
	}
	return 1
}

// meets reports whether a device has the id that a constraint gives, or properties that make it true.
func (d Device) meets(constraint *classad.Expr) bool {
	if constraint == nil {
		return true
	}
	value := classad.Eval(constraint, d.ad())
	id, isID := value.AsString()
	return value.IsTrue() || isID && strings.EqualFold(id, d.ID)
}
