package manager

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// describeGang takes the nodes of a kind, if its jobs are parallel.
func (k *kind) describeGang(message *wire.Kind) error {
	if len(message.Parts) == 0 {
		return nil
	}
	k.Gang, k.parts = &match.Gang{Grouped: message.Grouped}, message.Parts
	k.Mentions.Add(match.NamesOf(match.GroupAttribute))
	for _, part := range message.Parts {
		ad, err := job.Packed(part.Ad).Unpack(nil)
		if err != nil {
			return invalid("the ad of a part of a parallel job: %v", err)
		}
		if part.Nodes < 1 || part.Nodes > job.MaxNodes*job.MaxNodes {
			return invalid("a part of a parallel job has %d nodes", part.Nodes)
		}
		mentions := match.FollowAll(ad)
		k.Mentions.Add(mentions.Target)
		k.Gang.Parts, k.volatile = append(k.Gang.Parts, match.Part{Ad: ad, Nodes: part.Nodes}), k.volatile || mentions.Volatile
	}
	return nil
}

// addRoots adds the whole pool to a round that has a parallel job.
func (m *manager) addRoots(r *round) {
	if !slices.ContainsFunc(r.Requests, func(request *negotiator.Request) bool { return request.Gang != nil }) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(m.machines)) {
		mc := m.machines[name]
		for _, root := range mc.roots {
			r.Roots = append(r.Roots, mc.offer(root, root.ad, root.whole))
		}
	}
}

// sendPlacements grants each placement whole, unless something that it needs has gone meanwhile.
func (m *manager) sendPlacements(r *round, placements []negotiator.Placement) {
	for _, placement := range placements {
		if slices.ContainsFunc(placement, func(g negotiator.PartGrant) bool { return !m.stands(r, g.Grant) }) {
			continue
		}
		// The number must not be one that an earlier manager used, for which a schedd may still be gathering.
		number := rand.Uint64()
		for i, proposed := range placement {
			m.sendGrant(r, proposed.Grant, int64(max(1-i, 0)), &wire.Share{Placement: number, Part: int32(proposed.Part), Nodes: proposed.Count})
		}
	}
}

// noteReservations remembers them for the next cycle, and for the slots' ads.
func (m *manager) noteReservations(r *round, reservations []negotiator.Reservation) {
	if len(r.Requests) == 0 {
		return // nothing was weighed
	}
	for _, k := range r.kinds {
		k.Reserved, k.booked = false, nil
	}
	m.reserved = nil
	for _, reservation := range reservations {
		k := r.kinds[reservation.Request]
		var says job.Changes
		says.Text("ReservedFor", k.schedd.address.Name+"#"+job.FromKey(k.First).String())
		if k.Reserved, k.booked = true, reservation.Booked; m.reserved == nil {
			m.reserved = map[rootName]job.Packed{}
		}
		for _, root := range reservation.Roots {
			m.reserved[rootName{root.Machine, root.Slot}] = says.Packed()
		}
	}
}

// showReservations replaces, in a list of a machine's slots, each that is reserved with a copy that says so.
func (m *manager) showReservations(mc *machine, slots []*slot) {
	for i, s := range slots {
		if says := m.reserved[rootName{mc.name, s.root}]; says != "" {
			shown := *s
			shown.own, slots[i] = s.own.With(says.Changes()), &shown
		}
	}
}
