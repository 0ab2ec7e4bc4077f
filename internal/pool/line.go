package pool

import (
	"context"
	"time"

	"google.golang.org/grpc"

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
	for pauses := (backOff{longestAway: time.Second / 2}); ; l.conn.ResetConnectBackoff() {
		once, cancel := context.WithCancel(ctx)
		err := try(once)
		cancel()
		if !passing(err) && !wire.Jammed(err) {
			return plain(layout.Schedd, err)
		}
		if err := pauses.wait(ctx, err); err != nil {
			return err
		}
	}
}

// Submit is [Pool.Submit] under a key of the caller's, which queues the jobs only once however often it is used.
// It does not wait for their logs.
func (l *Line) Submit(ctx context.Context, key string, describe func(Sink) error) (_ []Submitted, warnings []string, _ error) {
	var reply *wire.SubmitReply
	err := l.persist(ctx, func(ctx context.Context) (err error) {
		reply, err = trySubmit(ctx, l.conn, &wire.SubmitStep{Key: key, Hurried: true}, describe)
		return err
	})
	return clustersOf(reply), reply.GetWarnings(), err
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
		if err != nil {
			return err
		}
		return ended(receive(stream, func(batch *wire.AdBatch) {
			if len(batch.Groups) > 0 && len(batch.Groups[0].Own) > 0 {
				ad = job.Packed(batch.Groups[0].Shared).With(job.Packed(batch.Groups[0].Own[0]).Changes())
			}
		}))
	})
	return ad, err
}

// SettleLogs returns when the caller's logs that are healthy have all their events.
func (l *Line) SettleLogs(ctx context.Context) error {
	return l.persist(ctx, func(ctx context.Context) error {
		stream, err := wire.NewQueueClient(l.conn).Watch(ctx, &wire.WatchRequest{})
		if err != nil {
			return err
		}
		return ended(receive(stream, func(*wire.Progress) {}))
	})
}

// Follow passes on the news of a run until the context ends. It asks for a new request at each connection.
func (l *Line) Follow(ctx context.Context, request func() *wire.FollowRequest, hear func(*wire.News)) error {
	return l.persist(ctx, func(ctx context.Context) error {
		stream, err := wire.NewWorkflowsClient(l.conn).Follow(ctx, request())
		if err != nil {
			return err
		}
		return receive(stream, hear)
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
