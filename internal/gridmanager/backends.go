package gridmanager

import (
	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/batch"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// open returns the backend of a resource, or nil if there is none. It must not wait for anything.
func open(resource grid.Resource, settings *wire.GridSettings) backend.Backend {
	if resource.Type() == grid.Batch {
		return batch.New(settings)
	}
	return nil
}
