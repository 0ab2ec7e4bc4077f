// Package act is condor_rm, condor_hold, condor_release and their kin, which differ only in their words.
//
// Jobs named by their full ids are acted on as given. Clusters and owners add up, and constraints narrow them.
package act

import (
	"cmp"
	"context"
	"fmt"
	"io"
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

// Suspend is condor_suspend.
func Suspend(ctx context.Context, call *cli.Call) error { return run(ctx, call, pool.Suspend) }

// Continue is condor_continue.
func Continue(ctx context.Context, call *cli.Call) error { return run(ctx, call, pool.Continue) }

// Vacate is condor_vacate_job.
func Vacate(ctx context.Context, call *cli.Call) error { return run(ctx, call, pool.Vacate) }

type options struct {
	query.Selector
	target            pool.Target
	groups            []group // the clusters and owners, in the order given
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
	case pool.Vacate:
		flags = append(flags, cli.Flag{Name: "f|ast", Help: "kill them without asking first", Set: func(cli.Use) error {
			o.verb = pool.VacateFast
			return nil
		}})
	case pool.Remove:
		flags = append(flags, cli.Flag{Name: "f|orcex", Help: "clear jobs that are removed but still in the queue", Set: func(cli.Use) error {
			o.verb = pool.ForceRemove
			return nil
		}})
	}
	return cli.Syntax{
		Summary: wordsFor(o.verb).summary, Operands: "[CLUSTER | CLUSTER.PROC | OWNER]...", Operand: o.operand,
		Flags: slices.Concat(flags, []cli.Flag{query.DebugFlag(), query.VersionFlag(call), query.NameFlag(&o.target), query.PoolFlag("p|ool", &o.target)}, query.Refused("ad|dr")),
	}
}

func (o *options) setSubcode(use cli.Use) (err error) {
	o.subcode, err = parseInt32(use.Args[0])
	return err
}

func parseInt32(word string) (int, error) {
	n, err := strconv.ParseInt(word, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number that fits in 32 bits", word)
	}
	return int(n), nil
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
	queue, _, err := query.Connect(o.target)
	if err != nil {
		return err
	}
	defer queue.Close()
	a := actor{options: o, words: wordsFor(o.verb), call: call, queue: queue}
	if jobs != nil {
		err = a.onJobs(ctx, jobs)
	}
	if err == nil && groups != nil {
		err = a.onGroups(ctx, groups)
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
	return a.queue.Act(ctx, pool.Action{Verb: a.verb, Selection: selection, Reason: a.reason, Subcode: a.subcode, Itemize: itemize})
}

// details prints what -long or -totals asks for.
func (a *actor) details(out io.Writer, outcome pool.Outcome) {
	switch c := outcome.Counts; {
	case a.long:
		fmt.Fprintf(out, "ActionResult = %d\nActionResultType = 1\nJobAction = %d\n", min(c[pool.Done], 1), a.number)
		for _, id := range slices.SortedFunc(maps.Keys(outcome.Jobs), job.ID.Compare) {
			if id.Proc != job.AllProcs {
				fmt.Fprintf(out, "job_%d_%d = %d\n", id.Cluster, id.Proc, outcome.Jobs[id])
			}
		}
		fmt.Fprintln(out)
	case a.totals:
		fmt.Fprintf(out, "%d Succeeded, 0 Failed, %d Not Found, %d Bad Status, %d Already Done, %d Permission Denied\n",
			c[pool.Done], c[pool.NotFound], c[pool.WrongStatus]+c[pool.KeptSuspended], c[pool.AlreadyDone], c[pool.Denied]+c[pool.TooOften])
	}
}

func (a *actor) onJobs(ctx context.Context, ids []job.ID) error {
	outcome, err := a.act(ctx, pool.Selection{IDs: ids}, true)
	if err != nil {
		return err
	}
	out := query.Buffer(a.call)
	a.details(out, outcome)
	for _, id := range ids {
		if result := outcome.Jobs[id]; result == pool.Done {
			fmt.Fprintf(out, "Job %v %s\n", id, a.done)
		} else {
			a.failed = true
			fmt.Fprintf(a.call.Stderr, "Job %v %s\n", id, a.explain(result))
		}
	}
	return out.Flush()
}

// onGroups acts on each group by itself, to learn which changed nothing, and reports on them as one.
func (a *actor) onGroups(ctx context.Context, groups []group) error {
	sum := pool.Outcome{Jobs: map[job.ID]pool.Result{}}
	for _, g := range groups {
		g.Constraint = a.Constraint
		outcome, err := a.act(ctx, g.Selection, a.long)
		if err == nil && (outcome.Counts[pool.Done] == 0 || outcome.Counts[pool.Denied] > 0) {
			err = a.complain(ctx, g, outcome)
		}
		if err != nil {
			return err
		}
		for result, count := range outcome.Counts {
			sum.Counts[result] += count
		}
		for id, result := range outcome.Jobs {
			sum.Jobs[id] = cmp.Or(sum.Jobs[id], result)
		}
	}
	out := query.Buffer(a.call)
	a.details(out, sum)
	if sum.Counts[pool.Done] > 0 {
		fmt.Fprintf(out, "All jobs%s have been %s\n", a.phrase(groups...), a.done)
	}
	return out.Flush()
}

func (a *actor) complain(ctx context.Context, g group, outcome pool.Outcome) error {
	// Someone who has no jobs has none that could fail to change.
	if a.all || len(g.Owners) > 0 {
		totals, err := a.queue.Totals(ctx, pool.Selection{Owners: g.Owners})
		if err != nil {
			return err
		}
		if a.all && totals.Mine.Total() == 0 || !a.all && totals.Selected.Total() == 0 {
			who, hint := "you have", ""
			if !a.all {
				who, hint = g.Owners[0]+" has", query.BatchHint(g.Owners[0])
			}
			fmt.Fprintf(a.call.Stderr, "%s: %s no jobs in the queue%s\n", a.call.Name, who, hint)
			return nil
		}
	}
	var causes []string
	for _, result := range [...]pool.Result{pool.AlreadyDone, pool.WrongStatus, pool.Denied, pool.TooOften, pool.KeptSuspended} {
		if count := outcome.Counts[result]; count > 0 {
			causes = append(causes, fmt.Sprintf("%d %s", count, a.explain(result)))
		}
	}
	a.failed = true
	fmt.Fprintf(a.call.Stderr, "Couldn't find/%s all jobs%s: %s\n", a.infinitive, a.phrase(g), cmp.Or(strings.Join(causes, ", "), "there are none"))
	return nil
}
