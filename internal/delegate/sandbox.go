package delegate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func stage(ctx context.Context, request *wire.Stage) *wire.TaskReply {
	staged, err := fillSandbox(ctx, request)
	if err != nil {
		err = fmt.Errorf("the transfer of input files failed: %w", err)
	}
	return &wire.TaskReply{Staged: staged, Failure: failure(job.HoldInputTransfer, err)}
}

func fillSandbox(ctx context.Context, request *wire.Stage) (*wire.Staged, error) {
	staged := &wire.Staged{}
	err := errors.Join(
		os.WriteFile(filepath.Join(request.Scratch, transfer.JobAdName), request.JobAd, 0o644),
		os.WriteFile(filepath.Join(request.Scratch, transfer.MachineAdName), request.MachineAd, 0o644))
	if err != nil || request.Plan == nil {
		return staged, err
	}
	sandbox, err := transfer.OpenSandbox(request.Scratch, request.Plan)
	if err != nil {
		return staged, err
	}
	defer sandbox.Close()
	if staged.Bytes, err = transfer.SendInputs(ctx, request.Plan, sandbox); err != nil || request.Plan.Listed {
		return staged, err
	}
	staged.Files, err = transfer.Stamps(request.Scratch)
	return staged, err
}

func collect(ctx context.Context, request *wire.Collect) *wire.TaskReply {
	landing := transfer.NewLanding(request.Plan)
	sent, err := transfer.SendOutputs(ctx, request.Scratch, request.Plan, request.Staged.GetFiles(), landing)
	if synced := landing.Sync(); err == nil {
		err = synced
	}
	if err != nil {
		err = fmt.Errorf("the transfer of output files failed: %w", err)
	}
	return &wire.TaskReply{
		Usage:      &wire.Usage{BytesOut: sent.Bytes, DiskKb: diskKB(request.Scratch)},
		LeftBehind: sent.LeftBehind, Failure: failure(job.HoldOutputTransfer, err),
	}
}

// diskKB returns the size of all that can be read under a directory.
func diskKB(dir string) int64 {
	var bytes int64
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return (bytes + 1023) / 1024
}

// empty removes all that is in a scratch directory, whatever modes the job left on it. It follows no link.
func empty(scratch string) error {
	if removeContents(scratch) == nil {
		return nil
	}
	// The walk visits a directory before it reads it, which is just when it has to be opened up.
	_ = filepath.WalkDir(scratch, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal will say what still resists
		}
		return nil
	})
	return removeContents(scratch)
}

func removeContents(dir string) error {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // the job has removed or replaced it, and there is nothing in it to remove
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if failed := os.RemoveAll(filepath.Join(dir, entry.Name())); err == nil {
			err = failed
		}
	}
	return err
}
