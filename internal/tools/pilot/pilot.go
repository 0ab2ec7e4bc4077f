// Package pilot is "kuntur pilot". pilot.go has the flags, run.go what is done with them, and status.go "kuntur pilot status".
package pilot

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/pilot"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/slurm"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Command returns "kuntur pilot".
func Command(call *cli.Call) *cobra.Command {
	command := &cobra.Command{
		Use: "pilot", Short: "Keep workers running on Slurm or Kubernetes while jobs wait",
		Long: "Keep workers, called pilots, running on Slurm or Kubernetes while jobs wait. Each is sized for the waiting jobs,\n" +
			"joins with an invitation of its own, and leaves when it is idle or its time is up.",
		Example: "  kuntur pilot slurm --max 10 --cpus 32 --time 8h --partition batch\n  kuntur pilot kubernetes --image lab/kuntur\n  kuntur pilot status",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(onSlurm(call), onKubernetes(call), status(call))
	return command
}

func onSlurm(call *cli.Call) *cobra.Command {
	backend := &pilot.Slurm{}
	command := &cobra.Command{Use: "slurm", Short: "Run pilots as Slurm jobs, through sbatch"}
	command.Example = "  kuntur pilot slurm --max 10 --cpus 32 --time 8h --partition batch\n  kuntur pilot slurm --dry-run\n  kuntur pilot slurm --remove"
	flags := command.Flags()
	flags.StringVar(&backend.Partition, "partition", "", "Slurm's `PARTITION` for them")
	flags.StringVar(&backend.Account, "account", "", "Slurm's `ACCOUNT` for them")
	flags.StringArrayVar(&backend.Extra, "sbatch", nil, "give sbatch this `OPTION` too, as in --sbatch=--qos=long; may be repeated")
	flags.StringVar(&backend.Dir, "dir", "", "keep their tokens and output in `DIR`, which the nodes must see (default: ~/.local/state/kuntur/pilots)")
	return lead(call, command, "", func(_ context.Context, spec pilot.Spec, cfg *config.Config) (_ pilot.Backend, err error) {
		backend.Spec = spec
		if spec.Binary == "" {
			backend.Binary, err = os.Executable()
		}
		if backend.Dir == "" {
			backend.Dir = filepath.Join(cfg.Get("KUNTUR_STATE_DIR"), "pilots")
		}
		if err == nil {
			backend.Dir, err = filepath.Abs(backend.Dir)
		}
		return backend, errors.Join(err, slurm.CheckExtra(backend.Extra))
	})
}

func onKubernetes(call *cli.Call) *cobra.Command {
	backend := &pilot.Kubernetes{}
	command := &cobra.Command{Use: "kubernetes", Aliases: []string{"k8s"}, Short: "Run pilots as Kubernetes Jobs, through kubectl"}
	command.Example = "  kuntur pilot kubernetes --image lab/kuntur --namespace batch --max 20\n  kuntur pilot kubernetes --remove"
	flags := command.Flags()
	flags.StringVar(&backend.Image, "image", "", "their `IMAGE`, which has Kuntur and whatever the jobs need")
	flags.StringVar(&backend.Namespace, "namespace", "", "their `NAMESPACE` (default: kubectl's)")
	flags.StringVar(&backend.Context, "context", "", "kubectl's `CONTEXT`")
	flags.StringVar(&backend.TemplateFile, "template", "", "make their pods from the one in `FILE`, whose container \"pilot\" is filled in")
	return lead(call, command, "kuntur", func(ctx context.Context, spec pilot.Spec, _ *config.Config) (pilot.Backend, error) {
		backend.Spec = spec
		if removes, _ := flags.GetBool("remove"); removes {
			return backend, nil
		}
		return backend, backend.Prepare(ctx)
	})
}

// lead makes a command that runs a controller, with the flags that any system's has.
func lead(call *cli.Call, command *cobra.Command, binary string, open func(context.Context, pilot.Spec, *config.Config) (pilot.Backend, error)) *cobra.Command {
	c := &pilot.Controller{Terms: &wire.InviteRequest{Role: string(trust.Execute), Uses: 1}, Poll: 30 * time.Second}
	c.Time, c.Idle, c.Largest.Memory = 4*time.Hour, 5*time.Minute, 16384
	invitation, flags := 15*time.Minute, command.Flags()
	flags.StringVar(&c.Name, "name", command.Name(), "the `NAME` of these pilots, by which a restart adopts them")
	flags.IntVar(&c.Max, "max", 4, "keep at most `N` pilots")
	flags.Int64Var(&c.Largest.Cpus, "cpus", 8, "each offers at most `N` cores")
	flags.Var((*submit.Mebibytes)(&c.Largest.Memory), "memory", "each offers at most so much memory, in MiB or as in 8G, and asks for 128 MiB more")
	flags.Int64Var(&c.Largest.GPUs, "gpus", 0, "each offers at most `N` GPUs")
	flags.Var((*cli.Span)(&c.Time), "time", "each one's time limit")
	flags.Var((*cli.Span)(&c.Idle), "idle", "each leaves after so long without a job")
	flags.Var((*cli.Span)(&c.Margin), "margin", "so long before its end, each takes no job that declares no time (default: a tenth of --time, at most 1h)")
	flags.StringVar(&c.Constraint, "constraint", "", "count and run only the jobs for which `EXPR` is true")
	flags.StringVar(&c.Binary, "binary", binary, "the `PATH` of Kuntur where they run")
	flags.StringArrayVar(&c.Knobs, "knob", nil, "configure them with `NAME=VALUE`; may be repeated")
	flags.StringVar(&c.FileSystem, "filesystem-domain", "", "they see the files of the machines with this FILESYSTEM_DOMAIN, as `DOMAIN`")
	flags.StringSliceVar(&c.Terms.Addresses, "address", nil, "where they find the manager, as `HOST[:PORT]` (default: its own addresses)")
	flags.StringVar(&c.Terms.UidDomain, "uid-domain", "", "the `DOMAIN` whose accounts they have (default: each its own)")
	flags.StringVar(&c.Terms.User, "user", "", "keep them for this `USER`'s jobs (default: yours)")
	flags.BoolVar(&c.Terms.SharedAccount, "shared-account", false, "let them run everyone's jobs; unless they are root, nothing keeps those apart")
	flags.Var((*cli.Span)(&invitation), "expires", "a queued pilot's invitation lapses at most so long after this command has stopped")
	flags.Var((*cli.Span)(&c.Poll), "poll", "the longest pause between two lists of the pilots")
	dryRun := flags.Bool("dry-run", false, "print what would be submitted for the largest pilot, and submit nothing")
	remove := flags.Bool("remove", false, "cancel all the pilots of this name, and return")
	cli.JSONFlag(command, call)
	command.Args = cobra.NoArgs
	command.MarkFlagsMutuallyExclusive("dry-run", "remove")
	return query.Command(command, &pool.Target{}, func(ctx context.Context, p *pool.Pool, cfg *config.Config, _ []string) (err error) {
		if !flags.Changed("margin") {
			c.Margin = min(c.Time/10, time.Hour).Truncate(time.Second)
		}
		c.Pool, c.Terms.LifetimeSeconds = p, int64(invitation/time.Second)
		if invitation < time.Second || c.Poll < 100*time.Millisecond {
			return errors.New("--expires must be at least 1s, and --poll at least 100ms")
		}
		if err := c.Check(); err != nil {
			return err
		}
		if c.Backend, err = open(ctx, c.Spec, cfg); err != nil {
			return err
		}
		switch {
		case *dryRun:
			return show(ctx, call, c)
		case *remove:
			return cancel(ctx, call, c)
		}
		return run(ctx, call, c, command.CommandPath())
	})
}
