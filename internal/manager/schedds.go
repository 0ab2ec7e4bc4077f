package manager

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type schedd struct {
	address   *wire.ScheddAddress
	guidance  *flow.Mailbox[*wire.Guidance]
	end       context.CancelCauseFunc
	kinds     map[uint64]*kind
	unsettled map[uint64]*grant          // that its counts do not reflect yet
	member    *trust.Member              // nil for the one on the manager's own machine
	listening chan struct{}              // closed once it has a port
	awaited   []string                   // sorted
	contacted time.Time                  // when those were last asked to call
	room      int64                      // how many more jobs it may run
	promised  int64                      // the jobs of the unsettled grants
	lag       time.Duration              // how long it took over the latest that it settled
	settled   time.Time                  // and when that was
	held      map[string][]*wire.HeldLot // by startd
	unseen    tally                      // the part of that on machines that are not connected
	flocks    bool                       // it wants to hear which kinds find no room
}

type kind struct {
	negotiator.Request // but for what changes from cycle to cycle
	id                 uint64
	schedd             *schedd
	packed             string
	parts              []*wire.Part         // of parallel jobs
	booked             negotiator.Placement // what the nodes of the next of those count against while it reserves
	volatile           bool
	idle, promised     int64
	avoid              map[string]time.Time // machines, and until when
	overflow           overflow
	bespoken
}

func newSchedd(member *trust.Member, end context.CancelCauseFunc) *schedd {
	return &schedd{
		member: member, guidance: flow.NewMailbox[*wire.Guidance](), end: end, listening: make(chan struct{}),
		kinds: map[uint64]*kind{}, unsettled: map[uint64]*grant{}, held: map[string][]*wire.HeldLot{}, unseen: tally{},
	}
}

// Request serves a schedd.
func (m *manager) Request(stream grpc.BidiStreamingServer[wire.Demand, wire.Guidance]) error {
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	s := newSchedd(access.CallerOf(ctx).Member, end)
	err := flow.Converse(ctx, stream.Recv, func(demand *wire.Demand) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.hear(s, demand)
	}, s.guidance, flow.OneByOne(stream.Send))
	m.mu.Lock()
	defer m.mu.Unlock()
	if name := s.address.GetName(); m.schedds[name] == s {
		m.logger.Info("a schedd left", "schedd", name, "why", err)
		delete(m.schedds, name)
		m.departed[name] = time.Now()
		m.stirFleets()
		flow.Signal(m.wake)
	}
	for _, g := range s.unsettled {
		g.settle(true)
	}
	return err
}

// hear asks for a cycle only if one could come out differently. Most demands say only that some jobs have started.
func (m *manager) hear(s *schedd, demand *wire.Demand) error {
	if s.address == nil || demand.Schedd != nil {
		if err := m.noteAddress(s, demand.Schedd); err != nil {
			return err
		}
	}
	if err := s.checkGuest(demand); err != nil {
		return err
	}
	if demand.Flocks && !s.flocks {
		s.flocks = true
		m.overflows.Store(true)
		flow.Signal(m.wake)
	}
	m.noteHeld(s, demand)
	for _, message := range demand.Kinds {
		if err := m.noteKind(s, message); err != nil {
			return err
		}
	}
	for id, useful := range demand.Settled {
		if g := s.unsettled[id]; g != nil {
			g.settle(useful)
			s.settled, s.lag = time.Now(), min(time.Since(g.made), longestLag)
			flow.Signal(m.wake)
		}
	}
	m.await(s, demand.Awaited)
	m.stirFleets()
	return nil
}

// noteAddress takes a schedd's word for where it is, but not for who.
func (m *manager) noteAddress(s *schedd, claimed *wire.ScheddAddress) error {
	name, first := claimed.GetName(), s.address == nil
	switch {
	case name == "" || !first && name != s.address.Name:
		return invalid("a schedd must start with its name, and keep it")
	case s.member != nil && !s.member.Owns(name):
		return refuse("the machine %s cannot have a schedd named %s", s.member.Name, name)
	case s.isGuest() && name != s.member.Name:
		return refuse("the guest %s has one schedd here, which goes by that name", s.member.Name)
	}
	if err := daemon.CheckAddresses(claimed.Addresses); err != nil {
		return invalid("the schedd %.80s: %v", name, err)
	}
	if len(claimed.Addresses) > 0 && len(s.address.GetAddresses()) == 0 {
		close(s.listening)
	} else if !first && len(claimed.Addresses) == 0 {
		return nil
	}
	s.address = &wire.ScheddAddress{Name: name, Member: m.self, Socket: claimed.Socket, Addresses: claimed.Addresses}
	if s.member != nil {
		s.address.Member, s.address.Socket, s.address.Guest = s.member.ID, "", s.isGuest()
	}
	if isCandidate(s.member) { // whose machine may have a startd too
		s.address.Socket = claimed.Socket
	}
	if first {
		if earlier := m.schedds[name]; earlier != nil {
			earlier.end(errReplaced)
		}
		m.logger.Info("a schedd joined", "schedd", name)
		m.schedds[name] = s
		m.greet(name)
		s.guidance.Put(m.guidance())
		flow.Signal(m.wake)
	}
	return nil
}

