package status

import (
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
	target pool.Target
	names  []string // a test for each name on the command line
	output report.Output
	file   query.File
	limit  int
	view   view // the zero value is the usual one
	keys   []report.Key

	merge, targetAd              query.File
	unsorted, bytewise, diagnose bool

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
			{Name: "na|tural", Options: "off", Help: "order runs of digits as numbers (the default)", Set: o.setNatural},
			{Name: "dir|ect", Args: "MACHINE", Help: "list this machine's slots", Set: func(use cli.Use) error { return o.addName(use.Args[0]) }},
			{Name: "subs|ystem", Args: "TYPE", Help: "as the flag with that name, or else list the ads whose MyType it is", Set: o.setSubsystem},
			{Name: "dia|gnose", Help: "print the query, and do not make it", Set: cli.On(&o.diagnose)},
			o.file.Flag("ad|s", "read the slots from a file of ads"),
			o.targetAd.Flag("ta|rget", "evaluate with this file's ad as TARGET"),
			o.merge.Flag("me|rge", "compare the slots with this file's, by their sort keys"),
		}, o.output.Flags(), o.viewFlags(), []cli.Flag{
			query.Harmless("star|td", "slots are the default"),
			query.Harmless("sl|ots", "slots are the default"),
			query.Harmless("ex|pert", "error messages are always short"),
			query.DebugFlag(), query.VersionFlag(call),
			query.PoolFlag("p|ool", &o.target),
		}, query.Refused("annex-n|ame", "annex-s|lots", "annex", "ck|ptsrvr", "cod", "da|ta", "hea|lthy", "lv|m", "sn|apshot", "stati|stics")),
	}
}

func (o *options) viewFlags() (flags []cli.Flag) {
	for _, v := range slices.Concat(slotViews(), daemonViews()) {
		flags = append(flags, cli.Flag{Name: v.flag, Help: v.help, Set: func(cli.Use) error { return o.setView(v) }})
	}
	return flags
}

func (o *options) setView(v view) error {
	if o.view.flag != "" && o.view.flag != v.flag {
		return fmt.Errorf("give only one of -%s and -%s", o.view.name(), v.name())
	}
	o.view = v
	return nil
}

func (o *options) setSubsystem(use cli.Use) error {
	name := strings.ToLower(use.Args[0])
	switch name {
	case "startd", "machine", "slot":
		return nil
	case "scheduler":
		name = "schedd"
	case "daemonmaster":
		name = "master"
	case "submitter":
		name = "submitters"
	case "":
		return errors.New("the type is empty")
	}
	for _, v := range daemonViews() {
		if v.name() == name {
			return o.setView(v)
		}
	}
	return o.setView(view{flag: "subsystem", adType: use.Args[0]})
}

func (o *options) setNatural(use cli.Use) error {
	if o.bytewise = use.Options == "off"; !o.bytewise && use.Options != "" && use.Options != "on" {
		return fmt.Errorf("%q is not on or off", use.Options)
	}
	return nil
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
	if err != nil {
		return err
	}
	o.keys = append(o.keys, report.Key{Expr: key})
	// As in HTCondor, a slot that lacks the key is left out.
	hasKey, err := classad.Parse("(" + key.String() + ") isnt undefined")
	o.Constraint = query.And(o.Constraint, hasKey)
	return err
}
