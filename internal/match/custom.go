package match

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Custom is amounts of resources other than cores, memory and disk. It is text in one canonical form, so that it can be
// compared: "Cogs=3 GPUs#0=1 GPUs#2=1" is three cogs, and the first and third of the devices that the machine's GPUsIds
// lists. Devices go by number so that machines of one model have equal resources.
type Custom string

// customAttribute holds a slot's Custom. Only a machine with custom resources has it.
const customAttribute = "CustomResources"

// ProblemSuffix, after a resource's name, is the attribute that says why a machine may have more of it than was found.
const ProblemSuffix = "InventoryProblem"

// MaxAmount is the most of a custom resource, and keeps sums from overflowing.
const MaxAmount = 1 << 40

// A portion is one term of a Custom.
type portion struct {
	name   string
	device int // or anyUnit
	count  int64
}

const anyUnit = -1

// Amount returns some of a resource whose units are all alike.
func Amount(name string, count int64) Custom { return pack([]portion{{name, anyUnit, count}}) }

// Devices returns the devices of a resource that have the given numbers.
func Devices(name string, numbers ...int) Custom {
	portions := make([]portion, len(numbers))
	for i, number := range numbers {
		portions[i] = portion{name, number, 1}
	}
	return pack(portions)
}

// parseCustom keeps what is sound of text from an ad.
func parseCustom(text string) Custom {
	return Custom(text).keep(func(p portion) bool {
		return job.IsName(p.name) && p.device >= anyUnit && 0 < p.count && p.count <= MaxAmount
	})
}

func (c Custom) portions() (all []portion) {
	for term := range strings.FieldsSeq(string(c)) {
		what, count, _ := strings.Cut(term, "=")
		name, device, numbered := strings.Cut(what, "#")
		p := portion{name: name, device: anyUnit}
		if p.count, _ = strconv.ParseInt(count, 10, 64); numbered {
			p.device, _ = strconv.Atoi(device)
		}
		all = append(all, p)
	}
	return all
}

func byUnit(a, b portion) int {
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.device, b.device))
}

func pack(portions []portion) Custom {
	slices.SortFunc(portions, byUnit)
	var terms []string
	for i, p := range portions {
		switch {
		case i+1 < len(portions) && byUnit(p, portions[i+1]) == 0:
			portions[i+1].count += p.count
		case p.count == 0:
		case p.device == anyUnit:
			terms = append(terms, fmt.Sprintf("%s=%d", p.name, p.count))
		default:
			terms = append(terms, fmt.Sprintf("%s#%d=%d", p.name, p.device, p.count))
		}
	}
	return Custom(strings.Join(terms, " "))
}

func (c Custom) keep(wanted func(portion) bool) Custom {
	if c == "" {
		return ""
	}
	return pack(slices.DeleteFunc(c.portions(), func(p portion) bool { return !wanted(p) }))
}

// Plus returns the sum.
func (c Custom) Plus(more Custom) Custom {
	if c == "" || more == "" {
		return c + more
	}
	return pack((c + " " + more).portions())
}

// Minus returns the difference.
func (c Custom) Minus(less Custom) Custom {
	if less == "" {
		return c
	}
	negated := less.portions()
	for i := range negated {
		negated[i].count *= -1
	}
	return pack(append(negated, c.portions()...))
}

// Within returns as much of c as the bound has too.
func (c Custom) Within(bound Custom) Custom { return c.Minus(c.Minus(bound).positive()) }

func (c Custom) positive() Custom { return c.keep(func(p portion) bool { return p.count > 0 }) }

// Count returns how much there is of a resource.
func (c Custom) Count(name string) (count int64) {
	for _, p := range c.portions() {
		if p.name == name {
			count += max(p.count, 0)
		}
	}
	return count
}

// Total returns how much there is of all the resources together.
func (c Custom) Total() (count int64) {
	for _, p := range c.portions() {
		count += max(p.count, 0)
	}
	return count
}

// Numbers returns those of a resource's devices, in rising order.
func (c Custom) Numbers(name string) (numbers []int) {
	for _, p := range c.portions() {
		if p.name == name && p.device != anyUnit && p.count > 0 {
			numbers = append(numbers, p.device)
		}
	}
	return numbers
}

// CustomNames returns the custom resources of a slot's machine, even those that the slot has none of.
func CustomNames(slot classad.Scope) (names []string) {
	if slot.Lookup(classad.NameOf(customAttribute)) == nil {
		return nil
	}
	return CustomIn(job.Of(slot).Text("MachineResources"))
}

// CustomIn returns the custom resources in a list of resources, each once.
func CustomIn(list string) (names []string) {
	for name := range job.NamesIn(list) {
		same := func(other string) bool { return strings.EqualFold(name, other) }
		if job.IsName(name) && !same("Cpus") && !same("Memory") && !same("Disk") && !slices.ContainsFunc(names, same) {
			names = append(names, name)
		}
	}
	return names
}

func (c Custom) describe(ad *job.Changes, machine classad.Scope, names []string) {
	ad.Text(customAttribute, string(c.positive()))
	for _, name := range names {
		if ad.Int(name, c.Count(name)); allIDs(machine, name) == nil {
			continue
		}
		available := c.IDs(machine, name)
		for i, id := range available {
			available[i] = DeviceAttribute(name, id)
		}
		ad.Raw("Available"+name, "{ "+strings.Join(available, ",")+" }")
	}
}

// consumedBy returns the part that a job takes. It is the target of the slot's attributes.
func (c Custom) consumedBy(slot job.Attributes) (taken Custom) {
	if c == "" {
		return ""
	}
	for _, name := range CustomNames(slot.My) {
		asked := slot.Real("Consumption" + name)
		if !(asked > 0) {
			continue
		}
		count := int64(math.Ceil(min(asked, float64(c.Count(name)))))
		if c.Numbers(name) == nil {
			taken = taken.Plus(Amount(name, count))
			continue
		}
		suitable := c.suitable(slot, name)
		taken = taken.Plus(Devices(name, suitable[:min(int(count), len(suitable))]...))
	}
	return taken
}
