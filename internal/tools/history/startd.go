package history

import (
	"bytes"
	"context"
	"io"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// startdFiles returns the files of a startd's history. One that the startd had to be asked for is the input.
func (o *options) startdFiles(ctx context.Context) (_ []query.File, input io.Reader, _ error) {
	cfg, err := config.Load(config.Options{Subsystem: "STARTD"})
	if err != nil {
		return nil, nil, err
	}
	if path := cfg.Get("STARTD_HISTORY"); path != "" && o.target == (pool.Target{}) {
		files, err := rotations(path)
		return files, nil, err
	}
	p, _, err := query.Connect(pool.Target{Pool: o.target.Pool})
	if err != nil {
		return nil, nil, err
	}
	defer p.Close()
	answer, err := p.Ask(ctx, layout.Startd, o.target.Schedd, &wire.Command{Verb: wire.VerbHistory})
	text := bytes.NewBuffer(answer.GetResult())
	if len(answer.GetNotes()) > 0 { // it keeps its history in files
		err = p.FetchLog(ctx, layout.Startd, o.target.Schedd, "STARTD_HISTORY", text)
	}
	return []query.File{{Path: "-"}}, text, err
}
