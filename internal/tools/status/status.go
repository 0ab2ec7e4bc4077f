// Package status is condor_status, which lists the pool's slots: one a line (views.go),
// by machine (compact.go), or as the user's format says. Its own tables end in totals (totals.go).
package status

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

type options struct {
	query.Selector
	target   pool.Target
	names    []string // a test for each name on the command line
	output   report.Output
	file     query.File
	limit    int
	keys     []*classad.Expr
	unsorted bool

	available, claimed, compact, totals bool
}

func (o *options) syntax(call *cli.Call) cli.Syntax {
	return cli.Syntax{
		Summary:  "List the slots of the pool.",
		Operands: "[MACHINE | SLOT]...",
		Operand:  o.addName,
		Flags: slices.Concat([]cli.Flag{
			o.ConstraintFlag(),
			{Name: "av|ailable", Help: "list the slots that could take a job", Set: cli.On(&o.available)},
			{Name: "cl|aimed", Alias: "r|un", Help: "list the claimed slots, and their users", Set: cli.On(&o.claimed)},
			{Name: "com|pact", Help: "print a line for each machine", Set: cli.On(&o.compact)},
			{Name: "t|otals", Help: "print only the totals", Set: cli.On(&o.totals)},
			{Name: "lim|it", Args: "N", Help: "list at most this many slots", Set: query.Count(&o.limit, 0)},
			{Name: "so|rt", Args: "EXPR", Help: `order by this; "no" leaves the order alone`, Set: o.addKey},
			o.file.Flag("ad|s", "read the slots from a file of ads"),
		}, o.output.Flags(), []cli.Flag{
			query.Harmless("sl|ots", "slots are the default"),
			query.Harmless("ex|pert", "error messages are always short"),
			query.DebugFlag(), query.VersionFlag(call),
			query.PoolFlag("p|ool", &o.target),
		}, query.Refused("dir|ect", "dia|gnose", "ab|sent", "an|y", "annex-n|ame", "annex-s|lots", "br|oken", "ck|ptsrvr", "cod",
			"col|lector", "da|ta", "def|rag", "ge|neric", "gp|us", "gr|id", "ja|va", "lic|ense", "m|aster", "me|rge", "na|tural",
			"ne|gotiator", "of|fline", "sc|hedd", "se|rver", "star|td", "state", "stati|stics", "sto|rage", "subm|itters", "subs|ystem",
			"ta|rget", "vm")),
	}
}

// addName takes a slot or a machine, with or without its domain.
func (o *options) addName(name string) error {
	whole, short := classad.Literal(classad.String(name)), classad.Literal(classad.String(name+"."))
	for _, attribute := range [...]string{"Name", "Machine"} {
		o.names = append(o.names, fmt.Sprintf("%s == %v || substr(%[1]s, 0, %[3]d) == %v", attribute, whole, len(name)+1, short))
	}
	return nil
}

func (o *options) addKey(use cli.Use) error {
	if strings.EqualFold(use.Args[0], "no") {
		o.unsorted = true
		return nil
	}
	key, err := query.Expression(use.Args[0])
	o.keys = append(o.keys, key)
	return err
}

func (o *options) constraint() *classad.Expr {
	all := o.Constraint
	require := func(when bool, test string) {
		if when {
			all = query.And(all, classad.MustParse(test))
		}
	}
	if o.names != nil {
		all = query.And(all, query.AnyOf(o.names))
	}
	require(o.available, `State == "Unclaimed" && Cpus > 0 && Memory > 0`)
	require(o.claimed, `State == "Claimed"`)
	require(o.compact, "DynamicSlot =!= true") // their parent speaks for them
	return all
}

// Run is the command.
func Run(ctx context.Context, call *cli.Call) error {
	o := options{output: report.Output{Tool: report.Status}}
	if err := o.syntax(call).Parse(call); err != nil {
		return err
	}
	if o.compact && o.claimed {
		return errors.New("-compact with -claimed is not supported yet")
	}
	out := query.Buffer(call)
	printer := o.printer(out, call)
	request := pool.Query{Selection: pool.Selection{Constraint: o.constraint()}, Attributes: printer.Needs(), Limit: o.limit}
	if o.file.Path != "" {
		ads, err := o.file.Read(call.Stdin)
		if err != nil {
			return err
		}
		return query.Print(out, printer, query.Filter(ads, request))
	}
	manager, _, err := query.Connect(o.target)
	if err != nil {
		return err
	}
	defer manager.Close()
	return query.Print(out, printer, manager.Slots(ctx, request))
}

func (o *options) printer(out *bufio.Writer, call *cli.Call) report.Printer {
	printer := o.output.Printer(out)
	switch {
	case printer == nil:
		printer = o.view(out, o.output.TerminalWidth(call.Stdout) > 0)
	case o.compact:
		printer = &firstOfMachine{Printer: printer, machine: report.AttrOf("Machine"), seen: map[string]bool{}}
	}
	if o.unsorted {
		return printer
	}
	if o.keys == nil {
		o.keys = []*classad.Expr{classad.MustParse("Machine"), classad.MustParse("Name")}
	}
	return &sorter{next: printer, keys: o.keys}
}
