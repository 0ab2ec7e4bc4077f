package gridmanager

import (
	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/batch"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/condor"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// open returns the backend of a resource, or nil if there is none. It must not wait for anything.
// A backend that hears of changes calls stir, to be asked about them.
func open(resource grid.Resource, settings *wire.GridSettings, stir func()) backend.Backend {
	switch resource.Type() {
	case grid.Batch:
		return batch.New(settings)
	case grid.Condor:
		return condor.New(resource, settings, stir)
	}
	return nil
}
