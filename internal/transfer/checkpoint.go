package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Checkpoints reports whether a job saves its state by exiting, to be started again.
func Checkpoints(has job.Attributes) bool {
	return has.Bool("WantFTOnCheckpoint", !has.Value("SuccessCheckpointExitCode").IsUndefined())
}

// SavedOnEviction reports whether a job's outputs are kept for its next run when it is evicted.
func SavedOnEviction(has job.Attributes) bool {
	return strings.EqualFold(has.Text("WhenToTransferOutput"), "ON_EXIT_OR_EVICT")
}

// CheckpointOf returns the plan whose outputs make up a job's checkpoint, given the plan of its run.
// The files keep their paths, so that the next run finds them where this one left them.
func CheckpointOf(has job.Attributes, run *wire.TransferPlan, inPlace bool) *wire.TransferPlan {
	plan := &wire.TransferPlan{
		Iwd: run.GetIwd(), Executable: run.GetExecutable(), Stdout: run.GetStdout(), Stderr: run.GetStderr(),
		Listed: run.GetListed(), Outputs: run.GetOutputs(), PreservePaths: true,
	}
	if inPlace {
		plan.Listed, plan.Outputs = true, nil
	} else if Checkpoints(has) && !has.Value("TransferCheckpoint").IsUndefined() {
		plan.Listed, plan.Outputs = true, slashedList(paths.StyleOf(has.Text("Iwd")), has.Text("TransferCheckpoint"))
	}
	return plan
}

// SendCheckpoint sends a checkpoint from a sandbox. Unlike outputs, it is of no use in part.
func SendCheckpoint(ctx context.Context, scratch string, plan *wire.TransferPlan, before map[string]*wire.Stamp, sink Sink) (bytes int64, _ error) {
	for _, item := range plan.Outputs {
		if _, err := os.Lstat(Resolve(scratch, item)); errors.Is(err, fs.ErrNotExist) {
			return 0, fmt.Errorf("the job has not created %s, which is listed to be part of it: %w", item, osfile.Cause(scratch, err))
		}
	}
	sent, err := SendOutputs(ctx, scratch, plan, before, sink)
	return sent.Bytes, err
}

// A Checkpoint is the sink that keeps a checkpoint in a directory. It takes only what the plan allows.
type Checkpoint struct {
	*Sandbox
	allowed *wire.TransferPlan
	listed  map[string]bool
	room    func(bytes int64) error
	written Written
}

// OpenCheckpoint returns the sink that fills an empty directory. It asks room before each file.
func OpenCheckpoint(dir string, plan *wire.TransferPlan, room func(bytes int64) error) (*Checkpoint, error) {
	sandbox, err := openSandbox(dir, &wire.TransferPlan{PreservePaths: true}, newNamer(paths.Local, renameSaved))
	return &Checkpoint{Sandbox: sandbox, allowed: plan, listed: listedOutputs(plan), room: room}, err
}

// Put adds a file or a directory.
func (c *Checkpoint) Put(ctx context.Context, entry Entry, content io.Reader) error {
	name := path.Join(arrival(c.plan, entry.Item), entry.Below)
	if !c.allows(entry, name) {
		return fmt.Errorf("%q is not part of the job's checkpoint: %w", path.Join(entry.Item, entry.Below), syscall.EPERM)
	}
	if err := c.room(entry.Size); err != nil {
		return err
	}
	c.written.Add(c.root.Name(), name, entry.Size)
	return c.Sandbox.Put(ctx, entry, content)
}

func (c *Checkpoint) allows(entry Entry, name string) bool {
	switch plain := entry.Below == "" && !entry.Mode.IsDir(); {
	case plain && slices.Contains(streams(c.allowed), entry.Item):
		return true
	case c.allowed.Listed:
		return c.listed[entry.Item] && (entry.Below == "" || isClean(entry.Below) && !isSystemFile(c.allowed, name))
	default:
		return plain && isClean(entry.Item) && path.Base(entry.Item) == entry.Item && !isSystemFile(c.allowed, name)
	}
}

// Sync makes all that was put durable.
func (c *Checkpoint) Sync(ctx context.Context) error { return c.written.Sync(ctx) }
