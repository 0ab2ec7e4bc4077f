package manager

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var errReplaced = errors.New("another daemon has taken this name")

type machine struct {
	name   string
	number uint64        // in the order of joining; 0 until then
	member *trust.Member // nil for the one on the manager's own machine
	host   string        // the member id of that machine
	orders *flow.Mailbox[*wire.MachineOrder]
	end    context.CancelCauseFunc
	packed job.Packed
	ad     *classad.Ad
	roots  []*root // by SlotID less one
	heard  time.Time
	slots  map[string]*slot
	weight float64 // its part of the size of the pool

	unseen    []*grant          // that its slots do not reflect yet
	unsettled map[uint64]*grant // that their schedds' counts do not
	recalls   map[string]*recall
}

func newMachine(member *trust.Member, end context.CancelCauseFunc) *machine {
	return &machine{
		member: member, orders: flow.NewMailbox[*wire.MachineOrder](), end: end,
		slots: map[string]*slot{}, unsettled: map[uint64]*grant{}, recalls: map[string]*recall{},
	}
}

// claims yields the slots that someone is charged for.
func (mc *machine) claims(yield func(*slot) bool) {
	for _, s := range mc.slots {
		if s.charged() && !yield(s) {
			return
		}
	}
}

// Advertise serves a startd.
func (m *manager) Advertise(stream grpc.BidiStreamingServer[wire.MachineUpdate, wire.MachineOrder]) error {
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	mc := newMachine(access.CallerOf(ctx).Member, end)
	mc.host = m.self
	err := flow.Converse(ctx, stream.Recv, func(update *wire.MachineUpdate) error {
		if err := m.update(mc, update); err != nil || update.Offline == "" {
			return err
		}
		return m.retire(mc, access.CallerOf(ctx).Address, job.Packed(update.Offline))
	}, mc.orders, flow.OneByOne(stream.Send))
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.machines[mc.name] == mc {
		m.logger.Info("a machine left", "machine", mc.name, "why", err)
	}
	m.leave(mc)
	return err
}

// update asks for a cycle only if one could come out differently. Most say only that some claims have gone on to other jobs.
func (m *manager) update(mc *machine, update *wire.MachineUpdate) error {
	if mc.name == "" {
		if mc.name = update.Name; update.Name == "" || update.Ad == "" {
			return invalid("a machine must start with its name and its ad")
		}
	}
	revisions, err := mc.read(update)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if mc.number != 0 && m.machines[mc.name] != mc {
		return errReplaced
	}
	now := time.Now()
	if update.Ad != "" {
		if err := m.describe(mc, job.Packed(update.Ad), update.Roots); err != nil {
			return err
		}
		m.reweigh(now, mc)
		m.restate(mc)
		flow.Signal(m.wake)
	}
	for _, next := range revisions {
		if err := m.replace(now, mc, next); err != nil {
			return err
		}
	}
	if len(mc.slots) > maxSlots {
		return invalid("a machine may have at most %d slots", maxSlots)
	}
	if mc.number == 0 {
		m.join(now, mc)
	}
	mc.heard = now
	m.seen(mc, update.Grant)
	m.stirFleets()
	return nil
}

// read does the part of an update that needs no lock: only the goroutine that calls it adds and removes the machine's slots.
func (mc *machine) read(update *wire.MachineUpdate) ([]revision, error) {
	if err := wire.CheckAds(mc.member, mc.name, append(slices.Clip(update.Roots), update.Ad)...); err != nil {
		return nil, err
	}
	revisions := make([]revision, 0, len(update.Slots))
	for name, text := range update.Slots {
		own := job.Packed(text)
		if was := mc.slots[name]; was.continues(own) {
			revisions = append(revisions, revision{&slot{name: was.name, own: own, occupancy: occupancyOf(job.Of(own))}, true})
			continue
		}
		if err := wire.CheckAds(mc.member, mc.name, text); err != nil {
			return nil, err
		}
		revisions = append(revisions, revision{readSlot(name, own), false})
	}
	return revisions, nil
}

const maxSlots = 100_000

func (m *manager) join(now time.Time, mc *machine) {
	if earlier := m.machines[mc.name]; earlier != nil {
		earlier.end(errReplaced)
		m.leave(earlier)
	}
	m.logger.Info("a machine joined", "machine", mc.name)
	m.welcomeBack(mc)
	m.joins++
	id := mc.memberID()
	mc.number, m.machines[mc.name], m.resized = m.joins, mc, true
	if m.members[id] = append(m.members[id], mc); len(m.members[id]) == 1 {
		m.countMember(id, -1)
	}
	m.chargeArrears(now, mc)
	m.warn(mc) // which also tells it that its slots are known
	for _, s := range m.schedds {
		if _, awaited := slices.BinarySearch(s.awaited, s.keyOf(mc)); awaited {
			s.beckon(mc)
		}
	}
}

// leave forgets a machine, which may never have joined, or have left already.
func (m *manager) leave(mc *machine) {
	m.discharge(time.Now(), mc)
	delete(m.volatile, mc)
	if m.machines[mc.name] != mc {
		return
	}
	delete(m.machines, mc.name)
	m.stirFleets()
	id := mc.memberID()
	if m.members[id] = slices.DeleteFunc(m.members[id], func(other *machine) bool { return other == mc }); len(m.members[id]) == 0 {
		delete(m.members, id)
		m.countMember(id, 1)
	}
	m.seen(mc, math.MaxUint64)
	for _, g := range mc.unsettled {
		g.settle(true)
	}
	m.restate(mc)
	m.resized = true
	flow.Signal(m.wake)
}

func (mc *machine) memberID() string {
	if mc.member == nil {
		return cmp.Or(mc.host, ownID)
	}
	return mc.member.ID
}

// warn tells a machine which members it must no longer work for.
func (m *manager) warn(mc *machine) {
	mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Revoked{Revoked: &wire.Revocations{Members: m.revoked}}})
}

// serves reports whether the machine may run a user's jobs.
func (mc *machine) serves(user string) bool { return mc.member == nil || mc.member.MayRun(user) }
