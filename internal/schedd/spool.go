package schedd

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/keeper"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func (s *schedd) openSpool(ctx context.Context) (err error) {
	s.spool, err = keeper.New(ctx, s.env.Dirs.Spool, s.env.Shared, int(s.lastCluster.Load()), keeper.Edges{
		Account: s.accountOf, Do: s.inSpool, Logger: s.env.Logger,
		Queued: func(ctx context.Context, owner string) (keeper.Queued, error) {
			return s.queued(ctx, queue.Selection{Owners: []string{owner}})
		},
	})
	s.writer.spool = s.spool
	return err
}

func (s *schedd) queued(ctx context.Context, selection queue.Selection) (keeper.Queued, error) {
	var found keeper.Queued
	if err := s.writer.do(ctx, func(t *turn) {
		found.Jobs, found.Factories = t.queue.Snapshot(selection, 0), t.queue.Factories(selection)
	}); err != nil {
		return keeper.Queued{}, err
	}
	return found, nil
}

func spoolTask(task *wire.SpoolTask) *wire.Task {
	return &wire.Task{Task: &wire.Task_Spool{Spool: task}}
}

// inSpool has an owner's delegate take a step that has no peer.
func (s *schedd) inSpool(ctx context.Context, owner string, task *wire.SpoolTask) (*wire.TaskReply, error) {
	user, err := s.accountOf(owner)
	if err != nil {
		return nil, err
	}
	return succeeded(s.files.Do(ctx, user, delegate.Call{Task: spoolTask(task)}))
}

func succeeded(reply *wire.TaskReply, err error) (*wire.TaskReply, error) {
	if err == nil && reply.Failure != nil {
		err = errors.New(reply.Failure.Reason)
	}
	return reply, err
}

// excuseSpooledLog counts events as delivered whose log has left the spool with its jobs.
func (s *schedd) excuseSpooledLog(owner, path string, reply *wire.TaskReply) *wire.TaskReply {
	if reply.GetFailure().GetSubcode() == int32(syscall.ENOENT) && s.spool.Within(owner, path) {
		return &wire.TaskReply{}
	}
	return reply
}

// tidySpool drops the files that a commit has made useless.
func (t *turn) tidySpool() {
	for _, j := range t.batch.Archived {
		if t.spool.Holds(j.Cluster) {
			t.discard(j.Cluster.Owner, j.ID())
		}
	}
	for _, factory := range t.batch.Factories {
		if factory.Closed && t.spool.Holds(factory.Cluster) {
			t.discard(factory.Cluster.Owner, job.ID{Cluster: factory.Cluster.ID, Proc: job.AllProcs})
		}
	}
	for _, record := range t.batch.Saved {
		if j := record.Job; j.Status == job.Completed && t.spool.Holds(j.Cluster) && j.Checkpoint() != "" {
			t.spool.Discard(j.Cluster.Owner, spool.CheckpointsDir(j.ID()))
		}
	}
}

// discard drops the files of a job, or a whole cluster, unless it is in the queue. It must follow the commit.
func (t *turn) discard(owner string, id job.ID) {
	if !t.queue.Has(job.ID{Cluster: id.Cluster, Proc: job.AllProcs}) {
		t.spool.Discard(owner, spool.ClusterDir(id.Cluster))
	} else if !t.queue.Has(id) {
		t.spool.Discard(owner, spool.JobDir(id), spool.CheckpointsDir(id))
	}
}

// discardUnqueued is for whoever has stored files and does not know whether their jobs are in the queue.
func (s *schedd) discardUnqueued(ctx context.Context, owner string, ids ...job.ID) {
	// If this cannot be posted the schedd is stopping, and the next one sweeps.
	_ = s.writer.post(context.WithoutCancel(ctx), command{run: func(t *turn) {
		t.after = append(t.after, func() {
			for _, id := range ids {
				t.discard(owner, id)
			}
		})
	}})
}

// Fetch sends a spooled job's outputs, or its log. Which files those are follows from the job's id and its ad.
func (s *schedd) Fetch(request *wire.FetchRequest, stream grpc.ServerStreamingServer[wire.Parcel]) error {
	ctx, id := stream.Context(), job.FromKey(request.Job)
	found, err := s.queued(ctx, queue.Selection{IDs: []job.ID{id}})
	if err != nil {
		return err
	}
	if len(found.Jobs) != 1 || found.Jobs[0].ID() != id {
		return status.Error(codes.NotFound, "it is not in the queue")
	}
	j, owner := found.Jobs[0], found.Jobs[0].Cluster.Owner
	if caller := access.CallerOf(ctx); owner != caller.Owner && !caller.Self && !caller.Superuser {
		return status.Errorf(codes.PermissionDenied, "it belongs to %s", owner)
	}
	if j.AwaitsInputs() && !request.Log {
		return status.Error(codes.FailedPrecondition, "it has no outputs, since its inputs have not been spooled yet")
	}
	task := &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_SEND_OUTPUTS, Plan: transfer.PlanOf(job.Of(j))}
	task.Plan.Iwd = filepath.Join(s.spool.Area(owner), spool.JobDir(id))
	if log := j.Log(); request.Log {
		if task.Dir = filepath.Dir(task.Plan.Iwd); filepath.Dir(log) != task.Dir {
			return status.Error(codes.FailedPrecondition, "its log is not in the spool")
		}
		task.Step, task.Names = wire.SpoolStep_SPOOL_SEND_LOG, []string{filepath.Base(log)}
		patient, cancel := context.WithTimeout(ctx, logPatience)
		defer cancel()
		s.logs.Settle(patient, owner, map[string]bool{log: true})
	}
	reply, err := s.join(ctx, sendOnly{stream}, owner, spoolTask(task), nil)
	if err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	return stream.Send(&wire.Parcel{Result: &wire.TransferResult{Failure: reply.Failure}})
}

type sendOnly struct {
	grpc.ServerStreamingServer[wire.Parcel]
}

func (sendOnly) Recv() (*wire.Parcel, error) { return nil, io.EOF }
