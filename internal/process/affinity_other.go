//go:build !linux && !windows

package process

// Cores returns none, since this system cannot keep a process to some.
func Cores() []int32 { return nil }

// Restrained calls start.
func Restrained(_ []int32, _ int32, start func() (pid int, err error)) (int, error) { return start() }
