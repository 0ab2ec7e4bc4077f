package schedd

import (
	"context"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/schedd/throttle"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// linePatience is how long a call waits in line before it is turned away, and how long one that is through may wait
// for its own tool before it loses its place.
const linePatience = time.Second

// A counter serves so many calls of a kind at once.
type counter struct {
	*throttle.Gate
	busy error
}

// The reception keeps tools from asking more of the schedd than it can take. Startds, and calls that only wait for
// news, go past it.
type reception struct {
	queries, changes counter
	logger           *slog.Logger
	refused, logged  atomic.Int64 // calls since the last line in the log, and its time
}

func newReception(logger *slog.Logger) *reception {
	return &reception{
		logger:  logger,
		queries: counter{throttle.New(0), wire.ErrBusy("it answers as many queries as MAX_CONCURRENT_QUERIES allows")},
		changes: counter{throttle.New(0), wire.ErrBusy("it makes as many changes as MAX_CONCURRENT_CHANGES allows")},
	}
}

func (r *reception) counterFor(method string) (_ counter, ok bool) {
	switch method {
	case wire.Queue_Jobs_FullMethodName, wire.Queue_History_FullMethodName, wire.Queue_Totals_FullMethodName, wire.Explainer_Explain_FullMethodName:
		return r.queries, true
	case wire.Queue_Submit_FullMethodName, wire.Queue_Act_FullMethodName:
		return r.changes, true
	}
	return counter{}, false
}

func (r *reception) options() []grpc.ServerOption {
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(r.serveCall), grpc.ChainStreamInterceptor(r.serveStream)}
}

func (r *reception) serveCall(ctx context.Context, request any, call *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if c, ok := r.counterFor(call.FullMethod); ok {
		leave, err := c.queueUp(ctx, access.CallerOf(ctx).User)
		if err != nil {
			return nil, r.note(err)
		}
		defer leave()
	}
	return handle(ctx, request)
}

func (r *reception) serveStream(server any, stream grpc.ServerStream, call *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	c, ok := r.counterFor(call.FullMethod)
	if !ok {
		return handle(server, stream)
	}
	return r.note(c.serve(access.CallerOf(stream.Context()).User, stream, func(served grpc.ServerStream) error { return handle(server, served) }))
}

// note logs, at most once a minute, that calls are being turned away. It returns the call's error.
func (r *reception) note(err error) error {
	if !wire.Busy(err) {
		return err
	}
	r.refused.Add(1)
	metrics.Refusals.Add(1)
	if last, now := r.logged.Load(), time.Now().Unix(); now-last >= 60 && r.logged.CompareAndSwap(last, now) {
		r.logger.Warn("calls are told to wait", "count", r.refused.Swap(0), "why", status.Convert(err).Message())
	}
	return err
}

func (c counter) queueUp(ctx context.Context, user string) (leave func(), _ error) {
	ctx, cancel := context.WithTimeout(ctx, linePatience)
	defer cancel()
	leave, err := c.Enter(ctx, user)
	if err != nil {
		return nil, c.busy
	}
	return leave, nil
}

func (c counter) serve(user string, stream grpc.ServerStream, handle func(grpc.ServerStream) error) (err error) {
	served := &servedStream{ServerStream: stream, gate: c.Gate, user: user}
	if served.leave, err = c.queueUp(stream.Context(), user); err != nil {
		return err
	}
	defer func() { served.leave() }()
	return handle(served)
}

// A servedStream steps aside while its tool keeps it waiting. Otherwise pagers could take every place, and a script
// that calls a tool for each line of a listing could wait for itself. It serves one goroutine.
type servedStream struct {
	grpc.ServerStream
	gate  *throttle.Gate
	user  string
	leave func()
}

func (s *servedStream) SendMsg(message any) error {
	return s.awaitTool(s.ServerStream.SendMsg, message)
}
func (s *servedStream) RecvMsg(message any) error {
	return s.awaitTool(s.ServerStream.RecvMsg, message)
}

func (s *servedStream) awaitTool(pass func(any) error, message any) error {
	stepAside := time.AfterFunc(linePatience, s.leave)
	err := pass(message)
	if stepAside.Stop() {
		return err
	}
	s.leave = func() {}
	if err != nil {
		return err
	}
	leave, err := s.gate.Enter(s.Context(), s.user) // however long it takes: what has begun is not turned away
	if err != nil {
		return status.FromContextError(err).Err()
	}
	s.leave = leave
	return nil
}

// A scan is a pass over jobs that often lets other goroutines run. Go would give each 10 ms at a time, so behind a
// dozen, every step of another user's call would wait for a tenth of a second.
type scan struct{ seen int }

func (s *scan) step() {
	const stint = 256
	if s.seen++; s.seen%stint == 0 {
		runtime.Gosched()
	}
}

// room refuses a submit while the queue is full. It still takes a few jobs of each user, so that none can shut
// another out, and it lets through a second try of a submit that has been queued. DAGMan jobs leave only when their
// nodes have run, so they do not count against those.
func (sub *submission) room(t *turn, jobs int) error {
	const spareShare = 100
	limit := sub.set.fullQueue
	mine, all := t.queue.Totals(sub.owner)
	if limit <= 0 || all.Total() < limit || mine.Total()+jobs <= limit/spareShare {
		return nil
	}
	if sub.hurried && all.Total()-t.queue.SchedulerJobs() < limit {
		return nil
	}
	if earlier, err := t.submitted(sub.key); earlier != nil || err != nil {
		return err
	}
	return wire.ErrFull(limit)
}
