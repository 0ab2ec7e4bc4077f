package daemon

import (
	"errors"
	"os"
)

// becomeStderr is not reached, since Windows does not rename an open file.
func becomeStderr(*os.File) error { return errors.ErrUnsupported }
