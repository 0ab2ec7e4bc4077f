package run

import (
	"context"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// explainWait says why the first idle job does not run, or "" if that cannot be found out.
func (b *batch) explainWait(ctx context.Context) string {
	p := pool.Open(b.cfg) // the batch's own is busy watching
	defer p.Close()
	idle := pool.Query{Selection: b.selection(), Limit: 1}
	idle.Constraint = classad.MustParse("JobStatus == 1")
	var waiting *classad.Ad
	for ad := range p.Jobs(ctx, idle) {
		waiting = ad
	}
	if waiting == nil {
		return ""
	}
	if why := job.Of(waiting).Text("VacateReason"); why != "" {
		return fmt.Sprintf("Job %v is waiting to run again: %s.", idOf(waiting), printable(why))
	}
	var machines []*classad.Ad
	for slot, err := range p.Slots(ctx, pool.Query{Selection: pool.Selection{Constraint: classad.MustParse("DynamicSlot =!= true")}}) {
		if err != nil {
			return ""
		}
		has := job.Of(slot)
		whole := match.Resources{Cpus: has.Int("TotalSlotCpus"), Memory: has.Int("TotalSlotMemory"), Disk: has.Int("TotalSlotDisk")}
		machines = append(machines, whole.Over(slot))
	}
	return fmt.Sprintf("Job %v is waiting: %s.", idOf(waiting), obstacle(waiting, machines))
}

// obstacle returns what keeps a job off machines that are described as if they were empty.
func obstacle(waiting *classad.Ad, machines []*classad.Ad) string {
	if len(machines) == 0 {
		return "the pool has no machine that runs jobs"
	}
	var largest match.Resources
	wanted := false
	for _, machine := range machines {
		if now := time.Now(); match.Fits(waiting, machine, now) {
			if !match.Fits(waiting, match.Consumption(waiting, machine, now).Over(machine), now) {
				return "its requirements want a larger slot than it requests; raise request_cpus, request_memory or request_disk"
			}
			return "the machines that could run it are busy with other jobs"
		}
		has := match.Of(machine)
		largest = match.Resources{Cpus: max(largest.Cpus, has.Cpus), Memory: max(largest.Memory, has.Memory), Disk: max(largest.Disk, has.Disk)}
		wanted = wanted || job.Attributes{My: waiting, Target: machine}.Bool("Requirements", false)
	}
	asks := job.Attributes{My: waiting, Target: machines[0]}
	for _, resource := range []struct {
		attribute, command, unit string
		most                     int64
	}{
		{"RequestCpus", "request_cpus", "cores", largest.Cpus},
		{"RequestMemory", "request_memory", "MiB of memory", largest.Memory},
		{"RequestDisk", "request_disk", "KiB of disk", largest.Disk},
	} {
		if asked := asks.Int(resource.attribute); asked > resource.most {
			return fmt.Sprintf("it asks for %d %s, and no machine has more than %d; press Ctrl-C, remove it and lower %s",
				asked, resource.unit, resource.most, resource.command)
		}
	}
	if wanted {
		return "every machine that suits it refuses it, by its START expression or because it is kept for another user"
	}
	return "no machine meets its requirements, " + printable(waiting.Get("Requirements").OldString())
}
