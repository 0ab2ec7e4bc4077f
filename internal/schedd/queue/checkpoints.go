package queue

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Checkpoint returns the name of the job's last whole checkpoint in the spool, or "".
func (j *Job) Checkpoint() string {
	if name := job.Of(j).Text("SpooledCheckpoint"); filepath.IsLocal(name) {
		return name
	}
	return ""
}

// Checkpointed makes a checkpoint that is whole and synced the one that its job resumes from. It reports
// whether the run that sent it is still the job's.
func (q *Queue) Checkpointed(now time.Time, startd string, request *wire.TransferRequest, name string) bool {
	j := q.resumable(startd, request.Run)
	if j == nil {
		return false
	}
	change := j.edit(now)
	change.Text("SpooledCheckpoint", name)
	change.Delete("CheckpointError")
	if !request.Checkpoint.InPlace && strings.EqualFold(change.was.Text("ShouldTransferFiles"), "IF_NEEDED") {
		change.Text("ShouldTransferFiles", "YES") // its state is in the spool now, and not in its own directory
	}
	if !request.Checkpoint.Evicted {
		number, numbered := change.was.Value("CheckpointNumber").AsInt()
		if numbered {
			number++
		}
		change.Int("CheckpointNumber", number)
		change.Int("JobLastCheckpointTime", now.Unix())
		change.commitTime()
	}
	q.save(now, change.done())
	return true
}

// CheckpointFailed notes why a run's job still has its earlier checkpoint.
func (q *Queue) CheckpointFailed(now time.Time, startd string, id *wire.RunId, why string) {
	if j := q.resumable(startd, id); j != nil {
		change := j.edit(now)
		change.Text("CheckpointError", why)
		q.save(now, change.done())
	}
}

// commitTime counts the run's time since its start or its last checkpoint as not lost.
func (e *edit) commitTime() {
	seconds := min(wallSeconds(e.was), max(e.was.Now.Unix()-e.was.Int("JobLastCheckpointTime"), 0))
	e.count("CommittedTime", seconds)
	e.sum("CommittedSlotTime", float64(seconds)*e.was.Real("MachineAttrSlotWeight0"))
}
