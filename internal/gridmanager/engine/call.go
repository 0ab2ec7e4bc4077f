package engine

import (
	"context"

	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
)

// Make carries a call out, and notes its results. It shares nothing with the engine, so any goroutine may.
func (c *Call) Make(ctx context.Context, resource backend.Backend) {
	switch c.Verb {
	case Submit:
		c.ID, c.Err = resource.Submit(ctx, c.Runs[0])
	case Follow:
		c.Sightings, c.Err = resource.Follow(ctx, c.Runs)
	case Cancel:
		c.Err = resource.Cancel(ctx, c.Runs)
	case Collect:
		c.Err = resource.Collect(ctx, c.Runs[0], c.End)
	case Forget:
		c.Err = resource.Forget(ctx, c.Runs[0])
	}
}
