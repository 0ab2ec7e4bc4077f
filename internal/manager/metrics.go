package manager

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/metrics"
)

func (m *manager) measure(page metrics.Page) {
	page.Zero(metrics.Slots, metrics.PoolCores)
	page.SetBool(metrics.Leader, m.leads())
	m.mu.Lock()
	machines := slices.Collect(maps.Values(m.machines))
	page.AddTo(metrics.Machines, "awake", float64(len(machines)))
	page.AddTo(metrics.Machines, "asleep", float64(len(m.dormitory.sleepers)))
	page.Set(metrics.Schedds, float64(len(m.schedds)))
	m.mu.Unlock()
	var slots []*slot
	for _, mc := range machines { // the lock is free in between
		m.mu.Lock()
		ad := mc.ad
		slots = slices.AppendSeq(slots[:0], maps.Values(mc.slots))
		m.mu.Unlock()
		for _, s := range slots {
			state := strings.ToLower(cmp.Or(job.Of(s.own).Text("State"), job.Of(ad).Text("State")))
			page.AddTo(metrics.Slots, state, 1)
			page.AddTo(metrics.PoolCores, state, float64(s.has.Cpus))
		}
	}
}
