// Package act is condor_rm, condor_hold and condor_release, which differ only in their words.
//
// Jobs named by their full ids are acted on as given. Clusters and owners add up, and constraints narrow them.
package act

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// Remove is condor_rm.
func Remove(ctx context.Context, call *cli.Call) error { return run(ctx, call, pool.Remove) }

// Hold is condor_hold.
func Hold(ctx context.Context, call *cli.Call) error { return run(ctx, call, pool.Hold) }

// Release is condor_release.
func Release(ctx context.Context, call *cli.Call) error { return run(ctx, call, pool.Release) }

type options struct {
	query.Selector
	verb              pool.Verb
	reason            string
	subcode           int
	all, long, totals bool
}

func (o *options) syntax(call *cli.Call) cli.Syntax {
	flags := []cli.Flag{
		o.ConstraintFlag(),
		{Name: "a|ll", Help: "act on all the jobs that you may", Set: cli.On(&o.all)},
		{Name: "r|eason", Args: "TEXT", Help: "say why, in the job's ad and its log", Set: cli.Text(&o.reason)},
		{Name: "l|ong", Help: "print the result for each job, as an ad", Set: cli.On(&o.long)},
		{Name: "t|otals", Help: "print the number of jobs with each result", Set: cli.On(&o.totals)},
	}
	switch o.verb {
	case pool.Hold:
		flags = append(flags, cli.Flag{Name: "s|ubcode", Args: "N", Help: "set HoldReasonSubCode", Set: o.setSubcode})
	case pool.Remove:
		flags = append(flags, cli.Flag{Name: "f|orcex", Help: "clear jobs that are removed but still in the queue", Set: func(cli.Use) error {
			o.verb = pool.ForceRemove
			return nil
		}})
	}
	return cli.Syntax{
		Summary: wordsFor(o.verb).summary, Operands: "[CLUSTER | CLUSTER.PROC | OWNER]...", Operand: o.Operand,
		Flags: slices.Concat(flags, []cli.Flag{query.DebugFlag(), query.VersionFlag(call)}, query.Refused("n|ame", "p|ool", "ad|dr")),
	}
}

func (o *options) setSubcode(use cli.Use) error {
	subcode, err := strconv.ParseInt(use.Args[0], 10, 32)
	if o.subcode = int(subcode); err != nil {
		return fmt.Errorf("%q is not a whole number that fits in 32 bits", use.Args[0])
	}
	return nil
}

// A group is jobs that are reported on together.
type group struct {
	pool.Selection
	phrase string // what follows "All jobs"
}

// targets splits the command line into single jobs and groups.
func (o *options) targets() (jobs []job.ID, groups []group, err error) {
	named := len(o.IDs)+len(o.Owners)+len(o.Constraints) > 0
	switch {
	case o.all && named:
		return nil, nil, errors.New("-all cannot be used with ids, owners or a constraint")
	case o.all:
		return nil, []group{{}}, nil
	case !named:
		return nil, nil, errors.New("name the jobs: by id, cluster or owner, or with -constraint or -all")
	}
	var narrowed string
	if o.Constraints != nil {
		if narrowed = strings.Join(o.Constraints, ") && ("); len(o.Constraints) > 1 {
			narrowed = "(" + narrowed + ")"
		}
		narrowed = " matching constraint (" + narrowed + ")"
	}
	seen := map[job.ID]bool{}
	for _, id := range o.IDs {
		switch {
		case seen[id]:
		case id.Proc == job.AllProcs:
			groups = append(groups, group{pool.Selection{IDs: []job.ID{id}, Constraint: o.Constraint}, " in cluster " + id.String() + narrowed})
		default:
			jobs = append(jobs, id)
		}
		seen[id] = true
	}
	for _, owner := range o.Owners {
		groups = append(groups, group{pool.Selection{Owners: []string{owner}, Constraint: o.Constraint}, ` of user "` + owner + `"` + narrowed})
	}
	if groups == nil && o.Constraint != nil {
		groups = []group{{pool.Selection{Constraint: o.Constraint}, narrowed}}
	}
	return jobs, groups, nil
}

