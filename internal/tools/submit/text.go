package submit

import (
	"context"
	"errors"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// Text is [File] for a description that a program has written, in a directory. Messages give no place in it.
func Text(ctx context.Context, call *cli.Call, cfg *config.Config, p *pool.Pool, dir, text string) ([]pool.Submitted, error) {
	r := &request{call: call, file: written}
	r.warn(cfg.Warnings())
	description, err := submit.Parse(ctx, written, text, submit.HostOf(cfg, dir), r.options)
	if err != nil {
		return nil, unplacedError(err)
	}
	submitted, err := r.queue(ctx, description, p, nil)
	return submitted, unplacedError(err)
}

// written is the name of such a description.
const written = "(the command line)"

// unplaced leaves out the places in a description that its user has not seen.
func unplaced(problems source.Problems) source.Problems {
	problems = slices.Clone(problems)
	for i, problem := range problems {
		if problem.Pos.File == written {
			problems[i].Pos = source.Pos{}
		}
	}
	return problems
}

func unplacedError(err error) error {
	if problems, ok := errors.AsType[source.Problems](err); ok && problems.Error() == err.Error() {
		return unplaced(problems)
	}
	return err
}
