package process

import (
	"errors"
	"os"
)

// A Cgroup is the way into a Linux control group, for a process that is about to be started. The zero value is none.
type Cgroup struct {
	// Dir is a v2 cgroup. Go starts such a process in a way that the kernel does not allow with [Program.ForParent].
	Dir *os.File
	// Enter and Leave are the tasks files of v1 cgroups: the new process's, and this one's.
	Enter, Leave []*os.File
	// Object is the handle of a Windows Job Object, which plays the same part. It is [Reaper.Adopt] that uses it.
	Object uintptr
}

// ErrCgroup says that a process was not started because its cgroup could not be entered.
var ErrCgroup = errors.New("cannot enter the job's cgroup")
