package manager

import (
	"cmp"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/allocation"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A controller hears of the oldest kinds, and of the others as those go.
const (
	maxNewsKinds = 2000
	maxNewsBytes = 4 << 20
)

// news returns the jobs that wait, and how the fleet's pilots stand. Its cost follows the kinds, not the jobs.
func (f *fleet) news() *wire.FleetNews {
	news := &wire.FleetNews{Tag: f.tag, Serves: f.terms.Serves}
	f.records.Lock()
	enlisted := f.registry.Pilots(f.tag)
	f.records.Unlock()

	f.mu.Lock()
	for _, pilot := range enlisted {
		entry := &wire.Enlisted{Name: pilot.Name}
		if news.Pilots = append(news.Pilots, entry); pilot.Member == nil {
			continue
		}
		entry.Ends = pilot.Member.Ends
		for _, mc := range f.members[pilot.Member.ID] {
			mc.enlist(entry)
		}
	}
	waiting := f.waiting()
	f.mu.Unlock()

	news.Kinds = f.abridge(waiting)
	return news
}

func (mc *machine) enlist(entry *wire.Enlisted) {
	entry.Online, entry.Deadline = true, job.Of(mc.ad).Int(allocation.End)
	for _, root := range mc.roots {
		free := root.free()
		entry.Cpus, entry.Memory, entry.Gpus = entry.Cpus+free.Cpus, entry.Memory+free.Memory, entry.Gpus+free.Custom.Count("GPUs")
		entry.Claimed = entry.Claimed || free.Cpus < root.whole.Cpus
	}
}

type waitingKind struct {
	*wire.Kind
	source *kind
}

// waiting is called with the lock held.
func (f *fleet) waiting() (all []waitingKind) {
	for _, s := range f.schedds {
		for _, k := range s.kinds {
			if idle := min(k.idle-k.promised, s.room); idle > 0 && !f.outdated[k] && (f.terms.Serves == "" || f.terms.Serves == k.User) {
				all = append(all, waitingKind{&wire.Kind{User: k.User, Ad: k.packed, Idle: idle, First: k.First}, k})
			}
		}
	}
	return all
}

// abridge numbers the kinds that one message can hold, and leaves out what the controller has of them.
func (f *fleet) abridge(all []waitingKind) (kinds []*wire.Kind) {
	slices.SortFunc(all, func(a, b waitingKind) int { return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.User, b.User)) })
	ids, size := map[*kind]uint64{}, 0
	for _, k := range all[:min(len(all), maxNewsKinds)] {
		if k.Id = f.kindIDs[k.source]; k.Id != 0 {
			k.Ad = ""
		} else if size += len(k.Ad); size > maxNewsBytes {
			continue
		} else {
			f.lastKind++
			k.Id = f.lastKind
		}
		ids[k.source], kinds = k.Id, append(kinds, k.Kind)
	}
	f.kindIDs = ids
	return kinds
}
