package engine

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/job/grid"
)

// Stir has a resource asked soon, since its backend has heard of a change there.
func (e *Engine) Stir(now time.Time, name grid.Resource) {
	if at := e.resource(name); at.trouble == "" {
		at.changed = now
	}
}
