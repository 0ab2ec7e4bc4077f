package pool

import (
	"context"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Profile returns a daemon's profile of a kind such as [wire.ProfileHeap]. An empty name is this machine's.
func (p *Pool) Profile(ctx context.Context, daemon, name, kind string) ([]byte, error) {
	answer, err := p.Ask(ctx, daemon, name, &wire.Command{Verb: wire.VerbProfile, Arguments: map[string]string{"kind": kind}})
	return answer.GetResult(), err
}
