package fleet

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// claimWorklife is a startd's default.
const claimWorklife = 20 * time.Minute

type machine struct {
	fleet      *Fleet
	membership *trust.Membership

	mu        sync.Mutex
	slots     *slots.Machine
	links     map[string]*link // by schedd
	lastGrant uint64
	changed   chan struct{} // has a token when the manager is to hear of the slots
	stale     bool          // the manager has not heard all
	pace      slots.Pace
	reminding bool // the clock will put one there
}

func newMachine(f *Fleet, first *trust.Membership, number int, plan Plan) (*machine, error) {
	membership, err := sibling(first, plan.Authority, number)
	if err != nil {
		return nil, err
	}
	m := &machine{fleet: f, membership: membership, links: map[string]*link{}, changed: make(chan struct{}, 1)}
	member, now := membership.Member(), time.Now()
	m.slots, err = slots.New(now, member.Name, describe(number, member, plan, now))
	return m, err
}

// advertise is one session with the manager.
func (m *machine) advertise(ctx context.Context) error {
	stream, err := dial(ctx, m.membership, wire.Target{Addresses: m.membership.Managers, Role: trust.Manager}, wire.Manager_Advertise_FullMethodName)
	if err != nil {
		return err
	}
	m.mu.Lock()
	m.lastGrant = 0
	m.mu.Unlock()
	m.fleet.working.Go(func() {
		for everything := true; ctx.Err() == nil && stream.send(m.update(everything)) == nil; everything = false {
			select {
			case <-m.changed:
			case <-ctx.Done():
			}
		}
	})
	for first := true; ; first = false {
		order := &wire.MachineOrder{}
		if err := stream.receive(order); err != nil {
			return fmt.Errorf("the manager: %w", err)
		}
		if first {
			m.fleet.advertised.Add(1)
			defer m.fleet.advertised.Add(-1)
		}
		m.obey(order)
	}
}

func (m *machine) update(everything bool) *wire.MachineUpdate {
	m.mu.Lock()
	defer m.mu.Unlock()
	update := m.slots.Update(everything)
	update.Grant, m.stale = m.lastGrant, false
	return update
}

// remind has the manager told of the slots when it suits. It is called with the lock held.
func (m *machine) remind() {
	if m.stale = true; m.reminding {
		return
	}
	m.reminding = true
	m.fleet.clock.after(m.pace.Delay(time.Now()), func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.reminding = false; m.stale {
			flow.Signal(m.changed)
		}
	})
}

func (m *machine) obey(order *wire.MachineOrder) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch order := order.Order.(type) {
	case *wire.MachineOrder_Grant:
		m.lastGrant = order.Grant.Id
		l := m.linkTo(order.Grant.Schedd)
		l.book.Grant(now(), order.Grant)
		l.act()
	case *wire.MachineOrder_Contact:
		m.linkTo(order.Contact)
	case *wire.MachineOrder_Recall: // the default policy evicts nothing
		if !order.Recall.Withdrawn {
			for _, slot := range order.Recall.Slots {
				m.slots.Recall(slot)
			}
			flow.Signal(m.changed)
		}
	}
}
