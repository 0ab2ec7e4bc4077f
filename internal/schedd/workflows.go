package schedd

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// mostUnheard is how far a follower may fall behind. Past that it is cut off, and catches up from the queue's state.
	mostUnheard = 200_000
	noEvent     = -1
)

type workflow struct{ owner, run string }

// A follower is a DAGMan that listens.
type follower struct {
	self    job.ID
	news    *flow.Mailbox[*wire.JobNews]
	unheard atomic.Int64
	end     context.CancelFunc
}

func (f *follower) tell(news *wire.JobNews) {
	if f.unheard.Add(1) > mostUnheard {
		f.end()
	} else {
		f.news.Put(news)
	}
}

// Follow needs no cursor: the queue and the history hold all that a DAG must know of the past.
func (s *schedd) Follow(request *wire.FollowRequest, stream grpc.ServerStreamingServer[wire.News]) error {
	ctx, end := context.WithCancel(stream.Context())
	defer end()
	w, f := workflow{s.caller(ctx), request.Run}, &follower{self: job.FromKey(request.Self), news: flow.NewMailbox[*wire.JobNews](), end: end}
	if w.owner == "" || w.run == "" {
		return invalid(errors.New("only a user of this access point can follow a run"))
	} else if request.Look {
		return s.catchUp(ctx, w, request.Since, stream)
	}
	// If this cannot be posted the schedd is stopping, and has no followers any more.
	defer s.writer.post(context.WithoutCancel(ctx), command{run: func(t *turn) { //nolint:errcheck
		if t.followers[w] == f {
			delete(t.followers, w)
		}
	}})
	err := s.writer.do(ctx, func(t *turn) {
		if earlier := t.followers[w]; earlier != nil {
			earlier.end()
		}
		t.followers[w] = f
	})
	if err == nil {
		err = s.catchUp(ctx, w, request.Since, stream)
	}
	if err == nil {
		err = f.news.Drain(ctx, wire.InBatches(func(batch []*wire.JobNews) error {
			f.unheard.Add(-int64(len(batch)))
			return stream.Send(&wire.News{Jobs: batch})
		}))
	}
	if ctx.Err() != nil {
		return status.Error(codes.Unavailable, "the follower was cut off")
	}
	return err
}

func (s *schedd) catchUp(ctx context.Context, w workflow, since int64, stream grpc.ServerStreamingServer[wire.News]) error {
	clusters, err := s.store.Keyed(ctx, w.owner, w.run, since)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(clusters, sliceJobs) {
		if err := stream.Send(&wire.News{Clusters: some}); err != nil {
			return err
		}
		news, err := s.standing(ctx, some)
		if err == nil {
			err = wire.InBatches(func(batch []*wire.JobNews) error { return stream.Send(&wire.News{Jobs: batch}) })(news)
		}
		if err != nil {
			return err
		}
	}
	return stream.Send(&wire.News{CaughtUp: true})
}

// standing looks in the queue before the history, so that a job that moves meanwhile is met twice rather than never.
func (s *schedd) standing(ctx context.Context, clusters []*wire.KeyedCluster) (news []*wire.JobNews, _ error) {
	var ids []job.ID
	for _, cluster := range clusters {
		ids = append(ids, job.ID{Cluster: int(cluster.Id), Proc: job.AllProcs})
	}
	var queued []*queue.Job
	var gone []job.ID
	selection := queue.Selection{IDs: ids}
	if err := s.writer.do(ctx, func(t *turn) { queued, gone = t.queue.Snapshot(selection, 0), t.queue.Missing(selection) }); err != nil {
		return nil, err
	}
	for j, err := range s.store.History(ctx, store.Search{IDs: ids, Forwards: true}) {
		if err != nil {
			return nil, err
		}
		news = append(news, newsOf(j, noEvent))
	}
	for _, j := range queued {
		news = append(news, newsOf(j, noEvent))
	}
	for _, id := range gone {
		news = append(news, &wire.JobNews{Job: id.Key(), Event: noEvent})
	}
	return news, nil
}

func newsOf(j *queue.Job, event eventlog.Type) *wire.JobNews {
	const provisioningComplete = 2
	has := job.Of(j)
	news := &wire.JobNews{Job: j.ID().Key(), Status: int32(j.Status), Event: int32(event), Provisioned: has.Int("ProvisionerState") >= provisioningComplete}
	switch {
	case j.Status == job.Held:
		news.Holds, news.Reason = int32(has.Int("NumHolds")), has.Text("HoldReason")
	// A job that had completed and was then removed from the queue has still run.
	case j.Status == job.Completed || j.Status == job.Removed && has.HadCompleted():
		news.Status, news.Code = int32(job.Completed), int32(has.Int("ExitCode"))
		if news.BySignal = has.Bool("ExitBySignal", false); news.BySignal {
			news.Code = int32(has.Int("ExitSignal"))
		}
	case j.Status == job.Removed:
		news.Reason = has.Text("RemoveReason")
	}
	news.Reason = news.Reason[:min(len(news.Reason), job.MaxReason)]
	return news
}

// tellFollowers follows a commit.
func (t *turn) tellFollowers(events []queue.Event) {
	if len(t.followers) == 0 {
		return
	}
	followerOf := func(j *queue.Job) *follower {
		return t.followers[workflow{j.Cluster.Owner, job.Of(j.Cluster).Text("DAGRunId")}]
	}
	for _, event := range events {
		kind := event.Body.Type()
		if f := followerOf(event.Job); f != nil && (event.Proc != job.AllProcs || kind == eventlog.TypeClusterRemove) && isNews(event) {
			f.tell(newsOf(event.Job, kind))
			for proc := int64(1); event.Job.Cluster.IsParallel() && proc < job.Of(event.Job).Int("TotalSubmitProcs"); proc++ {
				news := newsOf(event.Job, kind) // the other parts of a parallel job have no events of their own
				news.Job += proc
				f.tell(news)
			}
		}
	}
	for _, record := range t.batch.Saved {
		j := record.Job
		if _, provisions := j.Own.Text("ProvisionerState"); provisions && !j.Status.Ended() && followerOf(j) != nil {
			followerOf(j).tell(newsOf(j, noEvent))
		}
		if f := t.followers[workflow{j.Cluster.Owner, job.Of(j).Text("DAG_RunId")}]; f != nil && f.self == j.ID() {
			f.tell(newsOf(j, noEvent))
		}
	}
}

// isNews leaves out measurements, and the eviction that comes just before a hold or a removal.
func isNews(event queue.Event) bool {
	switch event.Body.Type() {
	case eventlog.TypeImageSize, eventlog.TypeRemoteError, eventlog.TypeGeneric, eventlog.TypeNodeExecute, eventlog.TypeNodeTerminated:
		return false
	case eventlog.TypeEvicted:
		return event.Job.Status == job.Idle
	}
	return true
}

// Turn limits the scripts of all the DAGs on this machine.
func (s *schedd) Turn(_ *wire.Empty, stream grpc.ServerStreamingServer[wire.Empty]) error {
	ctx := stream.Context()
	leave, err := s.scripts.Enter(ctx, access.CallerOf(ctx).User)
	if err != nil {
		return err
	}
	defer leave()
	if err := stream.Send(&wire.Empty{}); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
