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
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var errReplaced = errors.New("another daemon has taken this name")

type machine struct {
	name     string
	orders   *wire.Mailbox[*wire.MachineOrder]
	end      context.CancelCauseFunc
	packed   job.Packed
	ad       *classad.Ad
	volatile bool
	heard    time.Time
	slots    map[string]*slot
	unseen   []*grant // that its slots do not reflect yet
}

// A slot is never changed: an update replaces it.
type slot struct {
	name string
	own  job.Packed
	user string // whose claim it is, or "" for one that can be carved
	has  match.Resources
}

// Advertise serves a startd.
func (m *manager) Advertise(stream grpc.BidiStreamingServer[wire.MachineUpdate, wire.MachineOrder]) error {
	ctx, end := context.WithCancelCause(stream.Context())
	mc := &machine{orders: wire.NewMailbox[*wire.MachineOrder](), end: end, slots: map[string]*slot{}}
	err := converse(ctx, end, stream, mc.orders, func(update *wire.MachineUpdate) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if ctx.Err() != nil {
			return nil
		}
		return m.update(mc, update)
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.machines[mc.name] == mc {
		m.logger.Info("a machine left", "machine", mc.name, "why", err)
		delete(m.machines, mc.name)
		m.forgetGrantsOf(mc)
	}
	return err
}

func (m *manager) update(mc *machine, update *wire.MachineUpdate) error {
	if update.Ad != "" {
		ad, err := job.Packed(update.Ad).Unpack(nil)
		if err != nil {
			return status.Errorf(codes.InvalidArgument, "the machine's ad: %v", err)
		}
		mentions := match.FollowAll(ad)
		mc.packed, mc.ad, mc.volatile = job.Packed(update.Ad), ad, mentions.Volatile
		m.signify(mentions.Target)
	}
	if mc.name == "" {
		if update.Name == "" || mc.ad == nil {
			return status.Error(codes.InvalidArgument, "a machine must start with its name and its ad")
		}
		m.join(mc, update.Name)
	}
	for name, own := range update.Slots {
		if ad := job.Packed(own); own == "" {
			delete(mc.slots, name)
		} else {
			mc.slots[name] = &slot{name: name, own: ad, user: job.Of(ad).Text("RemoteUser"), has: match.Of(ad)}
		}
	}
	mc.heard = time.Now()
	mc.unseen = slices.DeleteFunc(mc.unseen, func(g *grant) bool { return g.id <= update.Grant })
	wire.Signal(m.wake)
	return nil
}

func (m *manager) join(mc *machine, name string) {
	if earlier := m.machines[name]; earlier != nil {
		earlier.end(errReplaced)
		m.forgetGrantsOf(earlier)
	}
	m.logger.Info("a machine joined", "machine", name)
	mc.name, m.machines[name] = name, mc
	for _, s := range m.schedds {
		if s.awaited[name] {
			mc.contact(s)
		}
	}
}

func (mc *machine) contact(s *schedd) {
	mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Contact{Contact: s.address}})
}

// Slots lists the slots that a query picks, by machine.
func (m *manager) Slots(query *wire.Query, stream grpc.ServerStreamingServer[wire.AdBatch]) error {
	constraint, err := classad.Parse(cmp.Or(query.Selection.GetConstraint(), "true"))
	if err != nil {
		return status.Errorf(codes.InvalidArgument, "the constraint: %v", err)
	}
	sender, room := wire.AdSender{Send: stream.Send}, query.Limit
	for _, listed := range m.list() {
		shared := listed.packed + job.Packed(fmt.Sprintf("LastHeardFrom = %d\n", listed.heard.Unix()))
		sharedAd, err := shared.Unpack(nil)
		if err != nil {
			return err
		}
		for _, s := range listed.slots {
			if ad, err := s.own.Unpack(sharedAd); err != nil || !classad.Eval(constraint, ad).IsTrue() {
				continue
			}
			if err := sender.Add(string(shared), string(s.own)); err != nil {
				return err
			}
			if room--; room == 0 {
				return sender.Flush()
			}
		}
	}
	return sender.Flush()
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
			return cmp.Or(cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
		})
		machines = append(machines, listedMachine{mc.packed, mc.heard, slots})
	}
	return machines
}