func run(ctx context.Context, call *cli.Call, verb pool.Verb) error {
	o := options{verb: verb}
	if err := o.syntax(call).Parse(call); err != nil {
		return err
	}
	jobs, groups, err := o.targets()
	if err != nil {
		return err
	}
	if jobs != nil && o.Constraint != nil {
		fmt.Fprintf(call.Stderr, "%s: warning: -constraint does not narrow jobs that are named by their full ids\n", call.Name)
	}
	queue, _, err := query.Connect()
	if err != nil {
		return err
	}
	defer queue.Close()
	a := actor{options: o, words: wordsFor(o.verb), call: call, queue: queue}
	if jobs != nil {
		err = a.onJobs(ctx, jobs)
	}
	for _, group := range groups {
		if err == nil {
			err = a.onGroup(ctx, group)
		}
	}
	if err == nil && a.failed {
		return cli.Exit(1)
	}
	return err
}

type actor struct {
	options
	words
	call   *cli.Call
	queue  *pool.Pool
	failed bool
}

func (a *actor) act(ctx context.Context, selection pool.Selection, itemize bool) (pool.Outcome, error) {
	outcome, err := a.queue.Act(ctx, pool.Action{
		Verb: a.verb, Selection: selection, Reason: a.reason, Subcode: a.subcode, Itemize: itemize || a.long,
	})
	if err != nil {
		return outcome, err
	}
	out, c := query.Buffer(a.call), outcome.Counts
	switch {
	case a.long:
		fmt.Fprintf(out, "ActionResult = %d\nActionResultType = 1\nJobAction = %d\n", min(c[pool.Done], 1), a.verb)
		for _, id := range slices.SortedFunc(maps.Keys(outcome.Jobs), job.ID.Compare) {
			if id.Proc != job.AllProcs {
				fmt.Fprintf(out, "job_%d_%d = %d\n", id.Cluster, id.Proc, outcome.Jobs[id])
			}
		}
		fmt.Fprintln(out)
	case a.totals:
		fmt.Fprintf(out, "%d Succeeded, 0 Failed, %d Not Found, %d Bad Status, %d Already Done, %d Permission Denied\n",
			c[pool.Done], c[pool.NotFound], c[pool.WrongStatus], c[pool.AlreadyDone], c[pool.Denied])
	}
	return outcome, out.Flush()
}

func (a *actor) onJobs(ctx context.Context, ids []job.ID) error {
	outcome, err := a.act(ctx, pool.Selection{IDs: ids}, true)
	if err != nil {
		return err
	}
	out := query.Buffer(a.call)
	for _, id := range ids {
		if result := cmp.Or(outcome.Jobs[id], pool.NotFound); result == pool.Done {
			fmt.Fprintf(out, "Job %v %s\n", id, a.done)
		} else {
			a.failed = true
			fmt.Fprintf(a.call.Stderr, "Job %v %s\n", id, a.explain(result))
		}
	}
	return out.Flush()
}

func (a *actor) onGroup(ctx context.Context, g group) error {
	outcome, err := a.act(ctx, g.Selection, false)
	if err != nil {
		return err
	}
	var causes []string
	for _, result := range [...]pool.Result{pool.AlreadyDone, pool.WrongStatus, pool.Denied} {
		if count := outcome.Counts[result]; count > 0 {
			causes = append(causes, fmt.Sprintf("%d %s", count, a.explain(result)))
		}
	}
	if outcome.Counts[pool.Done] > 0 && outcome.Counts[pool.Denied] == 0 {
		_, err := fmt.Fprintf(a.call.Stdout, "All jobs%s have been %s\n", g.phrase, a.done)
		return err
	}
	if a.all && causes == nil {
		totals, err := a.queue.Totals(ctx, pool.Selection{})
		if err != nil {
			return err
		}
		if totals.Mine.Total() == 0 {
			fmt.Fprintf(a.call.Stderr, "%s: you have no jobs in the queue\n", a.call.Name)
			return nil
		}
	}
	a.failed = true
	fmt.Fprintf(a.call.Stderr, "Couldn't find/%s all jobs%s: %s\n", a.infinitive, g.phrase, cmp.Or(strings.Join(causes, ", "), "there are none"))
	return nil
}
