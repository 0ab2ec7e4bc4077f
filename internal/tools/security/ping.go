package security

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type ping struct {
	target                pool.Target
	daemon                string
	levels                []string
	quiet, table, verbose bool
}

// Ping is condor_ping. It fails if any level is refused.
func Ping(ctx context.Context, call *cli.Call) error {
	o := ping{daemon: layout.Schedd}
	syntax := cli.Syntax{
		Summary: "Show who a daemon takes you for, and whether you have some levels of access.", Operands: "[LEVEL | ALL]...", Operand: o.addLevel,
		Flags: append([]cli.Flag{
			query.NameFlag(&o.target), query.PoolFlag("p|ool", &o.target),
			{Name: "ty|pe", Args: "DAEMON", Help: "ask the SCHEDD (the default) or the COLLECTOR", Set: o.setDaemon},
			{Name: "q|uiet", Help: "only set the exit status", Set: cli.On(&o.quiet)},
			{Name: "ta|ble", Help: "print a row for each level", Set: cli.On(&o.table)},
			{Name: "verb|ose", Help: "print all that is known of each", Set: cli.On(&o.verbose)},
			query.DebugFlag(), query.VersionFlag(call),
		}, query.Refused("ad|dress", "c|onfig", "l|ong", "f|ormat", "af", "au|toformat")...),
	}
	if err := syntax.Parse(call); err != nil {
		return err
	}
	if o.levels == nil {
		o.levels = []string{string(access.Read)}
	}
	p, _, err := query.Connect(o.target)
	if err != nil {
		return err
	}
	defer p.Close()
	reply, err := p.Ping(ctx, o.daemon, o.levels)
	if err == nil && len(reply.Refusals) != len(o.levels) {
		err = errors.New("the daemon did not answer for every level")
	}
	if err != nil {
		return err
	}
	if !o.quiet {
		o.print(call.Stdout, reply)
	}
	if strings.Join(reply.Refusals, "") != "" {
		return cli.Exit(1)
	}
	return nil
}

func (o *ping) addLevel(word string) error {
	if strings.EqualFold(word, "ALL") {
		for _, level := range access.Levels() {
			o.levels = append(o.levels, string(level))
		}
		return nil
	}
	level, err := access.ParseLevel(word)
	o.levels = append(o.levels, string(level))
	return err
}

func (o *ping) setDaemon(use cli.Use) error {
	if o.daemon = layout.DaemonFor(use.Args[0]); o.daemon != layout.Schedd && o.daemon != layout.Manager {
		return fmt.Errorf("only the SCHEDD and the COLLECTOR take calls from users, not %s", use.Args[0])
	}
	return nil
}

func (o *ping) print(out io.Writer, reply *wire.PingReply) {
	const row = "%20s %14s %10s %9s %8s %s\n"
	cipher, daemon := "TLS", strings.TrimPrefix(o.daemon, "condor_")
	if reply.Method == "FS" {
		cipher = "none" // a socket of this machine's
	}
	if o.table {
		fmt.Fprintf(out, row, "Instruction", "Authentication", "Encryption", "Integrity", "Decision", "Identity")
	}
	for i, level := range o.levels {
		switch refusal := reply.Refusals[i]; {
		case o.table:
			fmt.Fprintf(out, row, level, reply.Method, cipher, cipher, map[bool]string{true: "ALLOW", false: "DENY"}[refusal == ""], reply.Identity)
		case o.verbose:
			for _, line := range [][2]string{
				{"Destination:", daemon}, {"Instruction:", level}, {"Encryption:", cipher}, {"Authenticated using:", reply.Method},
				{"Remote Mapping:", reply.Identity}, {"Authorized:", strings.TrimSpace(strings.ToUpper(fmt.Sprint(refusal == "")) + " " + refusal)},
			} {
				fmt.Fprintf(out, "%-29s%s\n", line[0], line[1])
			}
			fmt.Fprintln(out)
		case refusal == "":
			fmt.Fprintf(out, "%s command using (%s, %[2]s, and %s) succeeded as %s to %s.\n", level, cipher, reply.Method, reply.Identity, daemon)
		default:
			fmt.Fprintf(out, "%s failed: %s.\n", level, refusal)
		}
	}
}
