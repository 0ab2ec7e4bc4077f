package engine

import (
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Verb names a method of [backend.Backend].
type Verb int

// The verbs.
const (
	Submit Verb = iota
	Follow
	Cancel
	Collect
	Forget
)

// A Call is to be made beside the engine, which wants it back with its results.
type Call struct {
	Verb     Verb
	Resource grid.Resource
	Runs     []backend.Run  // one, except for Follow and Cancel
	End      *wire.Finished // for Collect

	ID        string
	Sightings []backend.Sighting
	Err       error

	of    []*run
	began time.Time
}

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
