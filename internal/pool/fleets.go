package pool

import (
	"context"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A FleetStream is a controller's end of its talk with the manager.
type FleetStream = grpc.BidiStreamingClient[wire.FleetReport, wire.FleetNews]

// Lead runs a controller's session, and again if the manager was restarted. A personal pool is started for it if
// start is set, and stays from then on.
func (p *Pool) Lead(ctx context.Context, start bool, session func(context.Context, FleetStream) error) error {
	try := func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := wire.NewPilotsClient(conn).Lead(ctx)
		if err == nil && start && p.Personal() && !p.remote(layout.Manager) {
			err = p.Keep() // pilots could not bring it back
		}
		if err != nil {
			return err
		}
		return session(ctx, stream)
	}
	if start {
		return p.callStarting(ctx, layout.Manager, UntilStopped, try)
	}
	return p.call(ctx, layout.Manager, try)
}

// Fleets returns what each running `kuntur pilot` says of its pilots.
func (p *Pool) Fleets(ctx context.Context) ([]*wire.Fleet, error) {
	var list *wire.FleetList
	err := p.call(ctx, layout.Manager, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		list, err = wire.NewPilotsClient(conn).Fleets(ctx, &wire.Empty{})
		return err
	})
	return list.GetFleets(), err
}
