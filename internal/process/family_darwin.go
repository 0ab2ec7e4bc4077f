package process

import "syscall"

func attributes(program Program) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: program.Session}
}
