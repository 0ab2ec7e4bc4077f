package pool

import (
	"context"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Schedds returns the names of the pool's schedds, in order.
func (p *Pool) Schedds(ctx context.Context) ([]string, error) {
	var found *wire.ScheddAddress
	err := p.call(ctx, layout.Manager, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		found, err = wire.NewManagerClient(conn).Locate(ctx, &wire.ScheddAddress{List: true})
		return err
	})
	return found.GetNames(), err
}
