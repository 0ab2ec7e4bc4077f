// Package drain is condor_drain and condor_vacate, by which an administrator clears machines of their jobs.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An order is a command to startds, as the command line builds it.
type order struct {
	query.Machines
	arguments map[string]string
}

// choice returns a flag that gives an argument one of its values.
func (o *order) choice(name, argument, value, help string) cli.Flag {
	return cli.Flag{Name: name, Help: help, Set: func(cli.Use) error {
		if earlier := o.arguments[argument]; earlier != "" && earlier != value {
			return fmt.Errorf("it contradicts -%s", earlier)
		}
		o.arguments[argument] = value
		return nil
	}}
}

func (o *order) text(name, args, argument, help string) cli.Flag {
	return cli.Flag{Name: name, Args: args, Help: help, Set: func(use cli.Use) (err error) {
		o.arguments[argument] = use.Args[0]
		if args == "EXPR" {
			_, err = query.Expression(use.Args[0])
		}
		return err
	}}
}

func (o *order) send(ctx context.Context, call *cli.Call, verb string, done func(*wire.Answer)) error {
	p, _, err := query.Connect(o.Target)
	if err != nil {
		return err
	}
	defer p.Close()
	answers, err := p.Send(ctx, layout.Startd, o.Recipients, &wire.Command{Verb: verb, Arguments: o.arguments})
	if err != nil {
		return err
	}
	return o.Report(call, answers, done)
}

// Drain is condor_drain.
func Drain(ctx context.Context, call *cli.Call) error {
	o := &order{arguments: map[string]string{}}
	var cancel, verbose bool
	flags := []cli.Flag{
		o.choice("g|raceful", "haste", wire.HasteGraceful, "give jobs their retirement time and their vacate time (the default)"),
		o.choice("q|uick", "haste", wire.HasteQuick, "give them only their vacate time"),
		o.choice("f|ast", "haste", wire.HasteFast, "kill them at once"),
		o.text("rea|son", "TEXT", "reason", "advertise this as DrainReason"),
		o.choice("resu|me-on-completion", "then", wire.ThenResume, "take jobs again once the machine is empty"),
		o.choice("rec|onfig-on-completion", "then", wire.ThenReconfigure, "read the configuration again, and then take jobs"),
		o.choice("rest|art-on-completion", "then", wire.ThenRestart, "restart the startd"),
		o.choice("e|xit-on-completion", "then", wire.ThenExit, "stop the startd until condor_on"),
		o.text("ch|eck", "EXPR", "check", "do nothing unless this is true for every slot"),
		o.text("s|tart", "EXPR", "start", "the START of idle slots while other jobs retire"),
		{Name: "ca|ncel", Help: "end the drain", Set: cli.On(&cancel)},
		o.text("req|uest-id", "ID", "id", "with -cancel, only if it has this DrainingRequestId"),
		{Name: "verb|ose", Help: "print the request's id", Set: cli.On(&verbose)},
	}
	err := cli.Syntax{
		Summary: "Let a machine's jobs end, and have it take no more.", Operands: "MACHINE...", Operand: o.Add,
		Flags: slices.Concat(flags, o.Flags(), []cli.Flag{query.DebugFlag(), query.VersionFlag(call)}),
	}.Parse(call)
	_, identified := o.arguments["id"]
	switch {
	case err != nil:
		return err
	case o.Local():
		fmt.Fprintf(call.Stderr, "%s: name the machine; `condor_status -af Machine` lists them\n", call.Name)
		return cli.Exit(2)
	case identified && !cancel:
		return errors.New("-request-id goes with -cancel")
	case o.arguments["start"] != "" && cmp.Or(o.arguments["haste"], wire.HasteGraceful) != wire.HasteGraceful:
		return errors.New("-start goes with -graceful, since other drains leave no time to start a job")
	case cancel:
		return o.send(ctx, call, wire.VerbCancelDrain, func(answer *wire.Answer) {
			fmt.Fprintf(call.Stdout, "Sent request to cancel draining on %s\n", answer.Name)
		})
	}
	return o.send(ctx, call, wire.VerbDrain, func(answer *wire.Answer) {
		address, id, _ := strings.Cut(string(answer.Result), " ")
		fmt.Fprintf(call.Stdout, "Sent request to drain the startd %s with %s. This only affects the single startd; "+
			"any other startds running on the same host will not be drained.\n", address, answer.Name)
		if verbose {
			fmt.Fprintf(call.Stdout, "\tRequest id: %s\n", id)
		}
	})
}

// Vacate is condor_vacate.
func Vacate(ctx context.Context, call *cli.Call) error {
	o := &order{arguments: map[string]string{}}
	flags := []cli.Flag{
		o.choice("g|raceful", "haste", wire.HasteGraceful, "give jobs their retirement time and their vacate time (the default)"),
		o.choice("f|ast", "haste", wire.HasteFast, "kill them at once"),
	}
	err := cli.Syntax{
		Summary: "Evict the jobs of machines or slots, by default of this machine. They run again.", Operands: "[MACHINE | SLOT]...", Operand: o.Add,
		Flags: slices.Concat(flags, o.Flags(), []cli.Flag{query.DebugFlag(), query.VersionFlag(call)}),
	}.Parse(call)
	if err != nil {
		return err
	}
	if o.Constraint != nil { // it picks slots, and their neighbours are left alone
		o.arguments["check"] = o.Constraint.OldString()
	}
	return o.send(ctx, call, wire.VerbVacate, func(answer *wire.Answer) {
		command, whom := "Vacate-All-Claims", "startd "+answer.Name
		if slot := string(answer.Result); slot != "" {
			command, whom = "Vacate-Claim", "startd "+slot
		} else if o.Local() {
			whom = "local startd"
		}
		if o.arguments["haste"] == wire.HasteFast {
			command += "-Fast"
		}
		fmt.Fprintf(call.Stdout, "Sent %q command to %s\n", command, whom)
	})
}
