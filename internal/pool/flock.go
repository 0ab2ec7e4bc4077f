package pool

import (
	"context"
	"errors"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Flock has the schedd redeem another pool's invitation. A personal pool is started for it if need be.
func (p *Pool) Flock(ctx context.Context, request *wire.FlockRequest) (joined *wire.FlockPool, _ error) {
	err := p.callStarting(ctx, layout.Schedd, OnDemand, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		joined, err = wire.NewFlockClient(conn).Accept(ctx, request)
		return err
	})
	return joined, err
}

// LeaveFlock has the schedd send no more jobs to a pool.
func (p *Pool) LeaveFlock(ctx context.Context, name string) (left *wire.FlockPool, _ error) {
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		left, err = wire.NewFlockClient(conn).Leave(ctx, &wire.FlockRequest{Pool: name})
		return err
	})
	return left, err
}

// FlockPools returns the other pools that the schedd knows of.
func (p *Pool) FlockPools(ctx context.Context) ([]*wire.FlockPool, error) {
	var list *wire.FlockPools
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		list, err = wire.NewFlockClient(conn).List(ctx, &wire.FlockRequest{})
		return err
	})
	return list.GetPools(), err
}

// Flocks reports whether another pool has invited the schedd. With start, a personal pool is started to say.
func (p *Pool) Flocks(ctx context.Context, start bool) (bool, error) {
	hosts, err := p.FlockPools(ctx)
	if errors.Is(err, ErrNotRunning) && p.Personal() {
		if !start {
			return false, nil
		} else if _, err = p.Start(ctx, OnDemand); err == nil {
			hosts, err = p.FlockPools(ctx)
		}
	}
	return len(hosts) > 0, err
}
