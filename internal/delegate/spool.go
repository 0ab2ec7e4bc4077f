package delegate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// spoolStep does a step on spooled files or a checkpoint. The daemon that asked words the failure.
func spoolStep(ctx context.Context, task *wire.SpoolTask, peer io.ReadWriter) *wire.TaskReply {
	reply, dir, names := &wire.TaskReply{Usage: &wire.Usage{}}, task.Dir, task.Names
	// A stream that is not ended tells the peer that it has not had everything.
	send := func(all func(transfer.Sink) error) error {
		stream := transfer.NewStream(peer, nil)
		if err := all(stream); err != nil {
			return err
		}
		return stream.End()
	}
	err := errors.ErrUnsupported
	switch task.Step {
	case wire.SpoolStep_SPOOL_UNPACK:
		err = spool.Unpack(ctx, dir, names[0], peer)
	case wire.SpoolStep_SPOOL_PLACE:
		err = spool.Place(dir, names[0], names[1:])
	case wire.SpoolStep_SPOOL_EXPECT:
		err = spool.Expect(dir, names)
	case wire.SpoolStep_SPOOL_PLACE_JOBS:
		err = spool.PlaceJobs(dir, names[0], names[1:])
	case wire.SpoolStep_SPOOL_LIST:
		reply.Names, err = spool.List(dir)
	case wire.SpoolStep_SPOOL_REMOVE:
		err = spool.Remove(dir, names, func(path string) error { return cmp.Or(osfile.Empty(path), os.RemoveAll(path)) })
	case wire.SpoolStep_SPOOL_SEND_OUTPUTS:
		err = send(func(to transfer.Sink) error { return spool.SendOutputs(ctx, task.Plan, to) })
	case wire.SpoolStep_SPOOL_SEND_LOG:
		err = send(func(to transfer.Sink) error {
			return transfer.SendFile(ctx, filepath.Join(dir, names[0]), names[0], to)
		})
	case wire.SpoolStep_SPOOL_KEEP_CHECKPOINT:
		err = spool.KeepCheckpoint(ctx, dir, names[0], names[1], task.Plan, peer)
	case wire.SpoolStep_SPOOL_PRUNE_CHECKPOINTS:
		err = spool.PruneCheckpoints(dir, names[0])
	case wire.SpoolStep_SPOOL_SEND_KEPT:
		err = send(func(to transfer.Sink) error { return transfer.SendTree(ctx, filepath.Join(dir, names[0]), to) })
	case wire.SpoolStep_SPOOL_SEND_CHECKPOINT:
		err = send(func(to transfer.Sink) (err error) {
			reply.Usage.BytesOut, err = transfer.SendCheckpoint(ctx, dir, task.Plan, task.Staged.GetFiles(), to)
			return err
		})
	case wire.SpoolStep_SPOOL_RESTORE:
		reply.Usage.BytesIn, err = restore(ctx, dir, peer)
	}
	reply.Failure = failure(0, err)
	return reply
}

func restore(ctx context.Context, scratch string, peer io.ReadWriter) (bytes int64, _ error) {
	sandbox, err := transfer.OpenSandbox(scratch, &wire.TransferPlan{})
	if err != nil {
		return 0, err
	}
	defer sandbox.Close()
	err = transfer.Receive(ctx, peer, sandbox, transfer.Receiving{})
	return sandbox.Bytes, err
}
