package pool

import (
	"context"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Verb is something to do to jobs.
type Verb int

// The verbs. ForceRemove clears jobs that are already removed but still in the queue.
const (
	Hold Verb = iota + 1
	Release
	Remove
	ForceRemove
	Edit
	Suspend
	Continue
	Vacate
	VacateFast
	AddPriority
)

// An Action changes the selected jobs. With no IDs or Owners, it reaches only jobs that the caller may change.
type Action struct {
	Verb Verb
	Selection
	Reason  string      // the schedd supplies the default, and adds "(by user NAME)"
	Subcode int         // for Hold; for AddPriority, the step
	Set     *classad.Ad // for Edit; a protected attribute fails the whole action
	Itemize bool        // fill in Outcome.Jobs
}

// A Result is what an action did to one job. The numbers are HTCondor's.
type Result int

// The results.
const (
	Done Result = iota + 1
	NotFound
	WrongStatus
	AlreadyDone
	Denied
	TooOften      // by SYSTEM_MAX_RELEASES
	KeptSuspended // by its machine's policy
)

// An Outcome counts the jobs by result. Each id that names no job counts once as NotFound.
type Outcome struct {
	Counts [KeptSuspended + 1]int
	Jobs   map[job.ID]Result
}

// Act changes jobs. What it reports as done is on disk.
func (p *Pool) Act(ctx context.Context, action Action) (Outcome, error) {
	request := action.request()
	var reply *wire.Outcome
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		client := wire.NewQueueClient(conn)
		// An action is sent once, since a second try would misreport what the first did.
		// So the waiting for a restarted schedd is done by a question.
		if _, err := client.Describe(ctx, &wire.DescribeRequest{}); err != nil {
			return err
		}
		if reply, err = client.Act(ctx, request); err != nil && !wire.Busy(err) {
			return final{err}
		}
		return err
	})
	outcome := Outcome{Jobs: map[job.ID]Result{}}
	for result := range min(len(reply.GetCounts()), len(outcome.Counts)) {
		outcome.Counts[result] = int(reply.Counts[result])
	}
	for key, result := range reply.GetJobs() {
		outcome.Jobs[job.FromKey(key)] = Result(result)
	}
	return outcome, err
}

func (action Action) request() *wire.Action {
	return &wire.Action{
		Verb: wire.Verb(action.Verb), Selection: action.message(), Reason: action.Reason,
		Subcode: int64(action.Subcode), Set: string(job.Pack(action.Set.All())), Itemize: action.Itemize,
	}
}
