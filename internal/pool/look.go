package pool

import (
	"context"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Look returns all that the schedd knows of the jobs of one of the caller's DAG runs.
func (p *Pool) Look(ctx context.Context, run string) (all *wire.News, _ error) {
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) error {
		all = &wire.News{}
		stream, err := wire.NewWorkflowsClient(conn).Follow(ctx, &wire.FollowRequest{Run: run, Look: true})
		for err == nil {
			var news *wire.News
			if news, err = stream.Recv(); err == nil {
				all.Clusters, all.Jobs = append(all.Clusters, news.Clusters...), append(all.Jobs, news.Jobs...)
			}
		}
		return ended(err)
	})
	return all, err
}
