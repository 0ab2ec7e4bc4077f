package rig

import "syscall"

func (*User) attributes() *syscall.SysProcAttr { return nil }
