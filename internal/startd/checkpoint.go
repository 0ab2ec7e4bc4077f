package startd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Each checkpoint is a commit for the schedd. After a burst, a job's restarts are spaced out.
const (
	checkpointBurst = 10
	checkpointPace  = time.Second
)

// A history is what a run remembers from one start of its program to the next. It is for the run's goroutine.
type history struct {
	appends bool        // the standard streams hold what came before
	earlier *wire.Usage // of the starts that have ended
	paced   time.Time   // when the checkpoints so far would have been due
	failed  bool        // so ON_SUCCESS wants no outputs
	// unsaved is why an eviction has left the job with no new checkpoint, if that is reason to hold it.
	unsaved *wire.Failure
}

// carryOn runs the program from the job's last checkpoint, and again each time it exits to take one.
func (r *run) carryOn(dir string, staged *wire.Staged, finished *wire.Finished) error {
	has := job.Of(r.Job)
	if err := r.resume(has, finished); err != nil || finished.Failure != nil {
		return err
	}
	for {
		err := r.runOnce(dir, finished)
		if finished.Failure != nil || finished.Exit == nil {
			return err
		}
		finished.Usage = r.withEarlier(finished.Usage)
		if !isCheckpoint(has, finished.Exit) {
			if r.history.failed = wantsNoOutputs(has, finished.Exit); err != nil && r.asked.Err() != nil && transfer.SavedOnEviction(has) {
				r.saveOnEviction(staged, finished)
			}
			return err
		}
		finished.Exit = nil // it is not the job's end
		if err := r.checkpoint(staged, finished); err != nil || finished.Failure != nil {
			return err
		}
		r.history.appends, r.history.earlier = true, proto.CloneOf(finished.Usage)
		flow.Pause(r.asked, r.history.pause(time.Now()))
	}
}

func isCheckpoint(has job.Attributes, exit *wire.Exit) bool {
	if !transfer.Checkpoints(has) || exit.BySignal != has.Bool("SuccessCheckpointExitBySignal", false) {
		return false
	}
	wanted := has.Value("SuccessCheckpointExitCode")
	if exit.BySignal {
		wanted = has.Value("SuccessCheckpointExitSignal")
	}
	code, ok := wanted.AsInt()
	return ok && code == int64(exit.Code)
}

func wantsNoOutputs(has job.Attributes, exit *wire.Exit) bool {
	if !strings.EqualFold(has.Text("WhenToTransferOutput"), "ON_SUCCESS") {
		return false
	}
	success, defined := has.Value("JobSuccessExitCode").AsInt()
	return defined && (exit.BySignal || int64(exit.Code) != success)
}

// pause counts a checkpoint, and returns how long to wait before the next start.
func (h *history) pause(now time.Time) time.Duration {
	if earliest := now.Add(-checkpointBurst * checkpointPace); h.paced.Before(earliest) {
		h.paced = earliest
	}
	h.paced = h.paced.Add(checkpointPace)
	return max(h.paced.Sub(now), 0)
}

// withEarlier turns the usage of the latest start into that of the whole run.
func (r *run) withEarlier(usage *wire.Usage) *wire.Usage {
	earlier := r.history.earlier
	usage.UserMicros += earlier.GetUserMicros()
	usage.SystemMicros += earlier.GetSystemMicros()
	usage.PeakMemoryKb, usage.DiskKb = max(usage.PeakMemoryKb, earlier.GetPeakMemoryKb()), max(usage.DiskKb, earlier.GetDiskKb())
	return usage
}

// resume lays the job's checkpoint, if it has one, over its inputs.
func (r *run) resume(has job.Attributes, finished *wire.Finished) error {
	if has.Text("SpooledCheckpoint") == "" {
		return nil
	}
	r.history.appends = transfer.Checkpoints(has) || !has.Bool("EraseOutputAndErrorOnRestart", true)
	if r.setup.stage.Plan == nil {
		return nil
	}
	task := &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_RESTORE, Checkpoint: &wire.Checkpointing{Restore: true}}
	failure, err := r.moveCheckpoint(r.asked, task, r.pull, finished)
	if failure != nil {
		finished.Failure = &wire.Failure{Code: int32(job.HoldInputTransfer), Subcode: failure.Subcode, Reason: fmt.Sprintf(
			`the job's checkpoint could not be restored: %s. To start afresh, use condor_qedit to set SpooledCheckpoint to undefined`, failure.Reason)}
	}
	return err
}

// checkpoint saves what the program has exited to have saved. A job goes on if the spool is full, since
// its sandbox is worth more than the checkpoint; the schedd has noted the cause in its ad.
func (r *run) checkpoint(staged *wire.Staged, finished *wire.Finished) error {
	failure, err := r.save(staged, false, finished)
	if failure != nil && !spool.Full(failure.Subcode) {
		finished.Failure = &wire.Failure{Code: int32(job.HoldCannotCheckpoint), Subcode: -1, Reason: "the job's checkpoint could not be saved: " + failure.Reason}
	}
	return err
}

func (r *run) saveOnEviction(staged *wire.Staged, finished *wire.Finished) {
	failure, err := r.save(staged, true, finished)
	if err != nil {
		r.link.env.Logger.Warn("an evicted job's files were not saved", "job", job.FromKey(r.ID.Job), "reason", err)
	} else if failure != nil && !spool.Full(failure.Subcode) && r.forced.Err() == nil {
		r.history.unsaved = &wire.Failure{Code: int32(job.HoldOutputTransfer), Subcode: failure.Subcode, Reason: fmt.Sprintf(
			"Error from %s: the job was evicted, and its state could not be saved: %s", job.Of(r.Slot).Text("Name"), failure.Reason)}
	}
}

// save sends a checkpoint. A run that is being stopped has the rest of its grace for that, unless its job is removed.
func (r *run) save(staged *wire.Staged, evicted bool, finished *wire.Finished) (*wire.Failure, error) {
	removed := func() bool { stop := r.stopped.Load(); return stop != nil && stop.Status == job.Removed }
	if r.forced.Err() != nil || removed() {
		return nil, r.asked.Err()
	}
	ctx, cancel := context.WithCancel(r.forced)
	defer cancel()
	defer context.AfterFunc(r.asked, func() {
		if removed() {
			cancel()
		}
	})()
	return r.moveCheckpoint(ctx, &wire.SpoolTask{
		Step: wire.SpoolStep_SPOOL_SEND_CHECKPOINT, Plan: transfer.CheckpointOf(job.Of(r.Job), r.setup.stage.Plan, r.inPlace()), Staged: staged,
		Checkpoint: &wire.Checkpointing{Evicted: evicted, InPlace: r.inPlace()},
	}, push, finished)
}

// moveCheckpoint always goes through the schedd, which alone knows whether this is still the job's run.
func (r *run) moveCheckpoint(ctx context.Context, task *wire.SpoolTask, carry carrier, finished *wire.Finished) (*wire.Failure, error) {
	task.Dir = r.setup.stage.Scratch
	watch := r.watch("The transfer of its checkpoint is not moving")
	reply, err := r.exchange(ctx, &wire.Task{Task: &wire.Task_Spool{Spool: task}}, watch.moved, carry)
	finished.Usage.BytesIn += reply.GetUsage().GetBytesIn()
	finished.Usage.BytesOut += reply.GetUsage().GetBytesOut()
	if watch.end() && err == nil && r.asked.Err() == nil {
		err = r.regainSlot()
	}
	return reply.GetFailure(), err
}
