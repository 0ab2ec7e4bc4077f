package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// An Action is something to do to jobs.
type Action int

// The actions.
const (
	Hold        Action = iota + 1 // stop the job if it runs, and keep it from starting
	Release                       // lift a hold
	Remove                        // stop the job if it runs, and take it out of the queue
	ForceRemove                   // clear a job that is removed but still in the queue
	Suspend                       // freeze a running job, which keeps its slot
	Continue                      // let a suspended job go on
	Vacate                        // ask a running job to stop, and run it again later
	VacateFast                    // the same, but kill it at once
)

var verbs = [...]pool.Verb{
	Hold: pool.Hold, Release: pool.Release, Remove: pool.Remove, ForceRemove: pool.ForceRemove,
	Suspend: pool.Suspend, Continue: pool.Continue, Vacate: pool.Vacate, VacateFast: pool.VacateFast,
}

// Act does something to the selected jobs, and returns how many it changed. Those changes are on disk, even if
// there is an error about other jobs. The reason goes into their ads and events, and may be empty.
//
// A job that is as it should be already is no error. Nor is one whose state does not fit, unless it is named by its own
// id: then it gets a [JobError]. A constraint alone reaches only the jobs that the caller may change. An empty selection is refused.
func (c *Client) Act(ctx context.Context, action Action, jobs Selection, reason string) (changed int, _ error) {
	if action < Hold || int(action) >= len(verbs) {
		return 0, invalid("there is no action %d", action)
	}
	return c.change(ctx, jobs, pool.Action{Verb: verbs[action], Reason: reason})
}

// Edit sets attributes of the selected jobs, running ones too. It reports as [Client.Act] does.
// One that the schedd protects, such as Owner, fails the whole call.
func (c *Client) Edit(ctx context.Context, jobs Selection, attributes *classad.Ad) (changed int, _ error) {
	if attributes.Len() == 0 {
		return 0, invalid("there is no attribute to set")
	}
	return c.change(ctx, jobs, pool.Action{Verb: pool.Edit, Set: attributes})
}

func (c *Client) change(ctx context.Context, jobs Selection, action pool.Action) (changed int, err error) {
	if action.Selection, err = jobs.explicit(); err != nil {
		return 0, err
	}
	action.Itemize = slices.ContainsFunc(action.IDs, func(id job.ID) bool { return id.Proc != job.AllProcs })
	var outcome pool.Outcome
	err = c.use(ctx, func(ctx context.Context, p *pool.Pool) (err error) {
		outcome, err = p.Act(ctx, action)
		return err
	})
	if err != nil {
		return 0, err
	}
	return outcome.Counts[pool.Done], leftAlone(action, outcome)
}

// leftAlone returns the failures of an action: by job for those that it names, and then as counts.
func leftAlone(action pool.Action, outcome pool.Outcome) error {
	causes := [len(outcome.Counts)]error{
		pool.NotFound: errNotQueued, pool.WrongStatus: ErrState, pool.Denied: ErrDenied,
		pool.TooOften:      fault{"released as often as SYSTEM_MAX_RELEASES allows", ErrDenied},
		pool.KeptSuspended: fault{"suspended by its machine's policy, which alone can continue it", ErrState},
	}
	var failures []error
	for _, id := range action.IDs {
		if result := outcome.Jobs[id]; int(result) < len(causes) && causes[result] != nil {
			failures = append(failures, &JobError{JobID(id), causes[result]})
			outcome.Counts[result]--
			delete(outcome.Jobs, id) // it may be named twice
		}
	}
	if action.Verb != pool.Edit {
		causes[pool.WrongStatus] = nil
	}
	for result, count := range outcome.Counts {
		if count > 0 && causes[result] != nil {
			failures = append(failures, fmt.Errorf("%d of the selected: %w", count, causes[result]))
		}
	}
	return errors.Join(failures...)
}
