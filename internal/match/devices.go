package match

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// deviceSize is the property by which a job gets the least devices that will do, which keeps the others for jobs that need them.
const deviceSize = "GlobalMemoryMb"

// DeviceAttribute returns the attribute of a machine that holds the properties of one device.
func DeviceAttribute(name, id string) string { return name + "_" + AsName(id) }

// AsName puts an underscore for each byte of an id that cannot be in the name of an attribute.
func AsName(id string) string {
	name := []byte(id)
	for i, c := range name {
		if c == '.' || !job.IsName("_"+string(c)) {
			name[i] = '_'
		}
	}
	return string(name)
}

// allIDs returns the ids of a resource's devices by number, or nil if it has none.
func allIDs(machine classad.Scope, name string) []string {
	if ids := job.Of(machine).Text(name + "Ids"); ids != "" {
		return strings.Split(ids, ",")
	}
	return nil
}

// IDs returns those of a resource's devices.
func (c Custom) IDs(machine classad.Scope, name string) (ids []string) {
	all := allIDs(machine, name)
	for _, number := range c.Numbers(name) {
		if number < len(all) {
			ids = append(ids, all[number])
		}
	}
	return ids
}

// Properties returns the ad of a device, which is empty if the machine has none for it.
func Properties(machine classad.Scope, name, id string) *classad.Ad {
	properties, _ := job.Of(machine).Value(DeviceAttribute(name, id)).AsAd()
	return cmp.Or(properties, classad.NewAd())
}

// Usable returns the ids of a slot's devices that meet what a job requires of them.
func Usable(jobAd, slot classad.Scope, name string, now time.Time) []string {
	return Devices(name, Of(slot).Custom.suitable(job.Attributes{My: slot, Target: jobAd, Now: now}, name)...).IDs(slot, name)
}

// suitable returns the numbers of the devices that meet the Require<name> of the slot's target, the least first.
// One that is listed again comes after all the others.
func (c Custom) suitable(slot job.Attributes, name string) (numbers []int) {
	ids, sizes := allIDs(slot.My, name), map[int]int64{}
	repeats, seen := map[int]int{}, map[string]int{}
	demanding := slot.Target.Lookup(classad.NameOf("Require"+name)) != nil
	for _, number := range c.Numbers(name) {
		if number >= len(ids) {
			continue
		}
		if demanding {
			meets, err := classad.Parse(DeviceTest(name, "{"+DeviceAttribute(name, ids[number])+"}", "1"))
			if err != nil || !classad.Env(slot).Eval(meets).IsTrue() {
				continue
			}
		}
		numbers, sizes[number] = append(numbers, number), job.Of(Properties(slot.My, name, ids[number])).Int(deviceSize)
		repeats[number] = seen[ids[number]]
		seen[ids[number]]++
	}
	slices.SortStableFunc(numbers, func(a, b int) int {
		return cmp.Or(cmp.Compare(repeats[a], repeats[b]), cmp.Compare(sizes[a], sizes[b]))
	})
	return numbers
}

// DeviceTest returns a slot's condition that so many of a list of devices meet what a job requires of them.
func DeviceTest(name, list, count string) string {
	return fmt.Sprintf(`member(unparse(TARGET.Require%[1]s), {"", "undefined"}) || countMatches(TARGET.Require%[1]s, %s) >= %s`, name, list, count)
}

// describeAlike sets <name>_<property> for each property that all the devices agree on.
func describeAlike(ad *job.Changes, machine classad.Scope, name string, ids []string) {
	for property, expr := range Properties(machine, name, ids[0]).All() {
		differs := func(id string) bool { return Properties(machine, name, id).Get(property).String() != expr.String() }
		attribute := name + "_" + property
		if !strings.EqualFold(property, "Id") && job.IsName(attribute) && machine.Lookup(classad.NameOf(attribute)) == nil && !slices.ContainsFunc(ids[1:], differs) {
			ad.Expr(attribute, expr)
		}
	}
}

// anonymize takes a resource's devices out of the names, unless jobs read them by name. It returns, by number, those of
// their properties that are among the names. Otherwise every machine would be of a kind of its own, by its devices' ids.
func anonymize(slot *classad.Ad, name string, names, read Names) job.Packed {
	var text job.Changes
	for number, id := range allIDs(slot, name) {
		for property, expr := range Properties(slot, name, id).All() {
			if names.Has(property) || property == deviceSize {
				text.Expr(fmt.Sprintf("%s_%d_%s", name, number, property), expr)
			}
		}
		if attribute := classad.NameOf(DeviceAttribute(name, id)); !read[attribute] {
			delete(names, attribute)
		}
	}
	return text.Packed()
}
