package policy

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// inputsOverdue is how long after a submit the inputs may take to begin to arrive, before the job says that they have not.
const inputsOverdue = time.Minute

// awaitInputs judges a job that is held until its inputs are spooled. As in HTCondor, no periodic expression applies to it.
func (j *judge) awaitInputs() {
	due := time.Unix(j.has.Int("EnteredCurrentStatus"), 0).Add(inputsOverdue)
	switch {
	case j.has.Text("HoldReason") != job.SpoolingReason:
	case j.has.Now.Before(due):
		j.changesAt(due)
	default:
		var set job.Changes
		set.Text("HoldReason", job.SpoolingReason+": the client that submitted the job has not begun to send them; call Schedd.spool, or remove the job and submit it again")
		j.verdict = Verdict{Action: Edit, Set: set.Packed()}
	}
}
