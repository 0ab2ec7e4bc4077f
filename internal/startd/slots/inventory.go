package slots

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// maxDevices is the most of one resource.
const maxDevices = 4096

// A Resource is something other than cores, memory and disk that jobs can ask for: a count, or a list of devices.
type Resource struct {
	Name       string
	Count      int64
	Devices    []Device // one that is listed several times is shared by as many jobs
	Offline    []string // ids that no claim is to get
	Attributes job.Packed
	Found      bool   // by a command, and not listed in the configuration
	Problem    string // why the machine may have more than was found
}

// A Device is one unit of a resource.
type Device struct {
	ID         string
	Properties *classad.Ad // or nil
}

func (d Device) ad() *classad.Ad {
	ad := classad.NewAd()
	if d.Properties != nil {
		ad = d.Properties.Clone()
	}
	ad.Delete("Id")
	ad.SetValue("Id", classad.String(d.ID))
	return ad
}

// SplitIDs returns the items of a list that commas or blanks separate.
func SplitIDs(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '"' || r <= ' ' })
}

// ParseResource reads the value of a MACHINE_RESOURCE_<name>: a number, or a list of ids.
func ParseResource(name, text string) (Resource, error) {
	count, err := macro.Real(text)
	if err != nil || strings.Contains(text, `"`) {
		return listed(name, text)
	}
	return counted(name, count)
}

func counted(name string, count float64) (Resource, error) {
	if !(0 <= count && count <= match.MaxAmount) {
		return Resource{Name: name}, fmt.Errorf("%v is not an amount", count)
	}
	return Resource{Name: name, Count: int64(count)}, nil
}

func listed(name, list string) (Resource, error) {
	r, byAttribute := Resource{Name: name}, map[string]string{}
	for _, id := range SplitIDs(list) {
		key := strings.ToLower(match.AsName(id))
		if other, seen := byAttribute[key]; seen && other != id {
			return Resource{Name: name}, fmt.Errorf("the ids %.40q and %.40q must differ in a letter or a digit", other, id)
		}
		byAttribute[key], r.Devices = id, append(r.Devices, Device{ID: id})
	}
	if len(r.Devices) > maxDevices {
		return Resource{Name: name}, fmt.Errorf("%d ids are past the limit of %d", len(r.Devices), maxDevices)
	}
	return r, nil
}

// ParseInventory reads what the command of a MACHINE_RESOURCE_INVENTORY_<name> printed. That is an ad with Detected<name>,
// and perhaps Offline<name>, a nested ad for each device, one called Common for them all, and attributes for the machine.
func ParseInventory(name, output string) (r Resource, err error) {
	ad, err := parseLines(output)
	if err != nil {
		return Resource{Name: name}, err
	}
	take := func(attribute string) classad.Value {
		value := ad.Eval(attribute)
		ad.Delete(attribute)
		return value
	}
	detected := take("Detected" + name)
	if list, ok := detected.AsString(); ok {
		r, err = listed(name, list)
	} else if count, ok := detected.AsReal(); ok {
		r, err = counted(name, count)
	} else {
		return Resource{Name: name}, fmt.Errorf("it printed no Detected%s that is a number or a string", name)
	}
	offline, _ := take("Offline" + name).AsString()
	r.Problem, _ = take(name + match.ProblemSuffix).AsString()
	common, _ := take("Common").AsAd()
	properties := map[string]*classad.Ad{}
	for i, d := range r.Devices {
		if properties[d.ID] == nil {
			own, _ := take(match.AsName(d.ID)).AsAd()
			properties[d.ID] = merged(common, own)
		}
		r.Devices[i].Properties = properties[d.ID]
	}
	r.Offline, r.Attributes, r.Found = SplitIDs(offline), job.Pack(ad.All()), true
	return r, err
}

func merged(ads ...*classad.Ad) *classad.Ad {
	all := classad.NewAd()
	for _, ad := range ads {
		if ad != nil {
			for name, expr := range ad.All() {
				all.Set(name, expr)
			}
		}
	}
	return all
}

func parseLines(output string) (*classad.Ad, error) {
	ad := classad.NewAd()
	for number, line := range strings.Split(strings.TrimPrefix(output, "\uFEFF"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || line[0] == '-' {
			continue
		}
		name, text, _ := strings.Cut(line, "=")
		expr, err := classad.ParseOld(text)
		if name = strings.TrimSpace(name); !job.IsName(name) {
			err = errors.New("it does not start with a name and an equals sign")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d of its output, %.60q: %w", number+1, line, err)
		}
		ad.Set(name, expr)
	}
	return ad, nil
}

// online returns all of the resource that claims may get.
func (r Resource) online() match.Custom {
	var numbers []int
	for number, d := range r.Devices {
		if !slices.Contains(r.Offline, d.ID) {
			numbers = append(numbers, number)
		}
	}
	return match.Amount(r.Name, r.Count).Plus(match.Devices(r.Name, numbers...))
}

// describe sets the attributes that are the same in every slot.
func (r Resource) describe(ad *job.Changes) {
	var ids, offline []string
	for _, d := range r.Devices {
		if !slices.Contains(ids, d.ID) {
			ad.Expr(match.DeviceAttribute(r.Name, d.ID), classad.Literal(classad.Record(d.ad())))
			if slices.Contains(r.Offline, d.ID) {
				offline = append(offline, d.ID)
			}
		}
		ids = append(ids, d.ID)
	}
	ad.Int("Total"+r.Name, r.online().Count(r.Name))
	ad.Raw("Consumption"+r.Name, "TARGET.Request"+r.Name)
	if ids != nil && r.Found {
		ad.Text("Detected"+r.Name, strings.Join(ids, ", "))
	} else {
		ad.Int("Detected"+r.Name, r.online().Count(r.Name))
	}
	if ids != nil {
		ad.Text(r.Name+"Ids", strings.Join(ids, ","))
	}
	if offline != nil {
		ad.Text("Offline"+r.Name, strings.Join(offline, ","))
	}
	if r.Problem != "" {
		ad.Text(r.Name+match.ProblemSuffix, r.Problem)
	}
}

// test returns the condition that a slot has as much of the resource as a job asks for.
func (r Resource) test() string {
	request := "TARGET.Request" + r.Name
	enough := request + " <= MY." + r.Name
	if r.Devices != nil {
		enough += " && (" + match.DeviceTest(r.Name, "MY.Available"+r.Name, request) + ")"
	}
	return "(" + request + " is undefined || " + enough + ")"
}

// Stock returns the ad of a machine, as one partitionable slot, with its custom resources added.
func Stock(machine job.Packed, inventory []Resource) job.Packed {
	if len(inventory) == 0 {
		return machine
	}
	var common job.Changes
	names, has := []string{"Cpus", "Memory", "Disk"}, match.Of(machine)
	within, _ := machine.Text("WithinResourceLimits")
	for _, r := range inventory {
		r.describe(&common)
		names, has.Custom, within = append(names, r.Name), has.Custom.Plus(r.online()), within+" && "+r.test()
		machine = r.Attributes.With(machine.Changes()) // a script replaces nothing
	}
	common.Text("MachineResources", strings.Join(names, " "))
	common.Raw("WithinResourceLimits", within)
	common.Text("CustomResources", "")
	machine = machine.With(&common)
	var amounts job.Changes
	has.AsFree(&amounts, machine)
	has.AsWhole(&amounts, machine)
	return machine.With(&amounts)
}
