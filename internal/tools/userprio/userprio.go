// Package userprio is condor_userprio, which lists the accounts of submitters and groups and changes them (edit.go).
// table.go lays out the accounts (rows.go) under columns (columns.go), and legacy.go folds them into one ad.
package userprio

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type options struct {
	query.Selector
	editing
	layout
	target     pool.Target
	file       query.File
	output     report.Output
	negotiator string
	names      []string
	slotsOf    string

	legacy, modular, direct bool
}

func (o *options) syntax(call *cli.Call) cli.Syntax {
	show := func(name string, fields field, help string) cli.Flag {
		return cli.Flag{Name: name, Help: help, Set: func(cli.Use) error { o.fields |= fields; return nil }}
	}
	return cli.Syntax{
		Summary:  "List the priorities and the usage of submitters and groups, or change them.",
		Operands: "[SUBMITTER | GROUP]...",
		Operand:  func(name string) error { o.names = append(o.names, name); return nil },
		Flags: slices.Concat(o.editFlags(), []cli.Flag{
			{Name: "getr|eslist", Args: "SUBMITTER", Help: "list the slots that a submitter has", Set: cli.Text(&o.slotsOf)},
			show("all", allFields, "show all the columns"),
			{Name: "allu|sers", Help: "list those who have been idle for a day too", Set: cli.On(&o.everyone)},
			{Name: "act|ivefrom", Args: "MONTH DAY YEAR", Help: "list those who have used the pool since then", Set: o.setSince},
			show("mos|t", mostFields, "show the usual columns"),
			show("pri|ority", priorityFields, "show priorities"),
			show("u|sage", usageFields, "show usage"),
			show("q|uotas", quotaFields, "show groups' quotas"),
			show("sur|plus", surplus, "show whether groups take surplus"),
			show("sort|key", sortKey, "show how much of its quota each group uses"),
			show("or|der", order, "show the order in which groups are served"),
			show("groupi|d", groupID, "number the groups"),
			{Name: "fl|at", Help: "do not list submitters under their groups", Set: cli.On(&o.flat)},
			{Name: "hi|erarchical", Help: "list them under their groups", Set: cli.On(&o.nested)},
			{Name: "groupo|rder", Help: "list all the groups first", Set: cli.On(&o.groupsFirst)},
			{Name: "groupr|ollup", Help: "count subgroups in their groups' usage", Set: cli.On(&o.rollUp)},
			{Name: "leg|acy", Help: "with -long, print one ad with numbered attributes", Set: cli.On(&o.legacy)},
			{Name: "mod|ular", Help: "with -long, print an ad for each account", Set: cli.On(&o.modular)},
			{Name: "neg|otiator", Help: "with -long, as -legacy; the accounts are always current", Set: cli.On(&o.direct)},
			query.Harmless("col|lector", "the accounts are always current"),
			o.ConstraintFlag(),
			o.file.Flag("in|putfile", "read the accounts from what -long printed"),
			{Name: "n|ame", Args: "NEGOTIATOR", Help: "list only the accounts of the negotiator with that name", Set: cli.Text(&o.negotiator)},
			query.PoolFlag("po|ol", &o.target), query.DebugFlag(), query.VersionFlag(call),
		}, o.output.Flags()),
	}
}

func (o *options) setSince(use cli.Use) (err error) {
	if o.since, err = time.ParseInLocation("1 2 2006", strings.Join(use.Args, " "), time.Local); err != nil {
		return fmt.Errorf("%q is not a date such as 12 31 2025", strings.Join(use.Args, " "))
	}
	return nil
}

// Run is the command.
func Run(ctx context.Context, call *cli.Call) error {
	o := options{output: report.Output{Tool: report.Status}}
	if err := o.syntax(call).Parse(call); err != nil {
		return err
	}
	if o.file.Path != "" && (o.edits != nil || o.slotsOf != "") {
		return errors.New("-inputfile goes only with flags that list accounts")
	}
	manager, _, err := query.Connect(o.target)
	if err != nil {
		return err
	}
	defer manager.Close()
	out := query.Buffer(call)
	if o.slotsOf != "" && o.edits == nil {
		return cmp.Or(listSlots(ctx, out, manager, o.slotsOf), out.Flush())
	}
	if o.edits != nil || o.duration != 0 {
		return o.edit(ctx, call, manager)
	}
	ads, err := o.accounts(ctx, call, manager)
	if err != nil {
		return err
	}
	o.Constraint = query.And(o.Constraint, o.output.Layout().Where)
	printer := o.output.Printer(out)
	if printer == nil {
		if o.output.Appended() != nil {
			fmt.Fprintf(call.Stderr, "%s: warning: -aaf adds no columns to this table; use -af\n", call.Name)
		}
		o.print(out, ads, o.picks)
		return out.Flush()
	}
	ads = slices.DeleteFunc(ads, func(ad *classad.Ad) bool { return !o.picks(ad) })
	if o.output.Format() != classad.Auto && (o.legacy || o.direct && !o.modular) {
		ads = []*classad.Ad{fold(ads)}
	}
	return query.Print(out, printer, query.Filter(ads, pool.Query{}))
}

func (o *options) accounts(ctx context.Context, call *cli.Call, manager *pool.Pool) ([]*classad.Ad, error) {
	if o.file.Path != "" {
		ads, err := o.file.Read(call.Stdin)
		return unfold(ads), err
	}
	ads, err := query.Collect(manager.Ads(ctx, wire.AccountingAd, pool.Query{}))
	if err != nil {
		return nil, err
	}
	if len(ads) > 0 && o.negotiator != "" {
		name := job.Of(ads[0]).Text("NegotiatorName")
		if host := name[strings.LastIndexByte(name, '@')+1:]; !slices.Contains([]string{name, host, strings.Split(host, ".")[0]}, o.negotiator) {
			return nil, fmt.Errorf("the pool has no negotiator named %q; its one is %s", o.negotiator, name)
		}
	}
	return ads, nil
}

// picks takes a name with or without its domain.
func (o *options) picks(ad *classad.Ad) bool {
	name := job.Of(ad).Text("Name")
	named := func(given string) bool { return strings.EqualFold(given, name) || strings.HasPrefix(name, given+"@") }
	return (o.names == nil || slices.ContainsFunc(o.names, named)) && (o.Constraint == nil || classad.Eval(o.Constraint, ad).IsTrue())
}

func listSlots(ctx context.Context, out *bufio.Writer, manager *pool.Pool, submitter string) error {
	theirs := classad.MustParse("(RemoteSubmitter ?: RemoteUser) =?= " + classad.Literal(classad.String(submitter)).String())
	var rows []string
	for slot, err := range manager.Slots(ctx, pool.Query{Selection: pool.Selection{Constraint: theirs}}) {
		if err != nil {
			return err
		}
		began := time.Unix(job.Of(slot).Int("EnteredCurrentState"), 0)
		held := max(time.Since(began), 0)
		rows = append(rows, fmt.Sprintf("%-30s %12s %12s\n", why.Printable(job.Of(slot).Text("Name")), began.Format("1/2 15:04"),
			fmt.Sprintf("%s:%02d", daysAndMinutes(held), int(held.Seconds())%60)))
	}
	fmt.Fprint(out, "Resource Name                    Start Time   Match Time\n", "-------------                    ----------   ----------\n",
		strings.Join(rows, ""), "-------------                   ------------  ------------\n", "Number of Resources Used: ", strconv.Itoa(len(rows)), "\n")
	return nil
}
