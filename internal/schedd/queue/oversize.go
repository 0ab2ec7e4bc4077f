package queue

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// holdIfOversize holds a new job whose inputs are already past its ceiling.
func (a *Admission) holdIfOversize(j *Job) *Job {
	has := job.Of(j)
	most, bounded := a.site.Ceilings.InputMB(has)
	if !bounded || j.IsCompanion() || j.Status != job.Idle {
		return j
	}
	size := has.Int("TransferInputSizeMB")
	if !has.Bool("TransferExecutable", true) { // it is counted all the same
		size = min(size, (has.Int("DiskUsage")-has.Int("ExecutableSize")+1023)/1024)
	}
	if size <= most {
		return j
	}
	change := j.edit(a.now)
	change.hold(job.HoldInputTooLarge, 0, fmt.Sprintf("Its inputs come to %d MiB, which is past the limit of %d MiB; raise max_transfer_input_mb", size, most))
	return change.done()
}
