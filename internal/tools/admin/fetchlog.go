package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// FetchLog is condor_fetchlog.
func FetchLog(ctx context.Context, call *cli.Call) error {
	var target pool.Target
	var operands []string
	daemon := layout.Master
	syntax := cli.Syntax{
		Summary:  "Print a machine's log: the file that NAME_LOG gives there, or HISTORY or STARTD_HISTORY.",
		Operands: "MACHINE NAME[.EXTENSION]",
		Operand:  func(word string) error { operands = append(operands, word); return nil },
		Flags: slices.Concat(query.DaemonFlags(&daemon, "m|aster", "st|artd", "sc|hedd", "c|ollector", "n|egotiator"),
			[]cli.Flag{query.PoolFlag("p|ool", &target), query.DebugFlag(), query.VersionFlag(call)}, query.Refused("k|bdd")),
	}
	if err := syntax.Parse(call); err != nil {
		return err
	}
	if len(operands) != 2 || operands[0] == "" {
		return errors.New("give a machine and a log, as in: " + call.Name + " node7 STARTD")
	}
	p, err := query.ConnectAnyway(ctx, target)
	if err != nil {
		return err
	}
	defer p.Close()
	return p.FetchLog(ctx, daemon, operands[0], operands[1], call.Stdout)
}
