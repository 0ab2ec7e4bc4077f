package schedd

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/overview"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The overseer answers from the register, and so never waits for the writer.
type overseer struct {
	wire.UnimplementedOverviewServer
	*register
	schedd *schedd
	recall func() <-chan struct{} // begins at the first call, so that a schedd at which nobody looks never reads its history
}

func (s *schedd) newOverseer(ctx context.Context) *overseer {
	o, before := &overseer{register: &s.writer.register, schedd: s}, s.store.NextPosition()
	o.recall = sync.OnceValue(func() <-chan struct{} {
		done := make(chan struct{})
		go func() {
			defer close(done)
			if err := o.readPast(ctx, before); err != nil && ctx.Err() == nil {
				s.env.Logger.Warn("batches count all the jobs that left before this start as done", "error", err)
			}
		}()
		return done
	})
	return o
}

// readPast recalls the clusters that ended last before the start, and what those in the queue had lost by then.
func (o *overseer) readPast(ctx context.Context, before int64) error {
	const mostJobs, mostClusters = 20_000, 200
	search, past := store.Search{Before: before}, overview.Past{}
	var scan scan
	own := map[int]bool{} // those that are no DAG's nodes
	for j, err := range o.schedd.store.History(ctx, search) {
		if err != nil {
			return err
		}
		search.Clusters = search.Clusters.With(j.Cluster.ID)
		if !own[j.Cluster.ID] && job.Of(j).Int("DAGManJobId") == 0 {
			own[j.Cluster.ID] = true
		}
		if scan.step(); scan.seen == mostJobs || len(own) == mostClusters {
			break
		}
	}
	o.mu.Lock()
	gaps := o.overview.Gaps()
	o.mu.Unlock()
	for _, id := range gaps {
		search.Clusters = search.Clusters.With(id)
	}
	if search.Clusters == nil {
		return nil
	}
	for j, err := range o.schedd.store.History(ctx, search) {
		if err != nil {
			return err
		}
		scan.step()
		past.Add(j)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.overview.Recall(past)
	o.announce()
	return nil
}

// awaitPast waits a little. If the past takes longer, a change is announced when it has come.
func (o *overseer) awaitPast() {
	select {
	case <-o.recall():
	case <-time.After(time.Second):
	}
}

func (o *overseer) members(cluster int64) (overview.Members, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.overview.Members(int(cluster))
}

func (o *overseer) Batches(_ context.Context, query *wire.BatchQuery) (*wire.BatchList, error) {
	o.awaitPast()
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.overview.Batches(time.Now(), query), nil
}

func (o *overseer) Samples(ctx context.Context, query *wire.SampleQuery) (*wire.SampleList, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	list := o.overview.Samples(time.Now(), query.SpanSeconds)
	mine, all := o.jobs.Totals(o.schedd.caller(ctx))
	list.Mine, list.All = byStatus(mine), byStatus(all)
	return list, nil
}

func (o *overseer) Changes(query *wire.ChangeQuery, stream grpc.ServerStreamingServer[wire.QueueChange]) error {
	const quickest = 20
	for ctx := stream.Context(); ; {
		changed := o.nextChange()
		if err := stream.Send(&wire.QueueChange{}); err != nil {
			return err
		}
		flow.Pause(ctx, time.Duration(max(query.PaceMillis, quickest))*time.Millisecond)
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