// addressFor returns a schedd's address for a caller who is on its machine, or not.
func (s *schedd) addressFor(local bool) *wire.ScheddAddress {
	if local {
		return s.address
	}
	return &wire.ScheddAddress{Name: s.address.Name, Member: s.address.Member, Addresses: s.address.Addresses, Guest: s.address.Guest}
}

// await notes which startds a schedd is waiting for, and asks those that are new among them to call it.
func (m *manager) await(s *schedd, awaited []string) {
	if slices.Equal(s.awaited, awaited) {
		return
	}
	if len(s.awaited) == 0 {
		s.contacted = time.Now()
		flow.Signal(m.wake) // so that they are asked again in time
	}
	for _, key := range awaited {
		if _, known := slices.BinarySearch(s.awaited, key); !known {
			m.contact(s, key)
		}
	}
	s.awaited = awaited
	m.tellOfDead(s)
}

// recontact asks them all again.
func (m *manager) recontact(s *schedd) {
	s.contacted = time.Now()
	for _, key := range s.awaited {
		m.contact(s, key)
	}
}

func (m *manager) contact(s *schedd, key string) {
	for _, mc := range m.members[s.memberOf(key)] {
		if s.keyOf(mc) == key {
			s.beckon(mc)
		}
	}
}

// neighbours reports whether a startd is on the schedd's machine.
func (s *schedd) neighbours(mc *machine) bool {
	return mc.memberID() == s.address.Member && (mc.member == nil) == (s.member == nil)
}

// keyOf returns the key by which a schedd knows a machine.
func (s *schedd) keyOf(mc *machine) string {
	if s.neighbours(mc) {
		return wire.LocalStartd
	}
	return mc.memberID()
}

func (s *schedd) beckon(mc *machine) {
	mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Contact{Contact: s.addressFor(s.neighbours(mc))}})
}

func (m *manager) noteKind(s *schedd, message *wire.Kind) error {
	k := s.kinds[message.Id]
	if k == nil || message.Idle > k.idle || k.Gang != nil || len(k.earmarks) > 0 {
		flow.Signal(m.wake)
	} else if message.Idle <= 0 || message.Priority != k.Priority {
		m.review() // its submitter's next job may be another
	}
	if message.Idle <= 0 {
		delete(s.kinds, message.Id)
		return nil
	}
	if k == nil {
		// Workers choose an account by this name, so an access point may speak only for its own domain.
		submitter := cmp.Or(message.Submitter, message.User)
		for _, name := range []string{message.User, submitter} {
			if _, domain := account.Split(name); s.member != nil && !isCandidate(s.member) && domain != s.member.UIDDomain {
				return refuse("the users of %s are in the domain %s, and %s is not", s.member.Name, s.member.UIDDomain, name)
			}
		}
		ad, err := job.Packed(message.Ad).Unpack(nil)
		if err != nil {
			return invalid("the ad of a kind of job: %v", err)
		}
		mentions := match.FollowAll(ad)
		k = &kind{id: message.Id, schedd: s, packed: message.Ad, volatile: mentions.Volatile}
		k.User, k.Submitter, k.Schedd, k.Ad, k.Mentions = message.User, submitter, s.address.Name, ad, mentions.Target
		if err := k.describeGang(message); err != nil {
			return err
		}
		s.kinds[k.id] = k
	}
	if s.flocks && message.Idle > k.idle {
		k.overflow.grew = time.Now()
	}
	k.idle, k.Priority, k.First = message.Idle, message.Priority, message.First
	return nil
}

// signify tells the schedds of job attributes that a machine mentions, if any is new.
func (m *manager) signify(names match.Names) {
	if m.significant.Add(names) {
		m.guide()
	}
}

func (m *manager) guide() {
	for _, s := range m.schedds {
		s.guidance.Put(m.guidance())
	}
}

func (m *manager) guidance() *wire.Guidance {
	return &wire.Guidance{Significant: m.significant.Sorted(), Listen: m.open, Revoked: m.revoked, MatchExprs: string(m.settings.MatchExprs)}
}
