package q

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
)

// analysis is the flags that ask why jobs do not run.
type analysis struct {
	analyze, better, reverse, summary bool
	verbose, unmatchable              bool
	machineNames                      []string
	machineConstraint                 *classad.Expr
	slotAds                           query.File
}

func (a *analysis) analysisFlags() []cli.Flag {
	const qualifiers = "summary,reverse"
	return []cli.Flag{
		{Name: "an|alyze", Options: qualifiers, Help: "say why jobs do not run", Set: a.qualified(&a.analyze)},
		{Name: "b|etter-analyze", Options: qualifiers, Help: "the same, with the machines that meet each condition", Set: a.qualified(&a.better)},
		{Name: "rev|erse-analyze", Options: qualifiers, Help: "say which jobs each machine would take", Set: a.qualified(&a.reverse)},
		{Name: "unm|atchable", Help: "select the idle jobs that no machine would run", Set: cli.On(&a.unmatchable)},
		{Name: "m|achine", Args: "NAME", Help: "analyze against this machine or slot alone", Set: func(use cli.Use) error {
			a.machineNames = append(a.machineNames, use.Args[0])
			return nil
		}},
		{Name: "mc|onstraint", Args: "EXPR", Help: "analyze against the machines where this is true", Set: query.Narrow(&a.machineConstraint)},
		a.slotAds.Flag("slot|ads", "analyze against the slots in a file of ads"),
		{Name: "verb|ose", Help: "name the machines in an analysis", Set: cli.On(&a.verbose)},
		query.Harmless("nouserp|rios", "the counts ignore priorities, and the explanation heeds them"),
	}
}

func (a *analysis) qualified(flag *bool) func(cli.Use) error {
	return func(use cli.Use) error {
		*flag = true
		for _, word := range strings.FieldsFunc(strings.ToLower(use.Options), func(r rune) bool { return r == ',' }) {
			switch abbreviates := func(whole string) bool { return strings.HasPrefix(whole, word) }; {
			case abbreviates("summary"):
				a.summary = true
			case abbreviates("reverse"):
				a.reverse = true
			case abbreviates("priority"): // the explanation always heeds it
			default:
				return fmt.Errorf("%q is not summary, reverse or priority", word)
			}
		}
		return nil
	}
}

func (a *analysis) analyzes() bool { return a.analyze || a.better || a.reverse }

func (a *analysis) narrowed() bool { return a.machineNames != nil || a.machineConstraint != nil }

func (a *analysis) picks(slot *classad.Ad) bool {
	has := job.Of(slot)
	named := func(name string) bool {
		return strings.EqualFold(name, has.Text("Name")) || strings.EqualFold(name, has.Text("Machine"))
	}
	return (a.machineNames == nil || slices.ContainsFunc(a.machineNames, named)) &&
		(a.machineConstraint == nil || classad.Eval(a.machineConstraint, slot).IsTrue())
}

// checkAnalysis refuses flags that would have no effect together.
func (l *listing) checkAnalysis() error {
	switch wanted := l.analyzes(); {
	case !wanted && !l.unmatchable && (l.narrowed() || l.slotAds.Path != "" || l.verbose):
		return errors.New("-machine, -mconstraint, -slotads and -verbose go with -analyze or -better-analyze")
	case wanted && (l.output.Custom() || l.output.ForScripts() || l.totals || l.grouped() || l.kind == factories):
		return errors.New("an analysis has a layout of its own, so it goes with no other output flag")
	case (wanted || l.unmatchable) && (l.global && l.target.Schedd == "" || l.userLog.Path != ""):
		return errors.New("an analysis is of one schedd's queue, or of -jobads; choose the schedd with -name")
	}
	return nil
}

// An analyst prints analyses.
type analyst struct {
	*listing
	machines why.Pool
	asker    *ask.Asker // nil for jobs from a file
}

