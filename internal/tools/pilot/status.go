package pilot

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/why"
)

func status(call *cli.Call) *cobra.Command {
	command := &cobra.Command{
		Use: "status", Short: "Show what each running `kuntur pilot` has, and what holds it up", Args: cobra.NoArgs,
		Example: "  kuntur pilot status\n  kuntur pilot status --json",
	}
	return query.Command(cli.WithJSON(call, command), &pool.Target{}, func(ctx context.Context, p *pool.Pool, _ *config.Config, _ []string) error {
		fleets, err := p.Fleets(ctx)
		if err != nil {
			return err
		} else if len(fleets) == 0 {
			fmt.Fprintln(call.Stdout, "No `kuntur pilot` is running for this pool.")
		}
		listed := make([]cli.Object, len(fleets))
		for i, f := range fleets {
			fmt.Fprintln(call.Stdout, why.Printable(fmt.Sprintf("%s, of %s on %s: %s", f.Name, f.Owner, f.System, why.FleetState(f))))
			notes := slices.DeleteFunc(slices.Concat([]string{why.FleetFailure(f, time.Now())}, f.Notes, f.PassedOver), func(note string) bool { return note == "" })
			for _, note := range notes {
				fmt.Fprintln(call.Stdout, " ", why.Printable(note))
			}
			listed[i] = cli.Object{
				"name": f.Name, "owner": f.Owner, "system": f.System, "max": f.Max,
				"queued": f.Queued, "starting": f.Starting, "working": f.Working, "notes": notes,
			}
		}
		return call.Print(cli.Object{"pilots": listed})
	})
}
