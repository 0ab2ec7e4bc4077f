package manager

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type schedd struct {
	address   *wire.ScheddAddress
	guidance  *wire.Mailbox[*wire.Guidance]
	end       context.CancelCauseFunc
	kinds     map[uint64]*kind
	unsettled map[uint64]*grant // that its counts do not reflect yet
	awaited   map[string]bool
}

type kind struct {
	negotiator.Request // but for Wanted and Avoid
	id                 uint64
	schedd             *schedd
	packed             string
	volatile           bool
	idle, promised     int64
	avoid              map[string]time.Time // machines, and until when
}

// Request serves a schedd.
func (m *manager) Request(stream grpc.BidiStreamingServer[wire.Demand, wire.Guidance]) error {
	ctx, end := context.WithCancelCause(stream.Context())
	s := &schedd{guidance: wire.NewMailbox[*wire.Guidance](), end: end, kinds: map[uint64]*kind{}, unsettled: map[uint64]*grant{}}
	err := converse(ctx, end, stream, s.guidance, func(demand *wire.Demand) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if ctx.Err() != nil {
			return nil
		}
		return m.hear(s, demand)
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	if name := s.address.GetName(); m.schedds[name] == s {
		m.logger.Info("a schedd left", "schedd", name, "why", err)
		delete(m.schedds, name)
	}
	return err
}

func (m *manager) hear(s *schedd, demand *wire.Demand) error {
	if s.address == nil {
		name := demand.Schedd.GetName()
		if name == "" {
			return status.Error(codes.InvalidArgument, "a schedd must start with its name")
		}
		if earlier := m.schedds[name]; earlier != nil {
			earlier.end(errReplaced)
		}
		m.logger.Info("a schedd joined", "schedd", name)
		s.address, m.schedds[name] = demand.Schedd, s
		s.guidance.Put(&wire.Guidance{Significant: m.significant.Sorted()})
	}
	for _, message := range demand.Kinds {
		if err := s.note(message); err != nil {
			return status.Errorf(codes.InvalidArgument, "the ad of a kind of job: %v", err)
		}
	}
	for id, useful := range demand.Settled {
		if g := s.unsettled[id]; g != nil {
			g.settle(useful)
		}
	}
	awaited := map[string]bool{}
	for _, name := range demand.Awaited {
		if awaited[name] = true; !s.awaited[name] && m.machines[name] != nil {
			m.machines[name].contact(s)
		}
	}
	s.awaited = awaited
	wire.Signal(m.wake)
	return nil
}

func (s *schedd) note(message *wire.Kind) error {
	if message.Idle <= 0 {
		delete(s.kinds, message.Id)
		return nil
	}
	k := s.kinds[message.Id]
	if k == nil {
		ad, err := job.Packed(message.Ad).Unpack(nil)
		if err != nil {
			return err
		}
		mentions := match.FollowAll(ad)
		k = &kind{id: message.Id, schedd: s, packed: message.Ad, volatile: mentions.Volatile}
		k.User, k.Ad, k.Mentions = message.User, ad, mentions.Target
		s.kinds[k.id] = k
	}
	k.idle, k.Priority, k.First = message.Idle, message.Priority, message.First
	return nil
}

// signify tells the schedds of job attributes that a machine mentions, if any is new.
func (m *manager) signify(names match.Names) {
	if !m.significant.Add(names) {
		return
	}
	for _, s := range m.schedds {
		s.guidance.Put(&wire.Guidance{Significant: m.significant.Sorted()})
	}
}
