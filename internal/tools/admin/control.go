// Package admin has the commands by which an administrator runs a pool.
//
//	control.go    condor_on, condor_off, condor_restart, condor_reconfig and condor_reschedule
//	advertise.go  condor_advertise
//	fetchlog.go   condor_fetchlog
//	who.go        condor_who
//	power.go      condor_power
//	metrics.go    kuntur metrics
//	profile.go    kuntur profile
package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A control is the command line of one of the tools that send a daemon an order.
type control struct {
	query.Machines
	verb, summary string
	role, manner  string
	drain         map[string]string // the arguments for the startd
}

// On is condor_on.
func On(ctx context.Context, call *cli.Call) error {
	return (&control{verb: wire.VerbOn, summary: "Start the daemons that are turned off."}).run(ctx, call)
}

// Off is condor_off.
func Off(ctx context.Context, call *cli.Call) error {
	return (&control{verb: wire.VerbOff, summary: "Stop daemons until condor_on; the master stays, unless it is named."}).run(ctx, call)
}

// Restart is condor_restart.
func Restart(ctx context.Context, call *cli.Call) error {
	return (&control{verb: wire.VerbRestart, summary: "Stop daemons and start them again: by default the master and all the others."}).run(ctx, call)
}

// Reconfig is condor_reconfig.
func Reconfig(ctx context.Context, call *cli.Call) error {
	return (&control{verb: wire.VerbReconfigure, summary: "Have the daemons read their configuration again. One that is broken changes nothing."}).run(ctx, call)
}

// Reschedule is condor_reschedule.
func Reschedule(ctx context.Context, call *cli.Call) error {
	return (&control{verb: wire.VerbReschedule, summary: "Have a schedd send its ads and its idle jobs to the manager again, for another round of matching."}).run(ctx, call)
}

func (c *control) syntax(call *cli.Call) cli.Syntax {
	flags := c.Flags()
	if c.verb == wire.VerbOff || c.verb == wire.VerbRestart {
		manner := func(name, help string) cli.Flag {
			return cli.Flag{Name: name, Help: help, Set: func(cli.Use) error { c.manner = strings.Replace(name, "|", "", 1); return nil }}
		}
		flags = append(flags,
			manner("g|raceful", "give jobs the time that the machine's policy allows (the default)"),
			manner("fa|st", "kill the jobs at once"),
			manner("pe|aceful", "start no more jobs, and wait for those that run"),
			manner("fo|rce-graceful", "be graceful even after an order to be peaceful"),
			manner("dr|ain", "drain the startd first, as condor_drain does"),
			c.drainFlag("rea|son", "TEXT"), c.drainFlag("ch|eck", "EXPR"), c.drainFlag("start", "EXPR"),
		)
		flags = append(flags, query.Refused("an|nex", "e|xec", "req|uest-id")...)
	}
	if c.verb != wire.VerbReschedule {
		flags = append(flags, cli.Flag{Name: "da|emon", Alias: "su|bsystem", Args: "NAME", Help: "as the flag with that name", Set: func(use cli.Use) error {
			return c.setRole(use.Args[0])
		}})
		for _, name := range []string{"m|aster", "st|artd", "sc|hedd", "col|lector", "ne|gotiator"} {
			role := strings.Replace(name, "|", "", 1)
			help := map[bool]string{true: "the master, and so all the others", false: "only the " + role}[role == "master"]
			flags = append(flags, cli.Flag{Name: name, Help: help, Set: func(cli.Use) error { return c.setRole(role) }})
		}
	}
	return cli.Syntax{
		Summary: c.summary, Operands: "[MACHINE]...", Operand: c.Add,
		Flags: slices.Concat(flags, []cli.Flag{query.DebugFlag(), query.VersionFlag(call), query.Harmless("fu|ll", "every reconfiguration is")}),
	}
}

