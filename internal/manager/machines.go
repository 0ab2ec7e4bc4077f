package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var errReplaced = errors.New("another daemon has taken this name")

type machine struct {
	name     string
	member   *trust.Member // nil for the one on the manager's own machine
	orders   *flow.Mailbox[*wire.MachineOrder]
	end      context.CancelCauseFunc
	packed   job.Packed
	ad       *classad.Ad
	roots    []*classad.Ad // its static and partitionable slots with no claims, by SlotID less one
	volatile bool
	heard    time.Time
	slots    map[string]*slot
	unseen   []*grant // that its slots do not reflect yet

	weight  float64                      // its part of the size of the pool
	charges map[string]negotiator.Charge // of the slots that are claimed
	recalls map[string]*recall
}

// A slot is never changed: an update replaces it.
type slot struct {
	name     string
	root     int // its SlotID
	own      job.Packed
	user     string // whose claim it is, or "" for one that can be carved
	has      match.Resources
	recalled bool
	occupancy
}

// Advertise serves a startd.
func (m *manager) Advertise(stream grpc.BidiStreamingServer[wire.MachineUpdate, wire.MachineOrder]) error {
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	mc := &machine{member: access.CallerOf(ctx).Member, orders: flow.NewMailbox[*wire.MachineOrder](), end: end, slots: map[string]*slot{}}
	mc.charges, mc.recalls = map[string]negotiator.Charge{}, map[string]*recall{}
	err := flow.Converse(ctx, stream.Recv, func(update *wire.MachineUpdate) error {
		if mc.name == "" && (update.Name == "" || update.Ad == "") {
			return invalid("a machine must start with its name and its ad")
		}
		ads := slices.Concat(slices.Collect(maps.Values(update.Slots)), update.Roots, []string{update.Ad})
		if err := wire.CheckAds(mc.member, cmp.Or(mc.name, update.Name), ads...); err != nil {
			return err
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.update(mc, update)
	}, mc.orders, flow.OneByOne(stream.Send))
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.discharge(time.Now(), mc); m.machines[mc.name] == mc {
		m.logger.Info("a machine left", "machine", mc.name, "why", err)
		delete(m.machines, mc.name)
		m.forgetGrantsOf(mc)
	}
	return err
}

func (m *manager) update(mc *machine, update *wire.MachineUpdate) error {
	if mc.name != "" && m.machines[mc.name] != mc {
		return errReplaced
	}
	now := time.Now()
	if update.Ad != "" {
		if err := m.describe(mc, job.Packed(update.Ad), update.Roots); err != nil {
			return err
		}
		m.reweigh(now, mc)
	}
	for name, own := range update.Slots {
		ad := job.Packed(own)
		if root := match.RootOf(ad); root < 1 || root > len(mc.roots) {
			return invalid("the slot %.80q has the SlotID %d, and its machine has no such slot", name, root)
		}
		if delete(mc.slots, name); own != "" {
			has := job.Of(ad)
			mc.slots[name] = &slot{name: name, root: match.RootOf(ad), own: ad, user: has.Text("RemoteUser"), has: match.Of(ad), recalled: has.Bool("Recalled", false), occupancy: occupancyOf(has)}
		}
		m.account(now, mc, name, mc.slots[name])
	}
	if len(mc.slots) > maxSlots {
		return invalid("a machine may have at most %d slots", maxSlots)
	}
	if mc.name == "" {
		m.join(mc, update.Name)
	}
	mc.heard = now
	mc.unseen = slices.DeleteFunc(mc.unseen, func(g *grant) bool { return g.id <= update.Grant })
	flow.Signal(m.wake)
	return nil
}

const maxSlots = 100_000

func (m *manager) join(mc *machine, name string) {
	if earlier := m.machines[name]; earlier != nil {
		earlier.end(errReplaced)
		m.discharge(time.Now(), earlier)
		m.forgetGrantsOf(earlier)
	}
	m.logger.Info("a machine joined", "machine", name)
	mc.name, m.machines[name] = name, mc
	m.chargeArrears(time.Now(), mc)
	m.warn(mc) // which also tells it that its slots are known
	for _, s := range m.schedds {
		m.recontact(s)
	}
}

// warn tells a machine which members it must no longer work for.
func (m *manager) warn(mc *machine) {
	mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Revoked{Revoked: &wire.Revocations{Members: m.revoked}}})
}

// serves reports whether the machine may run a user's jobs.
func (mc *machine) serves(user string) bool { return mc.member == nil || mc.member.MayRun(user) }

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
