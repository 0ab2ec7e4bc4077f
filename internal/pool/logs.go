package pool

import (
	"context"
	"io"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// FetchLog copies one of a daemon's logs, such as STARTD or STARTD_HISTORY, part by part.
func (p *Pool) FetchLog(ctx context.Context, daemon, name, log string, to io.Writer) error {
	for place := ""; ; {
		part, err := p.Ask(ctx, daemon, name, &wire.Command{Verb: wire.VerbFetchLog, Arguments: map[string]string{"log": log, "place": place}})
		if err != nil {
			return err
		}
		if _, err := to.Write(part.Result); err != nil || part.Next == "" {
			return err
		}
		place = part.Next
	}
}
