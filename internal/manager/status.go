package manager

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Slots lists the slots that a query picks, by machine.
func (m *manager) Slots(query *wire.Query, stream grpc.ServerStreamingServer[wire.AdBatch]) error {
	constraint, err := classad.Parse(cmp.Or(query.Selection.GetConstraint(), "true"))
	if err != nil {
		return invalid("the constraint: %v", err)
	}
	sender, room := wire.AdSender{Send: stream.Send}, query.Limit
	for _, listed := range m.list() {
		shared := listed.packed + job.Packed(fmt.Sprintf("LastHeardFrom = %d\n", listed.heard.Unix()))
		sharedAd, err := shared.Unpack(nil)
		if err != nil {
			return err
		}
		for i, s := range listed.slots {
			own := s.own
			if s.user == "" && !match.Static(own) {
				own = own.With(children(listed.slots[i:], sharedAd))
			}
			if ad, err := own.Unpack(sharedAd); err != nil || !classad.Eval(constraint, ad).IsTrue() {
				continue
			}
			if err := sender.Add(string(shared), string(own)); err != nil {
				return err
			}
			if room--; room == 0 {
				return sender.Flush()
			}
		}
	}
	return sender.Flush()
}

// children returns the attributes in which a partitionable slot sums up those carved from it. It is the first of
// the slots, and they follow it.
func children(slots []*slot, machine *classad.Ad) *job.Changes {
	var summary job.Changes
	if end := slices.IndexFunc(slots, func(s *slot) bool { return s.root != slots[0].root }); end > 0 {
		slots = slots[:end]
	}
	usual := "Name State Activity RemoteOwner RemoteUser AccountingGroup CurrentRank EnteredCurrentState RetirementTimeRemaining "
	has := job.Of(machine) // CustomIn keeps each name once, and drops the three that follow
	for _, name := range append(match.CustomIn(usual+has.Text("MachineResources")+" "+has.Text("PartitionableSlotAttrs")), "Cpus", "Memory", "Disk") {
		var values []classad.Value
		for _, s := range slots {
			if s.user != "" {
				key := classad.NameOf(name)
				values = append(values, classad.Eval(cmp.Or(s.own.Lookup(key), machine.Lookup(key)), nil))
			}
		}
		summary.Expr("Child"+name, classad.Literal(classad.List(values...)))
	}
	return &summary
}

type listedMachine struct {
	packed job.Packed
	heard  time.Time
	slots  []*slot
}

func (m *manager) list() (machines []listedMachine) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.machines)) {
		mc := m.machines[name]
		// Shorter names first puts slot1_2 before slot1_10.
		slots := slices.SortedFunc(maps.Values(mc.slots), func(a, b *slot) int {
			return cmp.Or(cmp.Compare(a.root, b.root), cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
		})
		m.showReservations(mc, slots)
		machines = append(machines, listedMachine{mc.packed, mc.heard, slots})
	}
	return machines
}
