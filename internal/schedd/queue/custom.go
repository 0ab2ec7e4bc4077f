package queue

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// provisioned is the attribute that lists the resources of a job's latest slot, if any of them was custom.
const provisioned = "ProvisionedResources"

// takeCustom notes the custom resources of a job's slot, in the place of those of its last.
func (e *edit) takeCustom(slot classad.Scope) {
	var names []string
	if all := match.CustomNames(slot); all != nil {
		has := match.Of(slot).Custom
		names = slices.DeleteFunc(all, func(name string) bool { return has.Count(name) == 0 })
		for _, name := range names {
			e.Int(name+"Provisioned", has.Count(name))
			if ids := strings.Join(has.IDs(slot, name), ","); ids != "" && len(ids) < job.MaxReason {
				e.Text("Assigned"+name, ids)
			} else {
				e.Delete("Assigned" + name)
			}
		}
	}
	earlier := match.CustomIn(e.was.Text(provisioned))
	for _, name := range earlier {
		if !slices.ContainsFunc(names, func(now string) bool { return strings.EqualFold(name, now) }) {
			e.Delete(name + "Provisioned")
			e.Delete("Assigned" + name)
		}
	}
	if len(names) > 0 {
		e.Text(provisioned, "Cpus Memory Disk "+strings.Join(names, " "))
	} else if earlier != nil {
		e.Delete(provisioned)
	}
}

// withCustomRows adds a run's custom resources to the table of an event.
func withCustomRows(rows []eventlog.Resource, running job.Attributes) []eventlog.Resource {
	names := match.CustomIn(running.Text(provisioned))
	for _, name := range names {
		row := eventlog.Resource{Name: name, Allocated: number(running.Int(name + "Provisioned"))}
		if asked, ok := running.Value("Request" + name).AsReal(); ok {
			row.Request = strings.TrimSuffix(strconv.FormatFloat(asked, 'f', 2, 64), ".00")
		}
		if ids := running.Text("Assigned" + name); ids != "" {
			row.Assigned = classad.String(ids).String()
		}
		rows = append(rows, row)
	}
	if names != nil {
		slices.SortStableFunc(rows, func(a, b eventlog.Resource) int { return compareFold(a.Name, b.Name) })
	}
	return rows
}

// withCustomProperties adds them to what event 001 says of the slot.
func withCustomProperties(properties []eventlog.Property, running job.Attributes) []eventlog.Property {
	names := match.CustomIn(running.Text(provisioned))
	for _, name := range names {
		properties = append(properties, eventlog.Property{Name: name, Value: number(running.Int(name + "Provisioned"))})
	}
	if names != nil {
		slices.SortStableFunc(properties, func(a, b eventlog.Property) int { return compareFold(a.Name, b.Name) })
	}
	return properties
}

func compareFold(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }
