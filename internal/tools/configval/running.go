package configval

import (
	"cmp"
	"context"
	"errors"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// asks reports whether the answers are to be a running daemon's, and not those of the files.
func (r *request) asks() bool { return r.daemon != "" || r.machine != "" || r.target.Pool != "" }

// ask returns the configuration that a daemon runs with.
func (r *request) ask(ctx context.Context) (*config.Config, error) {
	if r.trace || r.options.Root != "" || r.options.Subsystem != "" || r.options.LocalName != "" {
		return nil, errors.New("-trace, -root-config, -subsystem and -local-name are for files, not for a running daemon")
	}
	p, err := query.ConnectAnyway(ctx, r.target)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	answer, err := p.Ask(ctx, cmp.Or(r.daemon, layout.Master), r.machine, &wire.Command{Verb: wire.VerbConfig})
	if err != nil {
		return nil, err
	}
	return config.Thaw(answer.Result)
}
