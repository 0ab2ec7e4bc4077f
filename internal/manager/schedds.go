package manager

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/account"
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
	held      map[string][]*wire.HeldLot // by startd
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
	bespoken
}

// Request serves a schedd.
func (m *manager) Request(stream grpc.BidiStreamingServer[wire.Demand, wire.Guidance]) error {
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	s := &schedd{
		member: access.CallerOf(ctx).Member, guidance: flow.NewMailbox[*wire.Guidance](), end: end,
		kinds: map[uint64]*kind{}, unsettled: map[uint64]*grant{}, listening: make(chan struct{}), held: map[string][]*wire.HeldLot{},
	}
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
	}
	return err
}

func (m *manager) hear(s *schedd, demand *wire.Demand) error {
	if s.address == nil || demand.Schedd != nil {
		if err := m.locate(s, demand.Schedd); err != nil {
			return err
		}
	}
	s.noteHeld(demand)
	for _, message := range demand.Kinds {
		if err := s.note(message); err != nil {
			return err
		}
	}
	for id, useful := range demand.Settled {
		if g := s.unsettled[id]; g != nil {
			g.settle(useful)
		}
	}
	if !slices.Equal(s.awaited, demand.Awaited) {
		s.awaited = demand.Awaited
		m.recontact(s)
	}
	flow.Signal(m.wake)
	return nil
}

// locate takes a schedd's word for where it is, but not for who.
func (m *manager) locate(s *schedd, claimed *wire.ScheddAddress) error {
	name, first := claimed.GetName(), s.address == nil
	switch {
	case name == "" || !first && name != s.address.Name:
		return invalid("a schedd must start with its name, and keep it")
	case s.member != nil && !s.member.Owns(name):
		return refuse("the machine %s cannot have a schedd named %s", s.member.Name, name)
	}
	if len(claimed.Addresses) > 0 && len(s.address.GetAddresses()) == 0 {
		close(s.listening)
	} else if !first && len(claimed.Addresses) == 0 {
		return nil
	}
	s.address = &wire.ScheddAddress{Name: name, Member: ownID, Socket: claimed.Socket, Addresses: claimed.Addresses}
	if s.member != nil {
		s.address.Member, s.address.Socket = s.member.ID, ""
	}
	if first {
		if earlier := m.schedds[name]; earlier != nil {
			earlier.end(errReplaced)
		}
		m.logger.Info("a schedd joined", "schedd", name)
		m.schedds[name] = s
		m.greet(name)
		s.guidance.Put(m.guidance())
	}
	return nil
}

// addressFor returns a schedd's address for a caller who is on the manager's machine, or not.
func (s *schedd) addressFor(local bool) *wire.ScheddAddress {
	if local {
		return s.address
	}
	return &wire.ScheddAddress{Name: s.address.Name, Member: s.address.Member, Addresses: s.address.Addresses}
}

// recontact asks the startds that a schedd is waiting for to call it.
func (m *manager) recontact(s *schedd) {
	s.contacted = time.Now()
	if len(s.awaited) == 0 {
		return
	}
	for _, mc := range m.machines {
		key := ownID
		if mc.member != nil {
			key = mc.member.ID
		} else if s.member == nil {
			key = wire.LocalStartd
		}
		if _, awaited := slices.BinarySearch(s.awaited, key); awaited {
			mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Contact{Contact: s.addressFor(mc.member == nil)}})
		}
	}
}

// goesBy reports whether a schedd is on the machine with a name, with or without its domain.
func goesBy(schedd, machine string) bool {
	host := schedd[strings.LastIndexByte(schedd, '@')+1:]
	return host == machine || strings.HasPrefix(host, machine+".")
}

// Locate finds the schedd with a name, or on a machine with that name; or with no name, the only one.
func (m *manager) Locate(ctx context.Context, wanted *wire.ScheddAddress) (*wire.ScheddAddress, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	names := slices.Sorted(maps.Keys(m.schedds))
	if wanted.List && len(names) > 0 {
		return &wire.ScheddAddress{Names: names}, nil
	}
	found := m.schedds[wanted.Name]
	for _, name := range names {
		if found == nil && (wanted.Name == "" && len(names) == 1 || goesBy(name, wanted.Name)) {
			found = m.schedds[name]
		}
	}
	switch {
	case found != nil:
		return found.addressFor(wire.ProofOf(ctx).Local), nil
	case len(names) == 0:
		return nil, status.Error(codes.NotFound, "the pool has no schedd at present")
	case wanted.Name == "":
		return nil, invalid("the pool has several schedds; choose one with -name: %s", strings.Join(names, ", "))
	}
	return nil, status.Errorf(codes.NotFound, "the pool has no schedd named %q; it has %s", wanted.Name, strings.Join(names, ", "))
}

func (s *schedd) note(message *wire.Kind) error {
	if message.Idle <= 0 {
		delete(s.kinds, message.Id)
		return nil
	}
	k := s.kinds[message.Id]
	if k == nil {
		// Workers choose an account by this name, so an access point may speak only for its own domain.
		submitter := cmp.Or(message.Submitter, message.User)
		for _, name := range []string{message.User, submitter} {
			if _, domain := account.Split(name); s.member != nil && domain != s.member.UIDDomain {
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
