package spool

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// KeepCheckpoint takes a checkpoint from a worker, under a new name beside the current one.
// When it returns, the new one is whole and synced, or it is gone.
func KeepCheckpoint(ctx context.Context, dir, name, current string, plan *wire.TransferPlan, worker io.ReadWriter) (err error) {
	target := filepath.Join(dir, name)
	defer func() {
		if err != nil {
			_ = os.RemoveAll(target) // or else the next checkpoint does
		}
	}()
	if err := cmp.Or(PruneCheckpoints(dir, current), os.MkdirAll(target, 0o700)); err != nil {
		return err
	}
	checkpoint, err := transfer.OpenCheckpoint(target, plan, room(dir))
	if err != nil {
		return err
	}
	defer checkpoint.Close()
	if err := transfer.Receive(ctx, worker, checkpoint, transfer.Receiving{}); err != nil {
		return err
	}
	transfer.SyncDir(dir)
	if cluster := filepath.Dir(dir); current == "" { // then the directories above are new too
		transfer.SyncDir(cluster)
		transfer.SyncDir(filepath.Dir(cluster))
	}
	return checkpoint.Sync(ctx)
}

// PruneCheckpoints removes all of a job's checkpoints but one.
func PruneCheckpoints(dir, keep string) (first error) {
	entries, _ := os.ReadDir(dir) // there may be none yet
	for _, entry := range entries {
		if entry.Name() != keep {
			first = cmp.Or(first, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return first
}
