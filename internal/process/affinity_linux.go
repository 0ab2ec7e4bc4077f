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

// Restrained calls start on a thread that runs only on some cores, and is nicer by so much, so that a child that it makes
// is too. The thread then ends or is as it was, so the next child has nothing of it. With neither, start is just called.
func Restrained(cores []int32, nicer int32, start func() (pid int, err error)) (pid int, err error) {
	if len(cores) == 0 && nicer <= 0 {
		return start()
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		var before unix.CPUSet
		if err = keepTo(cores, &before); err != nil {
			err = fmt.Errorf("%w %v: %w", ErrCores, cores, err)
			return
		}
		if nicer > 0 {
			const bias = 20 // the system call gives this less the niceness
			priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0)
			_ = unix.Setpriority(unix.PRIO_PROCESS, 0, bias-priority+int(nicer)) // a thread may always be nicer
		}
		if pid, err = start(); nicer <= 0 && unix.SchedSetaffinity(0, &before) == nil {
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return pid, err
}

func keepTo(cores []int32, before *unix.CPUSet) error {
	var wanted unix.CPUSet
	for _, core := range cores {
		wanted.Set(int(core))
	}
	if err := unix.SchedGetaffinity(0, before); err != nil || len(cores) == 0 {
		return err
	}
	return unix.SchedSetaffinity(0, &wanted)
}
