package schedd

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var errNoSuchRun = status.Error(codes.PermissionDenied, "that is not a run that this machine has now")

// Transfer joins a worker to the delegate of a job's owner. Which files that reads or writes follows from
// the job's own ad, whatever the worker says, and the daemon only passes bytes along.
func (s *schedd) Transfer(server grpc.BidiStreamingServer[wire.Parcel, wire.Parcel]) error {
	stream := &oneAtATime{ParcelStream: server}
	ctx, cancel := context.WithCancel(server.Context())
	defer cancel()
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	request := first.Request
	if request.GetCheckpoint() != nil {
		return s.checkpoint(ctx, stream, request)
	}
	var j *queue.Job
	var c *connection
	startd := startdOf(ctx)
	if err := s.writer.do(ctx, func(t *turn) { j, c = t.queue.Running(startd, request.GetRun()), t.workers[startd] }); err != nil {
		return err
	}
	if j == nil || c == nil {
		return errNoSuchRun
	}
	// A run can go to another machine only after this connection has ended, so no two ever deliver at once.
	defer context.AfterFunc(c.ctx, cancel)()

	alive := func() { _ = stream.Send(&wire.Parcel{}) } // a failure shows in the transfer itself
	leave, err := s.awaitTurn(ctx, j.Cluster.Owner, request.Outputs, alive)
	if err != nil {
		return err
	}
	defer leave()
	result, err := s.carry(ctx, stream, j, request, alive)
	if ctx.Err() != nil {
		return status.Error(codes.Unavailable, "the connection has ended")
	}
	if err != nil {
		s.env.Logger.Error("a transfer failed", "job", j.ID(), "error", err)
		return status.Error(codes.Internal, err.Error())
	}
	return stream.Send(&wire.Parcel{Result: result})
}

// awaitTurn waits at the throttle, and lets the worker know that this is no hang.
func (s *schedd) awaitTurn(ctx context.Context, owner string, outputs bool, alive func()) (leave func(), _ error) {
	gate := s.uploads
	if outputs {
		gate = s.downloads
	}
	waiting, over := context.WithCancel(ctx)
	defer over()
	go func() {
		for flow.Pause(waiting, 500*time.Millisecond) {
			alive()
		}
	}()
	return gate.Enter(ctx, owner)
}

func (s *schedd) carry(ctx context.Context, stream wire.ParcelStream, j *queue.Job, request *wire.TransferRequest, alive func()) (*wire.TransferResult, error) {
	task := &wire.Task{Task: &wire.Task_Serve{Serve: &wire.Serve{Plan: planFor(job.Of(j), request), Request: request}}}
	transfer.Bound(task.GetServe().Plan, s.inForce().site.Ceilings, job.Of(j))
	reply, err := s.join(ctx, stream, j.Cluster.Owner, task, alive)
	return &wire.TransferResult{Failure: reply.GetFailure(), LeftBehind: reply.GetLeftBehind()}, err
}

// join has an owner's delegate do a task with the stream's other end as its peer.
func (s *schedd) join(ctx context.Context, stream wire.ParcelStream, owner string, task *wire.Task, alive func()) (*wire.TaskReply, error) {
	user, err := s.accountOf(owner)
	if err != nil {
		return nil, err
	}
	channel, answer, err := s.files.Over(ctx, user, task, alive)
	if err != nil {
		return nil, err
	}
	defer channel.Close()
	go func() {
		_ = wire.Pump(channel, &wire.Parcels{Stream: stream}) // the delegate sees the stream end too soon
		_ = channel.CloseWrite()
	}()
	if err := wire.Pump(&wire.Parcels{Stream: stream}, channel); err != nil && !errors.Is(err, syscall.ECONNRESET) {
		return nil, err
	}
	return answer()
}

func planFor(has job.Attributes, request *wire.TransferRequest) *wire.TransferPlan {
	plan := cmp.Or(transfer.InPlace(has, request.Foreign), transfer.StreamsOf(has))
	if mode := strings.ToUpper(has.Text("ShouldTransferFiles")); !request.StreamsOnly && (mode == "YES" || mode == "IF_NEEDED") {
		plan = transfer.PlanOf(has)
	}
	plan.Foreign = request.Foreign
	return plan
}

// oneAtATime lets several goroutines send on a stream.
type oneAtATime struct {
	wire.ParcelStream
	sending sync.Mutex
}

func (o *oneAtATime) Send(parcel *wire.Parcel) error {
	o.sending.Lock()
	defer o.sending.Unlock()
	return o.ParcelStream.Send(parcel)
}
