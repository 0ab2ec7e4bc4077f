package pool

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Schedds returns the names of the pool's schedds, in order.
func (p *Pool) Schedds(ctx context.Context) (names []string, _ error) {
	if !p.remote(layout.Schedd) { // one that has just started may not have reached the manager yet
		local, err := p.Schedd(ctx)
		if err != nil {
			return nil, err
		}
		names = append(names, local.Name)
	}
	err := p.call(ctx, layout.Manager, func(ctx context.Context, conn *grpc.ClientConn) error {
		found, err := wire.NewManagerClient(conn).Locate(ctx, &wire.ScheddAddress{List: true})
		if names = append(names, found.GetNames()...); status.Code(err) == codes.NotFound && names != nil {
			return nil
		}
		return err
	})
	slices.Sort(names)
	return slices.Compact(names), err
}
