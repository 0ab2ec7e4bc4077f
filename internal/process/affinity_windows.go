package process

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	getProcessAffinityMask = kernel32.NewProc("GetProcessAffinityMask")
	setProcessAffinityMask = kernel32.NewProc("SetProcessAffinityMask")
)

// Cores returns those that this process may use. It returns none where there are more than one mask can hold.
func Cores() (cores []int32) {
	var own, all uintptr
	const bits = 8 * unsafe.Sizeof(own)
	if uintptr(windows.GetActiveProcessorCount(windows.ALL_PROCESSOR_GROUPS)) > bits {
		return nil
	}
	_, _, _ = getProcessAffinityMask.Call(uintptr(windows.CurrentProcess()), uintptr(unsafe.Pointer(&own)), uintptr(unsafe.Pointer(&all))) // or there are none
	for core := range int32(bits) {
		if own&(1<<core) != 0 {
			cores = append(cores, core)
		}
	}
	return cores
}

// Restrained keeps the suspended process that start makes to some cores, if any are given, and makes it nicer. Its children inherit both.
func Restrained(cores []int32, nicer int32, start func() (pid int, err error)) (int, error) {
	const idleFrom = 15
	pid, err := start()
	if err != nil || len(cores) == 0 && nicer == 0 {
		return pid, err
	}
	var mask uintptr
	for _, core := range cores {
		mask |= 1 << core
	}
	kept := withProcess(pid, windows.PROCESS_SET_INFORMATION, func(handle windows.Handle) bool {
		if nicer >= idleFrom {
			_ = windows.SetPriorityClass(handle, windows.IDLE_PRIORITY_CLASS) // anyone may lower it
		} else if nicer > 0 {
			_ = windows.SetPriorityClass(handle, windows.BELOW_NORMAL_PRIORITY_CLASS)
		}
		if mask == 0 {
			return true
		}
		ok, _, _ := setProcessAffinityMask.Call(uintptr(handle), mask)
		return ok != 0
	})
	if !kept && mask != 0 {
		Kill(pid)
		return 0, fmt.Errorf("%w %v", ErrCores, cores)
	}
	return pid, nil
}
