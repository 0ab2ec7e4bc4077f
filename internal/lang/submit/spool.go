package submit

import (
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
)

var tenDaysAfterCompletion = sync.OnceValue(func() *classad.Expr {
	return classad.MustParse("JobStatus == 4 && (CompletionDate =?= undefined || CompletionDate == 0 || ((time() - CompletionDate) < 864000))")
})

// leaveInQueue returns the default of leave_in_queue. A spooled job's outputs last only as long as it is in the queue.
func (b *builder) leaveInQueue() *classad.Expr {
	if b.options.Spool {
		return tenDaysAfterCompletion()
	}
	return truth(false)
}

// copyToSpool marks the job for the tool, which sends the file. A dry run's ad, like HTCondor's, has no trace of it.
func (b *builder) copyToSpool() {
	if b.boolean(b.get("copy_to_spool"), false) && !b.options.DryRun {
		if b.host.sealed {
			b.fail(b.get("copy_to_spool"), "the server that reads this cannot reach your executable", "leave the command out")
		}
		b.set("CopyToSpool", truth(true))
	}
}

// checkOnSuccess warns of an ON_SUCCESS that has no effect.
func (b *builder) checkOnSuccess() {
	if when := b.get("when_to_transfer_output"); isAmong(when.text, "ON_SUCCESS") && !b.get("success_exit_code").given() {
		b.warn(when, "without success_exit_code, the outputs come back however the job exits", "add success_exit_code = 0")
	}
}
