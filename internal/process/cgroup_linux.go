package process

import (
	"fmt"
	"runtime"
	"syscall"
)

// Fork is [syscall.ForkExec] for a process that is in the cgroup from its first instruction.
func (c Cgroup) Fork(path string, argv []string, attributes *syscall.ProcAttr) (pid int, err error) {
	if c.Dir != nil {
		attributes.Sys.UseCgroupFD, attributes.Sys.CgroupFD = true, int(c.Dir.Fd())
	}
	if len(c.Enter) > 0 {
		// A thread that names itself as 0 moves in microseconds. Any other move waits for every processor.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer func() {
			for _, tasks := range c.Leave {
				_, _ = tasks.WriteString("0") // if it stays, this process is killed with the job, and replaced
			}
		}()
	}
	for _, tasks := range c.Enter {
		if _, err := tasks.WriteString("0"); err != nil {
			return 0, fmt.Errorf("%w: %w", ErrCgroup, err)
		}
	}
	return syscall.ForkExec(path, argv, attributes)
}
