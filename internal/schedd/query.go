package schedd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// queryLogPatience bounds a query's wait for logs to catch up. Scripts that see a job gone from
// the queue expect to find its last event in its log.
const queryLogPatience = 50 * time.Millisecond

// Describe names the schedd, and the caller.
func (s *schedd) Describe(ctx context.Context, _ *wire.DescribeRequest) (*wire.ScheddInfo, error) {
	return &wire.ScheddInfo{Name: s.inForce().site.Name, Address: s.env.Address(layout.Schedd), Caller: s.caller(ctx)}, nil
}

// Jobs lists the queue as it was at one commit.
func (s *schedd) Jobs(query *wire.Query, stream grpc.ServerStreamingServer[wire.AdBatch]) error {
	ctx := stream.Context()
	list, err := s.newListing(query, stream)
	if err != nil {
		return err
	}
	if query.Clusters {
		return s.listClusters(ctx, list)
	} else if query.Page != nil {
		return s.listPage(ctx, list, query.Page)
	}
	jobs, err := s.snapshot(ctx, query, list)
	if err != nil {
		return err
	}
	s.settleLogs(ctx, queryLogPatience, s.logsBehind(ctx, list.selection, jobs))
	if !query.Projected || list.attributes.Has("ServerTime") {
		list.stamp = fmt.Sprintf("ServerTime = %d\n", list.now.Unix())
	}
	for _, j := range jobs {
		if more, err := list.offer(ctx, j); err != nil {
			return err
		} else if !more {
			break
		}
	}
	if err := list.sender.Flush(); err != nil || !query.Counted {
		return err
	}
	return stream.Send(&wire.AdBatch{Totals: &wire.JobTotals{Selected: byStatus(list.sent), Mine: byStatus(list.mine), All: byStatus(list.all)}})
}

func (s *schedd) snapshot(ctx context.Context, query *wire.Query, list *listing) ([]*queue.Job, error) {
	if reading, ok := s.writer.register.read(list.selection, s.caller(ctx)); ok && !query.Factories {
		list.mine, list.all = reading.Mine, reading.All
		return reading.Jobs, nil
	}
	var jobs []*queue.Job
	err := s.writer.do(ctx, func(t *turn) {
		if !query.Projected || list.attributes.Has("JobMaterializeNextProcId") {
			list.made = t.queue.Made()
		}
		if query.Counted {
			list.mine, list.all = t.queue.Totals(s.caller(ctx))
		}
		if !query.Factories {
			jobs = t.queue.Snapshot(list.selection, int(query.Limit))
			return
		}
		for _, f := range t.queue.Factories(list.selection) {
			jobs = append(jobs, f.Job())
		}
	})
	if err != nil {
		return nil, err
	}
	return jobs, nil
}

func (s *schedd) listClusters(ctx context.Context, list *listing) error {
	var clusters []queue.Factory
	if err := s.writer.do(ctx, func(t *turn) { clusters = t.queue.Clusters(list.selection) }); err != nil {
		return err
	}
	for _, cluster := range clusters {
		list.scan.step()
		if ad := cluster.ClusterAd(); ctx.Err() == nil && list.selection.Admits(list.now, ad) {
			if err := list.sender.Add("", string(ad)); err != nil {
				return err
			}
			if list.room--; list.room == 0 {
				break
			}
		}
	}
	return cmp.Or(ctx.Err(), list.sender.Flush())
}

// History lists the jobs that have left the queue.
func (s *schedd) History(query *wire.Query, stream grpc.ServerStreamingServer[wire.AdBatch]) error {
	ctx := stream.Context()
	list, err := s.newListing(query, stream)
	if err != nil {
		return err
	}
	var since *classad.Expr
	if query.Since != "" {
		if since, err = classad.Parse(query.Since); err != nil {
			return invalid(fmt.Errorf("-since: %w", err))
		}
	}
	search := store.Search{Forwards: query.Forwards}
	switch selection := list.selection; {
	case since != nil || query.ScanLimit > 0: // these look at jobs that are not listed
	case selection.Within != nil && !selection.ByID():
		search.IDs = selection.Within
	default:
		search.IDs, search.Owners = selection.IDs, selection.Owners
	}
	if query.Page != nil {
		if some, err := s.searchPage(ctx, list, query.Page, &search); !some {
			return err
		}
	}
	s.settleLogs(ctx, queryLogPatience, nil)
	scanned := int64(0)
	for j, err := range s.store.History(ctx, search) {
		if err != nil {
			return err
		}
		if since != nil && (classad.Env{My: j, Now: list.now}).Eval(since).IsTrue() {
			break
		}
		more, err := list.offer(ctx, j)
		if err != nil {
			return err
		}
		if scanned++; !more || scanned == query.ScanLimit {
			break
		}
	}
	return list.sender.Flush()
}

// logsBehind returns the caller's logs that a listing speaks of. That is all of them, or nil, unless it names each of its
// jobs and none has gone.
func (s *schedd) logsBehind(ctx context.Context, selection queue.Selection, jobs []*queue.Job) map[string]bool {
	if !selection.ByID() || !slices.EqualFunc(selection.IDs, jobs, func(id job.ID, j *queue.Job) bool { return id == j.ID() && id.Proc != job.AllProcs }) {
		return nil
	}
	paths := map[string]bool{}
	maps.Copy(paths, logsOf(jobs)[s.caller(ctx)])
	return paths
}

func (s *schedd) settleLogs(ctx context.Context, patience time.Duration, paths map[string]bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s.logs.Settle(ctx, s.caller(ctx), paths)
}

// Totals counts jobs by their state.
func (s *schedd) Totals(ctx context.Context, request *wire.Selection) (*wire.JobTotals, error) {
	selection, err := queue.NewSelection(request)
	if err != nil {
		return nil, invalid(err)
	}
	caller := s.caller(ctx)
	reading, ok := s.writer.register.read(selection, caller)
	if !ok {
		err := s.writer.do(ctx, func(t *turn) {
			reading.Jobs = t.queue.Snapshot(selection, 0)
			reading.Mine, reading.All = t.queue.Totals(caller)
		})
		if err != nil {
			return nil, err
		}
	}
	var selected job.Counts
	var scan scan
	now := time.Now()
	for _, j := range reading.Jobs {
		if scan.step(); ctx.Err() == nil && selection.Picks(now, j) {
			selected[j.Status]++
		}
	}
	return &wire.JobTotals{Selected: byStatus(selected), Mine: byStatus(reading.Mine), All: byStatus(reading.All)}, ctx.Err()
}

// Watch follows some clusters until none of their jobs can run.
func (s *schedd) Watch(request *wire.WatchRequest, stream grpc.ServerStreamingServer[wire.Progress]) error {
	const pace = 20 * time.Millisecond
	ctx := stream.Context()
	var sent *job.Counts
	for {
		var counts job.Counts
		var changed <-chan struct{}
		if err := s.writer.do(ctx, func(t *turn) { counts, changed = t.queue.Progress(request.Clusters), t.changed }); err != nil {
			return err
		}
		if sent == nil || counts != *sent {
			if err := stream.Send(&wire.Progress{Counts: byStatus(counts)}); err != nil {
				return err
			}
			sent = &counts
		}
		if counts.Total() == counts[job.Held]+counts[job.Completed]+counts[job.Removed] {
			s.settleLogs(ctx, logPatience, nil)
			return nil
		}
		flow.Pause(ctx, pace)
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func byStatus(counts job.Counts) []int64 {
	list := make([]int64, len(counts))
	for status, count := range counts {
		list[status] = int64(count)
	}
	return list
}