// gather returns the selected jobs, and finds the machines.
func (a *analyst) gather(ctx context.Context, queue *pool.Pool, absence *query.Absence, limit int) (origin string, jobs []*classad.Ad, _ error) {
	origin, source, err := a.jobs(ctx, queue, limit)
	if err != nil {
		return "", nil, err
	}
	if jobs, err = query.Collect(absence.Watch(source)); err != nil {
		return "", nil, err
	}
	return origin, jobs, a.findMachines(ctx, queue)
}

// selectUnmatchable narrows an ordinary listing.
func (l *listing) selectUnmatchable(ctx context.Context) error {
	queue := pool.Open(l.cfg).At(l.target)
	defer queue.Close()
	a := &analyst{listing: l}
	_, jobs, err := a.gather(ctx, queue, l.absence(), 0) // -limit counts those that are listed
	var ids []job.ID
	for _, group := range a.alike(jobs) {
		ids = append(ids, a.unmatched(group)...)
	}
	if ids == nil {
		l.Constraint = classad.Literal(classad.Bool(false))
	} else {
		l.Selection = pool.Selection{IDs: ids}
	}
	return err
}

func (l *listing) runAnalysis(ctx context.Context) error {
	queue := pool.Open(l.cfg).At(l.target)
	defer queue.Close()
	a, absence := &analyst{listing: l}, l.absence()
	origin, jobs, err := a.gather(ctx, queue, absence, l.limit)
	if err != nil {
		return err
	}
	fmt.Fprintf(l.out, "\n\n-- %s\n", origin)
	switch {
	case l.unmatchable:
		a.printUnmatchable(jobs)
	case l.reverse:
		a.printMachines(jobs)
	case l.summary:
		a.printSummaries(jobs)
	default:
		err = a.printJobs(ctx, jobs)
	}
	err = cmp.Or(err, l.out.Flush())
	absence.Tell(l.call, "in the queue; `kuntur why` also explains jobs that have left it")
	return err
}

func (a *analyst) jobs(ctx context.Context, queue *pool.Pool, limit int) (origin string, _ query.Ads, _ error) {
	if a.jobAds.Path != "" {
		return "Jobads: " + a.jobAds.Path, query.Filter(a.filed, pool.Query{Selection: a.Selection, Limit: limit}), nil
	}
	schedd, _, err := a.meet(ctx, queue)
	a.asker = ask.NewAsker(queue)
	return describe(schedd), queue.Jobs(ctx, pool.Query{Selection: a.Selection, Limit: limit}), err
}

func (a *analyst) findMachines(ctx context.Context, queue *pool.Pool) error {
	if a.slotAds.Path == "" {
		a.machines = ask.NewAsker(queue).Machines(ctx)
	} else {
		slots, err := a.slotAds.Read(a.call.Stdin)
		if err != nil {
			return err
		}
		for slot := range query.Filter(slots, pool.Query{Selection: pool.Selection{Constraint: classad.MustParse(why.Undivided)}}) {
			a.machines.Machines = append(a.machines.Machines, why.NewMachine(slot))
		}
	}
	a.machines.Machines = slices.DeleteFunc(a.machines.Machines, func(m *why.Machine) bool { return !a.picks(m.Whole()) })
	switch {
	case a.machines.Trouble != "":
		return fmt.Errorf("the machines cannot be listed: %s; `kuntur why` says what the schedd knows", a.machines.Trouble)
	case a.narrowed() && len(a.machines.Machines) == 0:
		return errors.New("-machine and -mconstraint leave no machine to analyze against; condor_status lists them")
	}
	return nil
}

func (a *analyst) explain(ctx context.Context, ad *classad.Ad) (why.Explanation, error) {
	id := job.Of(ad).ID()
	if a.asker == nil {
		return why.Explain(why.Facts{Now: a.now, ID: id, Job: ad, Pool: a.machines}), nil
	}
	a.asker.Use(a.machines)
	answer, err := a.asker.Ask(ctx, id)
	if err != nil {
		return why.Explanation{}, err
	}
	return answer.Groups[0].Explanation, nil
}
