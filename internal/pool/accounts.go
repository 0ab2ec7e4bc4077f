package pool

import (
	"context"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// EditAccount returns once the change is on the manager's disk. A personal pool is started for it if need be.
func (p *Pool) EditAccount(ctx context.Context, edit *wire.AccountEdit) error {
	return p.callStarting(ctx, layout.Manager, OnDemand, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := wire.NewAccountantClient(conn).Edit(ctx, edit)
		return err
	})
}
