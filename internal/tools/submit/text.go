package submit

import (
	"context"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// Text is [File] for a description that a program has written, in a directory. Messages give no place in it.
func Text(ctx context.Context, call *cli.Call, cfg *config.Config, p *pool.Pool, dir, text string) ([]pool.Submitted, error) {
	r := &request{call: call}
	r.warn(cfg.Warnings())
	description, err := submit.Parse(ctx, "", text, submit.HostOf(cfg, dir), r.options)
	if err != nil {
		return nil, err
	}
	return r.queue(ctx, description, p, nil)
}
