package process

import "errors"

// ErrCores says that a process was not started because it could not be kept to its cores.
var ErrCores = errors.New("cannot keep the job to the cores")
