package process

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getProcessMemoryInfo = kernel32.NewProc("K32GetProcessMemoryInfo")

func closeHandle(handle windows.Handle) { _ = windows.CloseHandle(handle) } // it fails only for one that is not open

// withProcess is false if the process cannot be opened.
func withProcess(pid int, access uint32, use func(windows.Handle) bool) bool {
	handle, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return false
	}
	defer closeHandle(handle)
	return use(handle)
}

func timesOf(handle windows.Handle) *windows.Rusage {
	var times windows.Rusage
	_ = windows.GetProcessTimes(handle, &times.CreationTime, &times.ExitTime, &times.KernelTime, &times.UserTime) // or they stay zero
	return &times
}

func span(ticks windows.Filetime) time.Duration {
	return (time.Duration(ticks.HighDateTime)<<32 | time.Duration(ticks.LowDateTime)) * 100
}

// memoryCounters is PROCESS_MEMORY_COUNTERS. Its "pagefile usage" is the memory committed to the process alone.
type memoryCounters struct {
	Size, Faults                     uint32
	_                                [6]uintptr
	PagefileUsage, PeakPagefileUsage uintptr
}

func memoryOf(handle windows.Handle) (counters memoryCounters) {
	_, _, _ = getProcessMemoryInfo.Call(uintptr(handle), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters)) // or they stay zero
	return counters
}

// CommittedKB returns the memory that a process has for itself, or 0 if it has ended.
func CommittedKB(pid int) (kb int64) {
	withProcess(pid, windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.PROCESS_VM_READ, func(handle windows.Handle) bool {
		kb = int64(memoryOf(handle).PagefileUsage / 1024)
		return true
	})
	return kb
}

// StatusOf returns the status of a process, if there is one.
func StatusOf(pid int) (status Status, found bool) {
	found = withProcess(pid, windows.PROCESS_QUERY_LIMITED_INFORMATION, func(handle windows.Handle) bool {
		times := timesOf(handle)
		status = Status{Started: Uptime() - time.Since(time.Unix(0, times.CreationTime.Nanoseconds())), CPU: span(times.UserTime) + span(times.KernelTime)}
		return true
	})
	return status, found
}

// Uptime returns the time since the boot, counting time asleep.
func Uptime() time.Duration { return windows.DurationSinceBoot() }

// OwnPeakKB returns 0, since no child is charged for its parent's memory here.
func OwnPeakKB() int64 { return 0 }
