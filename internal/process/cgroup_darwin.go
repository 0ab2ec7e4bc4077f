package process

import "syscall"

// Fork is [syscall.ForkExec], since there are no cgroups here.
func (Cgroup) Fork(path string, argv []string, attributes *syscall.ProcAttr) (pid int, err error) {
	return syscall.ForkExec(path, argv, attributes)
}
