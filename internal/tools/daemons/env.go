package daemons

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Env returns "kuntur env".
func Env(call *cli.Call) *cobra.Command {
	return query.Command(cli.WithJSON(call, &cobra.Command{
		Use: "env", Short: "Print the variables that point HTCondor's own tools and Python bindings at the pool", Args: cobra.NoArgs,
		Long: "Print the variables that point HTCondor's own tools and Python bindings at the pool.\n" +
			"A personal pool is started, opens two ports to this machine alone, and stays until `kuntur down`, since those clients cannot start it.",
		Example: "  eval \"$(kuntur env)\"\n  python -c 'import htcondor2; print(htcondor2.Schedd().query())'",
	}), nil, func(ctx context.Context, p *pool.Pool, cfg *config.Config, _ []string) error {
		variables, err := variablesFor(ctx, p, cfg)
		if err != nil {
			return err
		}
		values := cli.Object{}
		for _, variable := range variables {
			values[variable[0]] = variable[1]
			fmt.Fprintf(call.Stdout, "export %s=%s\n", variable[0], why.Quote(variable[1]))
		}
		return call.Print(cli.Object{"variables": values})
	})
}

// variablesFor leaves a personal pool without a file, so that Kuntur's own tools see the same pool as before.
func variablesFor(ctx context.Context, p *pool.Pool, cfg *config.Config) ([][2]string, error) {
	if !p.Personal() {
		file, err := filepath.Abs(cfg.File())
		return [][2]string{{"CONDOR_CONFIG", file}}, err
	}
	if _, err := p.Start(ctx, pool.UntilStopped); err != nil {
		return nil, err
	}
	schedd, err := p.Schedd(ctx)
	if err != nil {
		return nil, err
	}
	variables := [][2]string{
		{"CONDOR_CONFIG", "ONLY_ENV"},
		{"_CONDOR_COLLECTOR_HOST", "127.0.0.1:0"}, // which sends them to the address file
		{"_CONDOR_UID_DOMAIN", cfg.Get("UID_DOMAIN")}, {"_CONDOR_FILESYSTEM_DOMAIN", cfg.Get("FILESYSTEM_DOMAIN")},
		{"_CONDOR_LOG", cfg.Get("LOG")}, // their DAGMan does not start without it
	}
	// Without SCHEDD_HOST their condor_history reads a file that is not written, and SCHEDD_NAME says that this schedd is local.
	// They would look a name like root's, which has no @, up in DNS.
	if strings.Contains(schedd.Name, "@") {
		variables = append(variables, [2]string{"_CONDOR_SCHEDD_HOST", schedd.Name}, [2]string{"_CONDOR_SCHEDD_NAME", schedd.Name})
	}
	for _, daemon := range []string{layout.Manager, layout.Schedd} {
		if _, err := p.Ask(ctx, daemon, "", &wire.Command{Verb: wire.VerbOpen}); err != nil {
			return nil, fmt.Errorf("open the port of %s: %w", daemon, err)
		}
		variables = append(variables, [2]string{"_CONDOR_" + layout.Subsystem(daemon) + "_ADDRESS_FILE", p.Dirs().AddressFile(daemon)})
		if os.Geteuid() == 0 { // whose clients read only this one
			variables = append(variables, [2]string{"_CONDOR_" + layout.Subsystem(daemon) + "_SUPER_ADDRESS_FILE", p.Dirs().AddressFile(daemon)})
		}
	}
	return variables, nil
}
