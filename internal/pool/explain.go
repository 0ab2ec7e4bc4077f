package pool

import (
	"context"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Explain returns what the schedd knows of a job or a cluster: its lots, and then the message that closes them.
// A brief answer leaves out the jobs that are ahead in line.
func (p *Pool) Explain(ctx context.Context, id job.ID, brief bool) (lots []*wire.Lot, closing *wire.Lot, _ error) {
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) error {
		lots = nil
		stream, err := wire.NewExplainerClient(conn).Explain(ctx, &wire.Question{Id: id.Key(), Brief: brief})
		if err != nil {
			return err
		}
		return ended(receive(stream, func(lot *wire.Lot) {
			if lot.Job != "" {
				lots = append(lots, lot)
			} else {
				closing = lot
			}
		}))
	})
	return lots, closing, err
}

// Look returns all that the schedd knows of the jobs of one of the caller's DAG runs.
func (p *Pool) Look(ctx context.Context, run string) (all *wire.News, _ error) {
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) error {
		all = &wire.News{}
		stream, err := wire.NewWorkflowsClient(conn).Follow(ctx, &wire.FollowRequest{Run: run, Look: true})
		if err != nil {
			return err
		}
		return ended(receive(stream, func(news *wire.News) {
			all.Clusters, all.Jobs = append(all.Clusters, news.Clusters...), append(all.Jobs, news.Jobs...)
		}))
	})
	return all, err
}
