//go:build unix

package delegate

import (
	"errors"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// interpret does nothing, since the kernel finds a script's interpreter.
func interpret(*wire.Launch, *process.Program) error { return nil }

// knock is not needed where there are signals.
func knock(*wire.Knock) error { return errors.ErrUnsupported }
