package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Metrics returns "kuntur metrics".
func Metrics(call *cli.Call) *cobra.Command {
	command := &cobra.Command{
		Use: "metrics DAEMON", Short: "Print a daemon's metrics, as Prometheus gets them", Args: cobra.MaximumNArgs(1),
		Long:      "Print a daemon's metrics in Prometheus's text format. The daemon is master, manager, schedd or startd.\nFor Prometheus itself, set METRICS_ADDRESS on the manager.",
		Example:   "  kuntur metrics schedd\n  kuntur metrics startd --name node7",
		ValidArgs: []string{"master", "manager", "schedd", "startd"},
	}
	name := command.Flags().String("name", "", "ask the daemon on the machine with that `NAME`")
	cli.JSONFlag(command, call)
	return query.Command(command, &pool.Target{}, func(ctx context.Context, p *pool.Pool, _ *config.Config, words []string) error {
		if len(words) == 0 {
			return errors.New("name a daemon: master, manager, schedd or startd")
		}
		asked := layout.Titled(words[0])
		if asked == "" {
			return fmt.Errorf("%q is not a daemon; give master, manager, schedd or startd", words[0])
		}
		answer, err := p.Ask(ctx, asked, *name, &wire.Command{Verb: wire.VerbMetrics})
		if err != nil {
			return err
		}
		if call.JSON {
			samples, err := metrics.Parse(string(answer.Result))
			if err != nil {
				return err
			}
			return call.Print(cli.Object{"samples": cli.List(samples)})
		}
		for line := range strings.Lines(string(answer.Result)) { // which another machine may have written
			fmt.Fprintln(call.Stdout, why.Printable(strings.TrimSuffix(line, "\n")))
		}
		return nil
	})
}
