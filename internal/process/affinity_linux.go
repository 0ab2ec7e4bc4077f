package process

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Cores returns those that this process may run on.
func Cores() (cores []int32) {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return nil
	}
	for core := range 8 * int(unsafe.Sizeof(set)) {
		if set.IsSet(core) {
			cores = append(cores, int32(core))
		}
	}
	return cores
}

// OnCores calls start on a thread that runs only on some cores, so that a child that it makes does too. The thread
// then ends or is as it was, so the next child has nothing of it. With no cores, start is just called.
func OnCores(cores []int32, start func() (pid int, err error)) (pid int, err error) {
	if len(cores) == 0 {
		return start()
	}
	var before, wanted unix.CPUSet
	for _, core := range cores {
		wanted.Set(int(core))
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if err = unix.SchedGetaffinity(0, &before); err == nil {
			err = unix.SchedSetaffinity(0, &wanted)
		}
		if err != nil {
			err = fmt.Errorf("%w %v: %w", ErrCores, cores, err)
			return
		}
		if pid, err = start(); unix.SchedSetaffinity(0, &before) == nil {
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return pid, err
}
