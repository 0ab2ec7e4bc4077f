package schedd

import (
	"cmp"
	"context"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// demand keeps the manager told of the idle jobs, and follows its guidance.
func (s *schedd) demand(ctx context.Context, manager wire.ManagerClient) error {
	stream, err := manager.Request(ctx)
	if err != nil {
		return err
	}
	s.managerFound()
	demands, listed := flow.NewMailbox[*wire.Demand](), s.door.addresses() != nil // whether the manager is told of a port
	sendAll := command{urgent: true, run: func(t *turn) {
		if t.manager == nil {
			t.queue.SetReach("", true)
		}
		all := t.queue.Demand(true)
		all.Schedd = &wire.ScheddAddress{Name: s.inForce().site.Name, Socket: s.env.Dirs.Socket(layout.Schedd), Addresses: s.door.addresses()}
		demands.Put(all)
		t.manager = demands
	}}
	if err := s.writer.post(ctx, sendAll); err != nil {
		return err
	}
	// If this cannot be posted the schedd is stopping, and no more demand will be made.
	defer s.writer.post(context.WithoutCancel(ctx), command{run: func(t *turn) { t.manager = nil }}) //nolint:errcheck

	return flow.Converse(ctx, stream.Recv, func(guidance *wire.Guidance) error {
		if len(guidance.Dead) > 0 {
			return s.writer.post(ctx, command{urgent: true, run: func(t *turn) { t.queue.Bury(t.now, guidance.Dead) }})
		}
		if guidance.Call != "" {
			go s.door.answer(ctx, manager, guidance, false)
			return nil
		}
		if len(guidance.Placed) > 0 {
			return s.writer.post(ctx, command{urgent: true, run: func(t *turn) { t.queue.Placed("", guidance.Placed) }})
		}
		s.door.revoke(guidance.Revoked)
		if guidance.Listen && !listed {
			if err := cmp.Or(s.door.listen(), s.writer.post(ctx, sendAll)); err != nil {
				s.env.Logger.Error("other machines must come through the relay", "error", err)
			}
			listed = s.door.addresses() != nil
		}
		names := match.NamesOf(guidance.Significant...)
		return s.writer.post(ctx, command{urgent: true, run: func(t *turn) {
			t.queue.Signify(names)
			t.queue.SetMatchExprs(job.Packed(guidance.MatchExprs))
		}})
	}, demands, demandSender(stream))
}

// managerLost lets every idle job flock, until the manager is back.
func (s *schedd) managerLost(ctx context.Context) {
	_ = s.writer.post(ctx, command{run: func(t *turn) { t.queue.SetReach("", false) }}) // or else the schedd is stopping
}

type demandStream = grpc.BidiStreamingClient[wire.Demand, wire.Guidance]

func demandSender(stream demandStream) func([]*wire.Demand) error {
	return flow.OneByOne(func(demand *wire.Demand) error {
		_ = sendDemand(stream, demand) // if it fails, Recv says why
		return nil
	})
}

// sendDemand sends the kinds in as many messages as they need. The grants are settled in the last,
// once the manager has every count that reflects them.
func sendDemand(stream demandStream, demand *wire.Demand) error {
	for batch := range wire.Batches(demand.Held) { // first, since nothing may be granted until the manager has them
		if len(batch) == len(demand.Held) {
			break
		}
		if err := stream.Send(&wire.Demand{Schedd: demand.Schedd, Awaited: demand.Awaited, Room: demand.Room, Held: batch}); err != nil {
			return err
		}
		demand.Held = demand.Held[len(batch):]
	}
	for batch := range wire.Batches(demand.Kinds) {
		if len(batch) == len(demand.Kinds) {
			break
		}
		if err := stream.Send(&wire.Demand{Schedd: demand.Schedd, Kinds: batch, Awaited: demand.Awaited, Room: demand.Room, Held: demand.Held}); err != nil {
			return err
		}
		demand.Kinds, demand.Held = demand.Kinds[len(batch):], nil
	}
	return stream.Send(demand)
}
