package pool

import (
	"context"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Batches lists jobs as condor_q groups them, from counts that the schedd keeps. Those that finished lately are among them.
func (p *Pool) Batches(ctx context.Context, query *wire.BatchQuery) (list *wire.BatchList, _ error) {
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		list, err = wire.NewOverviewClient(conn).Batches(ctx, query)
		return err
	})
	return list, err
}

// Samples returns the queue over some time up to now, and its totals for the caller and for all.
func (p *Pool) Samples(ctx context.Context, span time.Duration) (list *wire.SampleList, mine, all job.Counts, _ error) {
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		list, err = wire.NewOverviewClient(conn).Samples(ctx, &wire.SampleQuery{SpanSeconds: int64(span / time.Second)})
		return err
	})
	return list, counts(list.GetMine()), counts(list.GetAll()), err
}

// Changes calls changed at once, and then whenever the queue has changed, but no more often than a pace. It outlasts
// restarts of the schedd, and goes on until the context ends or the pool is gone.
func (p *Pool) Changes(ctx context.Context, pace time.Duration, changed func()) error {
	return p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := wire.NewOverviewClient(conn).Changes(ctx, &wire.ChangeQuery{PaceMillis: pace.Milliseconds()})
		if err != nil {
			return err
		}
		return receive(stream, func(*wire.QueueChange) { changed() })
	})
}
