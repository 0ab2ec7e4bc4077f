package query

import (
	"context"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// DaemonFlags returns rows such as -schedd, which set the argv[0] of the daemon to ask. Each name is a role of DAEMON_LIST.
func DaemonFlags(daemon *string, names ...string) (flags []cli.Flag) {
	for _, name := range names {
		role := strings.Replace(name, "|", "", 1)
		flags = append(flags, cli.Flag{Name: name, Help: "ask the running " + role, Set: func(cli.Use) error {
			*daemon = layout.DaemonFor(role)
			return nil
		}})
	}
	return flags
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
