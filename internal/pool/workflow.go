package pool

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Line is a connection to this machine's schedd for a program that outlives it. Any number of goroutines may use it.
// Its calls wait for as long as the schedd is away, and never start a pool. So all that it does must bear repeating.
type Line struct{ conn *grpc.ClientConn }

// Line returns such a connection.
func (p *Pool) Line() (*Line, error) {
	conn, err := wire.Dial(p.dirs.Socket(layout.Schedd))
	return &Line{conn}, err
}

// Close ends it.
func (l *Line) Close() { l.conn.Close() }

// persist repeats a call while the schedd is away or busy, or cannot write its queue.
func (l *Line) persist(ctx context.Context, try func(context.Context) error) error {
	var busy backOff
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, time.Second/2) {
		once, cancel := context.WithCancel(ctx)
		err := try(once)
		cancel()
		if last, ok := errors.AsType[final](err); ok {
			return last.error
		}
		if wire.Busy(err) {
			if err := busy.wait(ctx, err); err != nil {
				return err
			}
			continue
		}
		if status.Code(err) != codes.Unavailable && !wire.Jammed(err) {
			return plain(layout.Schedd, err)
		}
		if !flow.Pause(ctx, pause) {
			return ctx.Err()
		}
		l.conn.ResetConnectBackoff()
	}
}

// Submit is [Pool.Submit] under a key of the caller's, which queues the jobs only once however often it is used.
// It does not wait for their logs.
func (l *Line) Submit(ctx context.Context, key string, describe func(Sink) error) (submitted []Submitted, warnings []string, _ error) {
	var reply *wire.SubmitReply
	err := l.persist(ctx, func(ctx context.Context) error {
		stream, err := wire.NewQueueClient(l.conn).Submit(ctx)
		if err == nil {
			reply, err = (&submission{stream: stream, step: &wire.SubmitStep{Key: key, Hurried: true}}).run(describe)
		}
		return err
	})
	for _, cluster := range reply.GetClusters() {
		submitted = append(submitted, Submitted{Cluster: int(cluster.Id), Jobs: int(cluster.Jobs)})
	}
	return submitted, reply.GetWarnings(), err
}

// Act is [Pool.Act], without its outcome.
func (l *Line) Act(ctx context.Context, action Action) error {
	return l.persist(ctx, func(ctx context.Context) error {
		_, err := wire.NewQueueClient(l.conn).Act(ctx, action.request())
		return err
	})
}

// Attributes returns some of a queued job's attributes, packed, or "" if it is not in the queue.
func (l *Line) Attributes(ctx context.Context, id job.ID, names ...string) (ad job.Packed, _ error) {
	err := l.persist(ctx, func(ctx context.Context) error {
		stream, err := wire.NewQueueClient(l.conn).Jobs(ctx, Query{Selection: Selection{IDs: []job.ID{id}}, Attributes: names}.message())
		for err == nil {
			var batch *wire.AdBatch
			if batch, err = stream.Recv(); err == nil && len(batch.Groups) > 0 && len(batch.Groups[0].Own) > 0 {
				ad = job.Packed(batch.Groups[0].Shared).With(job.Packed(batch.Groups[0].Own[0]).Changes())
			}
		}
		return ended(err)
	})
	return ad, err
}

func ended(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// SettleLogs returns when the caller's logs that are healthy have all their events.
func (l *Line) SettleLogs(ctx context.Context) error {
	return l.persist(ctx, func(ctx context.Context) error {
		stream, err := wire.NewQueueClient(l.conn).Watch(ctx, &wire.WatchRequest{})
		for err == nil {
			_, err = stream.Recv()
		}
		return ended(err)
	})
}

// Follow passes on the news of a run until the context ends. It asks for a new request at each connection.
func (l *Line) Follow(ctx context.Context, request func() *wire.FollowRequest, hear func(*wire.News)) error {
	return l.persist(ctx, func(ctx context.Context) error {
		stream, err := wire.NewWorkflowsClient(l.conn).Follow(ctx, request())
		for err == nil {
			var news *wire.News
			if news, err = stream.Recv(); err == nil {
				hear(news)
			}
		}
		return err
	})
}

// InTurn calls run when the machine has room for another script.
func (l *Line) InTurn(ctx context.Context, run func()) error {
	return l.persist(ctx, func(ctx context.Context) error {
		stream, err := wire.NewWorkflowsClient(l.conn).Turn(ctx, &wire.Empty{})
		if err == nil {
			_, err = stream.Recv()
		}
		if err == nil {
			run()
		}
		return err
	})
}