func (c *control) drainFlag(name, args string) cli.Flag {
	return cli.Flag{Name: name, Args: args, Help: "with -drain, as for condor_drain", Set: func(use cli.Use) error {
		c.drain[strings.Replace(name, "|", "", 1)] = use.Args[0]
		return nil
	}}
}

func (c *control) setRole(name string) error {
	switch role := strings.ToUpper(name); {
	case layout.DaemonFor(role) == "" || role == "SHARED_PORT" || role == "JOB_ROUTER":
		return fmt.Errorf("%q is not one of master, startd, schedd, collector and negotiator", name)
	case c.role != "" && c.role != role:
		return fmt.Errorf("give only one of %s and %s", strings.ToLower(c.role), strings.ToLower(role))
	default:
		c.role = role
	}
	return nil
}

func (c *control) run(ctx context.Context, call *cli.Call) error {
	c.drain = map[string]string{}
	if err := c.syntax(call).Parse(call); err != nil {
		return err
	}
	if len(c.drain) > 0 && c.manner != "drain" {
		return errors.New("-reason, -check and -start go with -drain")
	}
	p, err := query.ConnectAnyway(ctx, c.Target)
	if err != nil {
		return err
	}
	defer p.Close()
	to := layout.Master
	if c.verb == wire.VerbReschedule {
		to = layout.Schedd
	}
	c.AdType = c.constrainedAds()
	if c.verb == wire.VerbRestart && c.Local() && c.Target.Pool == "" && (c.role == "" || c.role == "MASTER") {
		if err := p.Install(); err != nil {
			return err
		}
	}
	answers, err := p.Send(ctx, to, c.Recipients, &wire.Command{Verb: c.verb, Arguments: c.arguments()})
	if err != nil {
		return err
	}
	return c.Report(call, answers, func(answer *wire.Answer) { fmt.Fprintln(call.Stdout, c.receipt(to, answer)) })
}

// constrainedAds returns the type of the ads that -constraint is tried on.
func (c *control) constrainedAds() string {
	switch {
	case c.verb == wire.VerbReschedule:
		return wire.ScheddAd
	case c.role == "" || c.verb == wire.VerbOn: // what is off has no ad
		return wire.MasterAd
	case c.role == "STARTD":
		return wire.MachineAd
	}
	return daemon.AdType(layout.DaemonFor(c.role))
}

func (c *control) arguments() map[string]string {
	arguments := map[string]string{"daemon": c.role, "manner": c.manner}
	maps.Copy(arguments, c.drain)
	return arguments
}

// receipt says in HTCondor's words what was done.
func (c *control) receipt(to string, answer *wire.Answer) string {
	role, one := strings.ToLower(layout.Subsystem(to)), c.role != "" && c.role != "MASTER"
	subject := ""
	if one && (c.verb == wire.VerbRestart || c.verb == wire.VerbReconfigure) {
		role = strings.ToLower(c.role)
	} else if one && c.manner != "peaceful" {
		subject = fmt.Sprintf(" for %q", strings.ToLower(c.role))
	}
	if c.Local() {
		return fmt.Sprintf("Sent %q command%s to local %s", c.commandName(), subject, role)
	}
	return fmt.Sprintf("Sent %q command%s to %s %s", c.commandName(), subject, role, answer.Name)
}

func (c *control) commandName() string {
	suffix := map[string]string{"fast": "-Fast", "peaceful": "-Peacefully"}[c.manner]
	switch one := c.role != "" && c.role != "MASTER"; {
	case c.verb == wire.VerbOn && one:
		return "Spawn-Daemon"
	case c.verb == wire.VerbOn:
		return "Spawn-All-Daemons"
	case c.verb == wire.VerbOff && c.role != "":
		return "Kill-Daemon" + suffix
	case c.verb == wire.VerbOff:
		return "Kill-All-Daemons" + suffix
	case c.verb == wire.VerbRestart:
		return "Restart" + strings.TrimSuffix(suffix, "ly")
	case c.verb == wire.VerbReschedule:
		return "Reschedule"
	}
	return "Reconfig"
}
