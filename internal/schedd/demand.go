package schedd

import (
	"context"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// requestSlots keeps the manager told of the idle jobs.
func (s *schedd) requestSlots(ctx context.Context) error {
	conn, err := wire.Dial(s.env.Dirs.Socket(layout.Manager))
	if err != nil {
		return err
	}
	defer conn.Close()
	wire.Redial(ctx,
		func(ctx context.Context) error { return s.demand(ctx, wire.NewManagerClient(conn)) },
		func(err error) { s.env.Logger.Warn("lost the manager", "error", err) })
	return nil
}

func (s *schedd) demand(ctx context.Context, manager wire.ManagerClient) error {
	group, ctx := errgroup.WithContext(ctx)
	stream, err := manager.Request(ctx, grpc.WaitForReady(true))
	if err != nil {
		return err
	}
	demands := wire.NewMailbox[*wire.Demand]()
	err = s.writer.do(ctx, func(t *turn) {
		all := t.queue.Demand(true)
		all.Schedd = &wire.ScheddAddress{Name: s.site.Name, Address: s.env.Dirs.Socket(layout.Schedd)}
		demands.Put(all)
		t.manager = demands
	})
	if err != nil {
		return err
	}
	// If this cannot be done the schedd is stopping, and no more demand will be made.
	defer func() { _ = s.writer.do(context.WithoutCancel(ctx), func(t *turn) { t.manager = nil }) }()

	group.Go(func() error {
		return demands.Drain(ctx, wire.OneByOne(func(demand *wire.Demand) error { return sendDemand(stream, demand) }))
	})
	group.Go(func() error {
		for {
			guidance, err := stream.Recv()
			if err != nil {
				return err
			}
			names := match.NamesOf(guidance.Significant...)
			if err := s.writer.do(ctx, func(t *turn) { t.queue.Signify(names) }); err != nil {
				return err
			}
		}
	})
	return group.Wait()
}

// sendDemand sends the kinds in as many messages as they need. The grants are settled in the last,
// once the manager has every count that reflects them.
func sendDemand(stream grpc.BidiStreamingClient[wire.Demand, wire.Guidance], demand *wire.Demand) error {
	for batch := range wire.Batches(demand.Kinds) {
		if len(batch) == len(demand.Kinds) {
			break
		}
		if err := stream.Send(&wire.Demand{Schedd: demand.Schedd, Kinds: batch, Awaited: demand.Awaited}); err != nil {
			return err
		}
		demand.Kinds = demand.Kinds[len(batch):]
	}
	return stream.Send(demand)
}
