package schedd

import (
	"context"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// maxSurveyed bounds the work of one outlook: its jobs times the other pools' machines.
const maxSurveyed = 200_000

// An outlook says how the other pools stand to some idle jobs. It lists each pool's machines once, when they are first needed.
type outlook struct {
	pools     []standing
	uidDomain string
	machines  map[*host][]*why.Machine // nil for a pool that has not answered
	surveyed  int
}

func (f *flock) outlook() *outlook {
	return &outlook{pools: f.standings(), uidDomain: f.inForce().site.UIDDomain, machines: map[*host][]*why.Machine{}}
}

func (o *outlook) machinesOf(ctx context.Context, h *host) []*why.Machine {
	machines, asked := o.machines[h]
	if !asked {
		ctx, cancel := context.WithTimeout(ctx, hindrancePatience)
		defer cancel()
		machines = []*why.Machine{}
		if listMachines(ctx, h.uplink, func(m *why.Machine) bool { machines = append(machines, m); return len(machines) < maxSurveyed }) != nil {
			machines = nil
		}
		o.machines[h] = machines
	}
	return machines
}

// of returns a job's prospects in each pool.
func (o *outlook) of(ctx context.Context, ad *classad.Ad) (prospects []*wire.FlockProspect) {
	if len(o.pools) == 0 || !job.Of(ad).SeeksSlots() {
		return nil
	}
	for _, pool := range o.pools {
		prospect := &wire.FlockProspect{Pool: pool.FlockPool}
		prospects = append(prospects, prospect)
		if pool.host == nil {
			continue
		}
		described := pool.host.described
		if prospect.Bar = described.Bar(ad); prospect.Bar != "" || pool.State != wire.FlockPool_CONNECTED || o.surveyed > maxSurveyed {
			continue
		}
		machines := o.machinesOf(ctx, pool.host)
		there, err := described.Translate(job.Pack(ad.All()), job.Of(ad).Text("User"), o.uidDomain).Unpack(nil)
		o.surveyed += len(machines)
		if machines != nil && err == nil {
			why.Survey(prospect, why.Facts{Now: time.Now(), ID: job.Of(ad).ID(), Job: there, Pool: why.Pool{Machines: machines}})
		}
	}
	return prospects
}

// effective returns the pools that jobs can flock to now.
func (f *flock) effective() string {
	var names []string
	for _, pool := range f.standings() {
		if pool.State == wire.FlockPool_CONNECTED {
			names = append(names, pool.Name)
		}
	}
	return strings.Join(names, ", ")
}
