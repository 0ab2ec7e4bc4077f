package queue

import (
	"maps"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Demand falls down a list of pools. The schedd's own hears of every idle job, and each manager says how many of a kind
// it has placed. The rest are offered to the next pool. A job stays in its one line throughout, and starts on whichever
// claim comes for it, so it cannot start twice.

// An offer is a kind as a host knows it.
type offer struct {
	seen   *kind // with only the id, party and ad; nil if its jobs may not go there
	idle   int64 // that the host has been told of
	placed int64 // as in [wire.Guidance.Placed]
}

// Placed takes a manager's word on which kinds have found room in its pool.
func (q *Queue) Placed(id string, placed map[uint64]int64) {
	f, h := &q.flock, q.flock.host(id)
	for number, count := range placed {
		k := q.kinds.byID[number]
		switch {
		case k == nil || f.stale == nil:
			continue
		case id == "":
			f.placed[number] = count
		case h != nil && h.offers[number] != nil && h.offers[number].idle > 0:
			h.offers[number].placed = count
		}
		f.stale[number], q.kinds.urgent = k, true
	}
}

func unplaced(idle, placed int64) int64 {
	if placed < 0 {
		return 0
	}
	return max(idle-placed, 0)
}

// overflow returns how many jobs of a kind have no room in the schedd's own pool.
func (f *flock) overflow(k *kind) int64 {
	if f.homeAway {
		return int64(k.idle)
	}
	if placed, known := f.placed[k.id]; known {
		return unplaced(int64(k.idle), placed)
	}
	return 0
}

// noteChanges is told of the kinds whose counts are about to go to the schedd's own manager.
func (f *flock) noteChanges(changed map[uint64]*kind) {
	if f.stale != nil {
		maps.Copy(f.stale, changed)
		f.due = true
	}
}

// divert takes what concerns the hosts' startds out of the demand for the schedd's own manager.
func (f *flock) divert(demand *wire.Demand) {
	demand.Flocks = len(f.hosts) > 0
	for _, h := range f.hosts {
		h.unsaid.Awaited = nil
	}
	demand.Awaited = slices.DeleteFunc(demand.Awaited, func(key string) bool {
		id, member := wire.SplitKey(key)
		if h := f.host(id); h != nil {
			h.unsaid.Awaited = append(h.unsaid.Awaited, member)
		}
		return id != ""
	})
	demand.Held = slices.DeleteFunc(demand.Held, func(held *wire.Held) bool {
		id, member := wire.SplitKey(held.Startd)
		if h := f.host(id); h != nil {
			for _, lot := range held.Lots {
				lot.Submitter = h.alias(lot.Submitter)
			}
			h.unsaid.Held = append(h.unsaid.Held, &wire.Held{Startd: member, Lots: held.Lots})
		}
		return id != ""
	})
}

// DemandAbroad returns what the hosts' managers have not heard, by id, as of the last [Queue.Demand].
func (q *Queue) DemandAbroad() map[string]*wire.Demand {
	f := &q.flock
	if !f.due {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(f.stale)) {
		q.passDown(f.stale[id])
	}
	clear(f.stale)
	f.due = false
	demands := map[string]*wire.Demand{}
	for _, h := range f.hosts {
		d := h.unsaid
		d.Room = q.room()
		if h.connected && (d.Flocks || len(d.Kinds)+len(d.Held)+len(d.Settled) > 0 || d.Room != h.room || !slices.Equal(d.Awaited, h.awaited)) {
			demands[h.ID], h.room, h.awaited = d, d.Room, d.Awaited
		}
		h.unsaid = &wire.Demand{}
	}
	return demands
}

// passDown offers each host what those before it have no room for.
func (q *Queue) passDown(k *kind) {
	left := q.flock.overflow(k)
	for _, h := range q.flock.hosts {
		o, wanted := h.offers[k.id], left > 0 && h.connected && h.Open
		if o == nil && wanted {
			o = q.newOffer(h, k)
			h.offers[k.id] = o
		}
		switch {
		case o == nil || o.seen == nil:
		case wanted:
			h.tell(k, o, left)
			left = unplaced(left, o.placed)
		case o.idle > 0:
			h.tell(k, o, 0)
		}
		if k.idle == 0 {
			delete(h.offers, k.id)
		}
	}
	if k.idle == 0 {
		delete(q.flock.placed, k.id)
	}
}

func (q *Queue) newOffer(h *host, k *kind) *offer {
	if k.parts != nil || h.Bar(k.ad) != "" {
		return &offer{}
	}
	seen := &kind{id: k.id, party: party{h.alias(k.user), h.alias(k.submitter)}}
	seen.signature = h.Translate(k.signature, k.user, q.site.UIDDomain).With(h.matchExprs.Changes())
	var err error
	if seen.ad, err = seen.signature.Unpack(nil); err != nil {
		return &offer{} // its requirements were nested to the very limit
	}
	h.parties[seen.party] = k.party
	return &offer{seen: seen}
}

func (h *host) tell(k *kind, o *offer, idle int64) {
	message := &wire.Kind{Id: k.id, Idle: idle}
	if idle > 0 {
		message.Priority, message.First = k.first().priority, k.first().ID().Key()
	}
	if o.idle == 0 { // a manager forgets a kind that has been withdrawn
		message.User, message.Submitter, message.Ad, o.placed = o.seen.user, o.seen.submitter, string(o.seen.signature), wire.AllPlaced
	}
	o.idle, h.unsaid.Kinds = idle, append(h.unsaid.Kinds, message)
}

// seenFrom returns a kind as a startd's pool knows it, or nil if its jobs are not for that pool at present.
func (q *Queue) seenFrom(w *worker, k *kind) *kind {
	if w.host == "" || k == nil {
		return k
	}
	if h := q.flock.host(w.host); h != nil && h.Open && q.flock.overflow(k) > 0 {
		if o := h.offers[k.id]; o != nil && o.idle > 0 {
			return o.seen
		}
	}
	return nil
}

// backlogFor returns the kinds of the party that a claim was granted to, or nil.
func (q *Queue) backlogFor(w *worker, c *claim) *backlog {
	if w.host == "" {
		return q.kinds.byParty[c.party()]
	}
	if h := q.flock.host(w.host); h != nil {
		return q.kinds.byParty[h.parties[c.party()]]
	}
	return nil
}

// settle notes a grant for the manager that made it. The jobs that it has started no longer wait, so they stop counting
// as placed at once: otherwise too few would seem to be left, and claims on their way from other pools would be sent back.
func (q *Queue) settle(w *worker, granted *wire.Granted, useful bool) {
	grant, spent := granted.Grant, int64(len(granted.Claims))
	q.kinds.urgent = true
	if w.host == "" {
		q.kinds.settled[grant] = useful
		if placed := q.flock.placed[granted.Kind]; placed > 0 {
			q.flock.placed[granted.Kind] = max(placed-spent, 0)
		}
	} else if h := q.flock.host(w.host); h != nil {
		if h.unsaid.Settled == nil {
			h.unsaid.Settled = map[uint64]bool{}
		}
		h.unsaid.Settled[grant] = useful
		if o := h.offers[granted.Kind]; o != nil && o.placed > 0 {
			o.placed = max(o.placed-spent, 0)
		}
	}
}
