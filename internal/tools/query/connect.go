package query

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// Connect returns the pool of the configuration in force, or the target's, for the caller to close.
func Connect(target pool.Target) (*pool.Pool, *config.Config, error) {
	cfg, err := config.Load(config.Options{})
	if err != nil {
		return nil, nil, err
	}
	return pool.Open(cfg).At(target), cfg, nil
}

// ConnectAnyway is [Connect] for an administrator's commands, which are most needed when the configuration is broken.
// It makes do with the lines that can be read, if they lead to a running master.
func ConnectAnyway(ctx context.Context, target pool.Target) (*pool.Pool, error) {
	p, _, broken := Connect(target)
	if broken == nil {
		return p, nil
	}
	if cfg, err := config.Load(config.Options{Tolerant: true}); err == nil && len(cfg.Sources()) > 0 {
		if running, _ := pool.Open(cfg).Running(ctx); running {
			return pool.Open(cfg).At(target), nil
		}
	}
	return nil, broken
}

// Command makes one of Kuntur's own commands run with its pool. Given a target, it takes --pool.
func Command(command *cobra.Command, target *pool.Target, run func(context.Context, *pool.Pool, *config.Config, []string) error) *cobra.Command {
	if target == nil {
		target = &pool.Target{}
	} else {
		command.Flags().StringVar(&target.Pool, "pool", "", "use the pool whose manager is at `HOST[:PORT]`")
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		p, cfg, err := Connect(*target)
		if err != nil {
			return err
		}
		defer p.Close()
		return run(command.Context(), p, cfg, args)
	}
	return command
}
