package delegate

import (
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// interpret leaves it to Windows to find a script's interpreter.
func interpret(*wire.Launch, *process.Program) error { return nil }
