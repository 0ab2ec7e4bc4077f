package daemons

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// Up returns "kuntur up".
func Up(call *cli.Call) *cobra.Command {
	command := &cobra.Command{
		Use: "up", Short: "Start the pool, and keep it until `kuntur down`", Args: cobra.NoArgs,
		Example: "  kuntur up\n  _CONDOR_NUM_CPUS=2 kuntur up",
	}
	return query.Command(cli.WithJSON(call, command), nil, func(ctx context.Context, p *pool.Pool, cfg *config.Config, _ []string) error {
		warn(call, cfg)
		started, err := p.Start(ctx, pool.UntilStopped)
		if err != nil {
			return err
		}
		state := map[bool]string{true: "is up", false: "was already up"}[started]
		fmt.Fprintf(call.Stdout, "The pool %s. Its logs are in %s.\n", state, p.Dirs().Log)
		return call.Print(cli.Object{"started": started, "log_directory": p.Dirs().Log})
	})
}

// Down returns "kuntur down".
func Down(call *cli.Call) *cobra.Command {
	command := &cobra.Command{Use: "down", Short: "Stop the pool; its jobs stay queued for the next start", Args: cobra.NoArgs, Example: "  kuntur down"}
	command.RunE = func(command *cobra.Command, _ []string) error {
		p, err := query.ConnectAnyway(command.Context(), pool.Target{})
		if err != nil {
			return err
		}
		defer p.Close()
		stopped, err := p.Stop(command.Context())
		switch {
		case err != nil:
			return err
		case stopped:
			fmt.Fprintln(call.Stdout, "The pool is down. Jobs that had not finished will run when it starts again.")
		default:
			fmt.Fprintln(call.Stdout, "The pool was not running.")
		}
		return call.Print(cli.Object{"stopped": stopped})
	}
	return cli.WithJSON(call, command)
}
