package routes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/q"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// Q is condor_router_q. Without a flag that asks for a summary, it is condor_q for routed copies.
func Q(ctx context.Context, call *cli.Call) error {
	states := map[string]job.Status{"-S": 0, "-R": job.Running, "-I": job.Idle, "-H": job.Held, "-idle": job.Idle, "-held": job.Held}
	constraint, summary, rest := job.RoutedFrom+" isnt undefined", false, *call
	rest.Args = nil
	for args := call.Args; len(args) > 0; args = args[1:] {
		if status, ok := states[args[0]]; ok {
			summary = summary || len(args[0]) == len("-S")
			if status != 0 {
				constraint += fmt.Sprint(" && JobStatus == ", int(status))
			}
		} else if args[0] == "-route" && len(args) > 1 {
			args, constraint = args[1:], constraint+" && RouteName == "+classad.String(args[1]).OldString()
		} else {
			rest.Args = append(rest.Args, args[0])
		}
	}
	rest.Args = append([]string{"-constraint", constraint}, rest.Args...)
	if summary {
		return summarize(ctx, &rest)
	}
	return q.Run(ctx, &rest)
}

func summarize(ctx context.Context, call *cli.Call) error {
	var selector query.Selector
	var target pool.Target
	err := cli.Syntax{
		Summary: "Count the routed jobs by route and state.", Operands: "[CLUSTER | CLUSTER.PROC | OWNER]...", Operand: selector.Operand,
		Flags: []cli.Flag{selector.ConstraintFlag(), query.NameFlag(&target), query.PoolFlag("p|ool", &target)},
	}.Parse(call)
	if err != nil {
		return err
	}
	p, _, err := query.Connect(target)
	if err != nil {
		return err
	}
	defer p.Close()
	counts := map[string]int{}
	for ad, err := range p.Jobs(ctx, pool.Query{Selection: selector.Selection, Attributes: []string{"JobStatus", "RouteName", "GridResource"}}) {
		if err != nil {
			return err
		}
		has := job.Of(ad)
		counts[why.Printable(fmt.Sprintf("%2c %-20s %s", " IRXCH>S"[has.Int("JobStatus")&7], has.Text("RouteName"), cmp.Or(has.Text("GridResource"), "-")))]++
	}
	out := query.Buffer(call)
	fmt.Fprintf(out, "%7s %2s %-20s %s\n", "JOBS", "ST", "Route", "GridResource")
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(out, "%7d %s\n", counts[row], row)
	}
	return out.Flush()
}
