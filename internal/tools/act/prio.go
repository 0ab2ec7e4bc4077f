package act

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// Prio is condor_prio. It prints nothing unless it fails.
func Prio(ctx context.Context, call *cli.Call) error {
	var o options
	var changes []pool.Action
	set := func(use cli.Use) error {
		priority, err := parseInt32(use.Args[0])
		edit := classad.NewAd()
		edit.SetValue("JobPrio", classad.Int(int64(priority)))
		changes = append(changes, pool.Action{Verb: pool.Edit, Set: edit})
		return err
	}
	// A step such as -4 would be taken for a flag.
	if at := slices.IndexFunc(call.Args, isStep); at == 0 || at > 0 && call.Args[at-1] != "-p" {
		step, _ := strconv.Atoi(call.Args[at])
		changes, call.Args = append(changes, pool.Action{Verb: pool.AddPriority, Subcode: step}), slices.Delete(call.Args, at, at+1)
	}
	syntax := cli.Syntax{
		Summary:  "Set the priority of jobs among their owner's, or change it by +N or -N. The highest starts first.",
		Operands: "[+N | -N] [CLUSTER | CLUSTER.PROC | OWNER]...", Operand: o.operand,
		Flags: []cli.Flag{
			{Name: "p", Args: "N", Help: "set the priority", Set: set},
			{Name: "a|ll", Help: "change all the jobs that you may", Set: cli.On(&o.all)},
			query.NameFlag(&o.target), query.PoolFlag("po|ol", &o.target),
		},
	}
	if err := syntax.Parse(call); err != nil {
		return err
	}
	if len(changes) != 1 {
		return errors.New("give one of -p N, +N and -N")
	}
	if o.all == (len(o.IDs)+len(o.Owners) > 0) {
		return errors.New("name the jobs: by id, cluster or owner, or with -a")
	}
	queue, _, err := query.Connect(o.target)
	if err != nil {
		return err
	}
	defer queue.Close()
	change := changes[0]
	change.IDs, change.Owners, change.Itemize = o.IDs, o.Owners, len(o.IDs) > 0
	outcome, err := queue.Act(ctx, change)
	if err != nil {
		return err
	}
	return prioFailures(o.IDs, o.Owners, outcome)
}

func isStep(word string) bool {
	_, err := strconv.ParseInt(word, 10, 32)
	return err == nil && (word[0] == '+' || word[0] == '-')
}

func prioFailures(ids []job.ID, owners []string, outcome pool.Outcome) (failures error) {
	for _, id := range ids {
		if outcome.Jobs[id] == pool.NotFound {
			failures = errors.Join(failures, fmt.Errorf("job %v is not in the queue", id))
		}
	}
	if denied := outcome.Counts[pool.Denied]; denied > 0 {
		failures = errors.Join(failures, fmt.Errorf("%d of the jobs are another user's: permission denied", denied))
	}
	if failures == nil && len(owners) > 0 && outcome.Counts[pool.Done] == 0 {
		return fmt.Errorf("%s has no jobs in the queue", owners[0])
	}
	return failures
}
