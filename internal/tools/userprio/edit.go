package userprio

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// editing is the changes on the command line, in order.
type editing struct {
	edits    []change
	duration int
}

type change struct {
	*wire.AccountEdit
	leasable bool
	done     string // in HTCondor's words
}

func (e *editing) editFlags() []cli.Flag {
	set := func(flag string, verb wire.AccountEdit_Verb, what string, decimals int, help string) cli.Flag {
		return cli.Flag{Name: flag, Args: "SUBMITTER VALUE", Help: help, Set: func(use cli.Use) error {
			amount, err := strconv.ParseFloat(use.Args[1], 64)
			if err != nil || math.IsNaN(amount) {
				return fmt.Errorf("%q is not a number", use.Args[1])
			}
			e.edits = append(e.edits, change{
				&wire.AccountEdit{Verb: verb, Name: use.Args[0], Amount: amount},
				verb == wire.AccountEdit_SET_FACTOR || verb == wire.AccountEdit_SET_FLOOR || verb == wire.AccountEdit_SET_CEILING,
				fmt.Sprintf("The %s of %s was set to %s", what, use.Args[0], strconv.FormatFloat(amount, 'f', decimals, 64)),
			})
			return nil
		}}
	}
	do := func(flag string, verb wire.AccountEdit_Verb, cancel bool, done, help string) cli.Flag {
		return cli.Flag{Name: flag, Args: "SUBMITTER", Help: help, Set: func(use cli.Use) error {
			e.edits = append(e.edits, change{&wire.AccountEdit{Verb: verb, Name: use.Args[0], Cancel: cancel}, false, fmt.Sprintf(done, use.Args[0])})
			return nil
		}}
	}
	const fixed, shortest = 6, -1
	return []cli.Flag{
		set("setfa|ctor", wire.AccountEdit_SET_FACTOR, "priority factor", fixed, "set the priority factor; a higher one gets less"),
		set("setp|rio", wire.AccountEdit_SET_PRIORITY, "priority", fixed, "set the real priority, which then follows usage again"),
		set("setfl|oor", wire.AccountEdit_SET_FLOOR, "floor", shortest, "serve a submitter first, up to this weight; 0 for no floor"),
		set("setc|eiling", wire.AccountEdit_SET_CEILING, "ceiling", shortest, "give a submitter no more than this weight; -1 for no ceiling"),
		{Name: "dur|ation", Args: "SECONDS", Help: "let a factor, floor or ceiling last only so long", Set: query.Count(&e.duration, 1)},
		do("cancelfa|ctorlease", wire.AccountEdit_SET_FACTOR, true, "The priority factor lease of %s was cancelled", "end a factor's duration now"),
		do("cancelfl|oorlease", wire.AccountEdit_SET_FLOOR, true, "The floor lease of %s was cancelled", "end a floor's duration now"),
		do("cancelc|eilinglease", wire.AccountEdit_SET_CEILING, true, "The ceiling lease of %s was cancelled", "end a ceiling's duration now"),
		set("seta|ccum", wire.AccountEdit_SET_USAGE, "Accumulated Usage", fixed, "set the total usage, in weighted seconds"),
		set("setb|egin", wire.AccountEdit_SET_BEGIN, "Begin Usage Time", shortest, "set when usage began, in seconds since 1970"),
		set("setl|ast", wire.AccountEdit_SET_LAST, "Last Usage Time", shortest, "set when it was last seen"),
		do("resetu|sage", wire.AccountEdit_RESET_USAGE, false, "The accumulated usage of %s was reset", "set the total usage to zero"),
		{Name: "reseta|ll", Help: "do so for everyone", Set: func(cli.Use) error {
			e.edits = append(e.edits, change{&wire.AccountEdit{Verb: wire.AccountEdit_RESET_ALL}, false, "The accumulated usage was reset for all users"})
			return nil
		}},
		do("del|ete", wire.AccountEdit_DELETE, false, "The accountant record named %s was deleted", "forget an account"),
	}
}

// groupKnobs start the names of the knobs that do for a group what these changes do for a submitter.
var groupKnobs = map[wire.AccountEdit_Verb]string{
	wire.AccountEdit_SET_FACTOR: "GROUP_PRIO_FACTOR_", wire.AccountEdit_SET_PRIORITY: "GROUP_PRIO_FACTOR_",
	wire.AccountEdit_SET_FLOOR: "GROUP_QUOTA_", wire.AccountEdit_SET_CEILING: "GROUP_QUOTA_",
}

func (o *options) edit(ctx context.Context, call *cli.Call, manager *pool.Pool) error {
	leases := o.edits != nil
	for _, c := range o.edits {
		c.LeaseSeconds, leases = int64(o.duration), leases && c.leasable
	}
	switch {
	case o.duration != 0 && !leases:
		return errors.New("-duration goes only with -setfactor, -setfloor and -setceiling")
	case o.names != nil || o.slotsOf != "" || o.fields != 0 || o.Constraint != nil || o.output.Custom():
		return errors.New("change accounts in one command, and list them in another")
	}
	for _, c := range o.edits {
		if err := manager.EditAccount(ctx, c.AccountEdit); err != nil {
			return err
		}
		if o.duration != 0 {
			c.done += fmt.Sprintf(" for %d seconds", o.duration)
		}
		fmt.Fprintln(call.Stdout, c.done)
		if knob := groupKnobs[c.Verb]; knob != "" && !c.Cancel && !strings.Contains(c.Name, "@") {
			fmt.Fprintf(call.Stderr, "warning: %s is a group, for which this has no effect; name one of its submitters, or set %s%[1]s\n", c.Name, knob)
		}
	}
	return nil
}
