package schedd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A checkpointCall is a worker's call to save a run's checkpoint, or to have the last one.
type checkpointCall struct {
	*schedd
	stream  wire.ParcelStream
	request *wire.TransferRequest
	startd  string
	job     *queue.Job
	dir     string // of the job's checkpoints
}

// checkpoint answers a refusal with a result, so that the worker does not try again.
func (s *schedd) checkpoint(ctx context.Context, stream wire.ParcelStream, request *wire.TransferRequest) error {
	c := &checkpointCall{schedd: s, stream: stream, request: request, startd: startdOf(ctx)}
	reply, err := c.serve(ctx)
	switch _, worded := status.FromError(err); {
	case errors.Is(err, errNoSuchRun):
		reply = &wire.TaskReply{Failure: &wire.Failure{Reason: status.Convert(err).Message()}}
	case !worded:
		s.env.Logger.Error("a checkpoint's transfer failed", "job", job.FromKey(request.Run.GetJob()), "error", err)
		return status.Error(codes.Internal, err.Error())
	case err != nil:
		return err
	}
	return stream.Send(&wire.Parcel{Result: &wire.TransferResult{Failure: reply.Failure}})
}

// serve takes the calls about one job one at a time, since each removes what the job's ad does not name.
func (c *checkpointCall) serve(ctx context.Context) (reply *wire.TaskReply, err error) {
	worker, err := c.find(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer context.AfterFunc(worker.ctx, cancel)()
	defer func() {
		if ctx.Err() != nil {
			err = status.Error(codes.Unavailable, "the connection has ended")
		}
		cancel()
	}()
	unlock, err := c.checkpointing.lock(ctx, c.job.ID())
	if err != nil {
		return nil, err
	}
	defer unlock()
	leave, err := c.awaitTurn(ctx, c.job.Cluster.Owner, !c.request.Checkpoint.Restore, c.alive)
	if err != nil {
		return nil, err
	}
	defer leave()
	if _, err := c.find(ctx); err != nil { // as it is after the wait
		return nil, err
	}
	if c.request.Checkpoint.Restore {
		return c.restore(ctx)
	}
	return c.save(ctx)
}

func (c *checkpointCall) alive() { _ = c.stream.Send(&wire.Parcel{}) } // a failure shows in the transfer itself

func (c *checkpointCall) find(ctx context.Context) (*connection, error) {
	var j *queue.Job
	var worker *connection
	if err := c.writer.do(ctx, func(t *turn) { j, worker = t.queue.Resumable(c.startd, c.request.Run), t.workers[c.startd] }); err != nil {
		return nil, err
	}
	if j == nil {
		return nil, errNoSuchRun
	}
	if worker == nil { // the call has overtaken its startd's hello
		return nil, status.Error(codes.Unavailable, "this machine is not connected yet")
	}
	c.job, c.dir = j, filepath.Join(c.spool.Area(j.Cluster.Owner), spool.CheckpointsDir(j.ID()))
	return worker, nil
}

func (c *checkpointCall) restore(ctx context.Context) (*wire.TaskReply, error) {
	if c.job.Checkpoint() == "" {
		return &wire.TaskReply{Failure: &wire.Failure{Reason: "the job's SpooledCheckpoint names none"}}, nil
	}
	task := &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_SEND_KEPT, Dir: c.dir, Names: []string{c.job.Checkpoint()}}
	return c.join(ctx, c.stream, c.job.Cluster.Owner, spoolTask(task), c.alive)
}

// save takes the files, then commits their name, and only then drops the checkpoint before.
func (c *checkpointCall) save(ctx context.Context) (*wire.TaskReply, error) {
	has, owner, id, how := job.Of(c.job), c.job.Cluster.Owner, c.job.ID(), c.request.Checkpoint
	if !transfer.Checkpoints(has) && (!how.Evicted || !transfer.SavedOnEviction(has)) {
		return &wire.TaskReply{Failure: &wire.Failure{Reason: "the job's description asks for no checkpoints"}}, nil
	}
	if err := c.spool.Open(ctx, owner, id.Cluster); err != nil {
		return nil, err
	}
	defer c.discardUnqueued(ctx, owner, id)
	name := fmt.Sprintf("run%d.%.8s", c.request.Run.Attempt, rand.Text())
	task := &wire.SpoolTask{
		Step: wire.SpoolStep_SPOOL_KEEP_CHECKPOINT, Dir: c.dir, Names: []string{name, c.job.Checkpoint()},
		Plan: transfer.CheckpointOf(has, transfer.PlanOf(has), how.InPlace),
	}
	reply, err := c.join(ctx, c.stream, owner, spoolTask(task), c.alive)
	if err != nil {
		return nil, err
	}
	if failure := reply.Failure; failure != nil {
		if spool.Full(failure.Subcode) {
			c.env.Logger.Warn("a job keeps its earlier checkpoint", "job", id, "reason", failure.Reason)
			err = c.writer.doForRun(ctx, func(t *turn) { t.queue.CheckpointFailed(t.now, c.startd, c.request.Run, failure.Reason) })
		}
		return reply, err
	}
	var current bool
	if err := c.writer.doForRun(ctx, func(t *turn) { current = t.queue.Checkpointed(t.now, c.startd, c.request, name) }); err != nil {
		return nil, err // it may commit yet, so both stay
	}
	if !current {
		name, err = c.job.Checkpoint(), errNoSuchRun
	}
	prune := &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_PRUNE_CHECKPOINTS, Dir: c.dir, Names: []string{name}}
	if _, failed := c.inSpool(context.WithoutCancel(ctx), owner, prune); failed != nil {
		c.env.Logger.Warn("an old checkpoint stays until the next", "job", id, "error", failed)
	}
	return reply, err
}

// jobLocks has a lock for each job. The zero value is ready.
type jobLocks struct{ held sync.Map }

func (l *jobLocks) lock(ctx context.Context, id job.ID) (unlock func(), _ error) {
	released := make(chan struct{})
	for {
		holder, taken := l.held.LoadOrStore(id, released)
		if !taken {
			return func() { l.held.Delete(id); close(released) }, nil
		}
		select {
		case <-holder.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
