package web

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/allocation"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/power"
	"github.com/kuntur-htc/kuntur/internal/why"
)

type share struct {
	Used  amount `json:"used"`
	Total amount `json:"total"`
}

func (s *share) add(more share) { s.Used, s.Total = s.Used+more.Used, s.Total+more.Total }

type resources struct {
	Cpus   share `json:"cpus"`
	Memory share `json:"memory_mib"`
	GPUs   share `json:"gpus"`
}

func (r *resources) add(more resources) {
	r.Cpus.add(more.Cpus)
	r.Memory.add(more.Memory)
	r.GPUs.add(more.GPUs)
}

// resourcesOf takes a slot that was not carved from another.
func resourcesOf(slot job.Attributes) resources {
	of := func(name string) share {
		has := amount(slot.Real(name))
		if slot.Bool("PartitionableSlot", false) {
			total := max(amount(slot.Real("TotalSlot"+name)), has)
			return share{total - has, total}
		} else if slot.Text("RemoteUser") != "" {
			return share{has, has}
		}
		return share{0, has}
	}
	return resources{of("Cpus"), of("Memory"), of("GPUs")}
}

type machine struct {
	Name     string `json:"name"`
	State    string `json:"state"`
	Platform string `json:"platform"`
	resources
	Load  *amount          `json:"load,omitempty"`
	Pilot bool             `json:"pilot,omitzero"`
	Users map[string]int64 `json:"users"`
}

// machineStates are in the order in which one slot's outweighs another's.
var machineStates = []string{"owner", "idle", "busy", "draining", "asleep"}

func (m *machine) add(ad *classad.Ad) {
	slot, judged := job.Of(ad), why.NewMachine(ad)
	has, state := resourcesOf(slot), "idle"
	switch {
	case judged.Asleep():
		state = "asleep"
	case slot.Bool("Draining", false):
		state = "draining"
	case has.Cpus.Used > 0:
		state = "busy"
	case slot.Text("State") == "Owner":
		state = "owner"
	}
	if m.resources.add(has); slices.Index(machineStates, state) > slices.Index(machineStates, m.State) {
		m.State = state
	}
	m.Platform, m.Pilot = slot.Text("Arch")+"/"+slot.Text("OpSys"), slot.Int(allocation.End) > 0
	if ad.Get("TotalLoadAvg") != nil {
		m.Load = new(amount(slot.Real("TotalLoadAvg")))
	}
	for user, cores := range judged.Users() {
		m.Users[user] += cores
	}
}

func listMachines(ctx context.Context, p *pool.Pool) ([]*machine, error) {
	query, byName := pool.Query{Selection: pool.Selection{Constraint: classad.MustParse(why.Undivided)}}, map[string]*machine{}
	query.Attributes = append(strings.Fields(`Name Arch OpSys State Activity Draining TotalLoadAvg PartitionableSlot RemoteUser ChildRemoteUser ChildCpus
		Cpus Memory GPUs TotalSlotCpus TotalSlotMemory TotalSlotGPUs`), power.Offline, allocation.End)
	for slot, err := range p.Slots(ctx, query) {
		if err != nil {
			return nil, err
		}
		name := job.Of(slot).Text("Name")
		if name = name[strings.IndexByte(name, '@')+1:]; byName[name] == nil {
			byName[name] = &machine{Name: name, Users: map[string]int64{}}
		}
		byName[name].add(slot)
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *machine) int { return strings.Compare(a.Name, b.Name) }), nil
}

type capacity struct {
	Machines int `json:"machines"`
	Asleep   int `json:"asleep"`
	resources
}

func capacityOf(machines []*machine) *capacity {
	var total capacity
	for _, m := range machines {
		if m.State == "asleep" {
			total.Asleep++
		} else {
			total.Machines++
			total.add(m.resources)
		}
	}
	return &total
}

func getMachines(ctx context.Context, r *request) (any, error) {
	type fleet struct {
		Name    string `json:"name"`
		Summary string `json:"summary"`
		Trouble string `json:"trouble,omitempty"`
	}
	limit, after := r.limit(), r.query.Get("after")
	if r.mistake != nil {
		return nil, r.mistake
	}
	machines, err := listMachines(ctx, r.pool)
	if err != nil {
		return nil, err
	}
	page := struct {
		Machines []*machine `json:"machines"`
		Total    int        `json:"total"`
		Next     string     `json:"next,omitempty"`
		Fleets   []fleet    `json:"fleets"`
	}{Machines: []*machine{}, Total: len(machines), Fleets: []fleet{}}
	machines = slices.DeleteFunc(machines, func(m *machine) bool { return after != "" && m.Name <= after })
	if page.Machines = append(page.Machines, machines[:min(limit, len(machines))]...); len(machines) > limit {
		page.Next = machines[limit-1].Name
	}
	fleets, _ := r.pool.Fleets(ctx) // the users of an access point may have no token for its manager
	for _, f := range fleets {
		page.Fleets = append(page.Fleets, fleet{f.Name, why.FleetState(f), why.FleetFailure(f, time.Now())})
	}
	return page, nil
}
