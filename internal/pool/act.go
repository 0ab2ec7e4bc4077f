package pool

import (
	"context"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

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
