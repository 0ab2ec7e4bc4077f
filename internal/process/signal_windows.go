package process

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"
)

// Windows has no signals. Kuntur's own programs hear of one through a named event, and jobs through [Knock].

const (
	kill = syscall.SIGKILL
	// killedStatus is the exit status of a process that was killed, from the range that Windows leaves to applications.
	killedStatus = 0xE04B0009
	// The numbers of Linux, since a job's ad may have come from there.
	userSignal1, userSignal2 = syscall.Signal(10), syscall.Signal(12)
)

var (
	ntdll                 = windows.NewLazySystemDLL("ntdll.dll")
	ntSuspendProcess      = ntdll.NewProc("NtSuspendProcess")
	ntResumeProcess       = ntdll.NewProc("NtResumeProcess")
	attachConsole         = kernel32.NewProc("AttachConsole")
	setConsoleCtrlHandler = kernel32.NewProc("SetConsoleCtrlHandler")
	postMessage           = windows.NewLazySystemDLL("user32.dll").NewProc("PostMessageW")
)

// SignalNamed returns the signal for a name such as SIGTERM.
func SignalNamed(name string) (syscall.Signal, bool) {
	signal, ok := map[string]syscall.Signal{
		"SIGHUP": syscall.SIGHUP, "SIGINT": syscall.SIGINT, "SIGQUIT": syscall.SIGQUIT, "SIGKILL": kill, "SIGTERM": syscall.SIGTERM,
		"SIGUSR1": userSignal1, "SIGUSR2": userSignal2,
	}[name]
	return signal, ok
}

func eventName(pid int, signal syscall.Signal) *uint16 {
	name, _ := windows.UTF16PtrFromString(fmt.Sprintf(`Local\kuntur-signal-%d-%d`, pid, signal)) // it has no NUL
	return name
}

// Notify has a channel hear when this process is sent a signal that [SignalNamed] knows.
func Notify(heard chan<- os.Signal, name string) {
	signal, _ := SignalNamed(name)
	event, err := windows.CreateEvent(nil, 0, 0, eventName(os.Getpid(), signal))
	if err != nil {
		return // it is then asked as any job is
	}
	go func() {
		for {
			if _, err := windows.WaitForSingleObject(event, windows.INFINITE); err != nil {
				return
			}
			heard <- signal
		}
	}()
}

// Signal kills the process, or tells one that has called [Notify]. For any other it does nothing.
func (c *Child) Signal(signal syscall.Signal) { c.Deliver(signal) }

// Deliver is [Child.Signal], and reports false if the process is still to be told, by [Knock].
func (c *Child) Deliver(signal syscall.Signal) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.handle == 0 {
		return true
	}
	if signal == kill {
		_ = windows.TerminateProcess(c.handle, killedStatus) // it fails only for a process that is ending
		return true
	}
	event, err := windows.OpenEvent(windows.EVENT_MODIFY_STATE, false, eventName(c.Pid, signal))
	if err != nil {
		return false
	}
	defer closeHandle(event)
	return windows.SetEvent(event) == nil
}

// Knock asks a session's processes to end: their windows are told to close, and the leader's console gets Ctrl-C, or for
// SIGQUIT Ctrl-Break. The caller joins that console, so it must have none, and may not survive.
func Knock(leader int, members []int, signal syscall.Signal) error {
	const closeWindow = 0x10
	if postMessage.Find() == nil { // a service's jobs may have no desktop
		_ = windows.EnumWindows(windows.NewCallback(func(window windows.HWND, _ uintptr) uintptr {
			var pid uint32
			if _, err := windows.GetWindowThreadProcessId(window, &pid); err == nil && slices.Contains(members, int(pid)) && !isConsole(window) {
				_, _, _ = postMessage.Call(uintptr(window), closeWindow, 0, 0) // it may have closed
			}
			return 1
		}), nil)
	}
	if ok, _, _ := attachConsole.Call(uintptr(leader)); ok == 0 {
		return nil // it has only windows, or has ended
	}
	_, _, _ = setConsoleCtrlHandler.Call(0, 1) // so that the caller can answer
	event := uint32(windows.CTRL_C_EVENT)
	if signal == syscall.SIGQUIT {
		event = windows.CTRL_BREAK_EVENT
	}
	return os.NewSyscallError("GenerateConsoleCtrlEvent", windows.GenerateConsoleCtrlEvent(event, 0))
}

// isConsole tells the window whose closing would kill the processes on it after five seconds.
func isConsole(window windows.HWND) bool {
	var class [32]uint16
	_, _ = windows.GetClassName(window, &class[0], int32(len(class))) // or it stays empty
	return windows.UTF16ToString(class[:]) == "ConsoleWindowClass"
}

var heedInterrupts = sync.OnceFunc(func() { _, _, _ = setConsoleCtrlHandler.Call(0, 0) })

// Kill ends a process, if there is one.
func Kill(pid int) {
	withProcess(pid, windows.PROCESS_TERMINATE, func(handle windows.Handle) bool { return windows.TerminateProcess(handle, killedStatus) == nil })
}

// Freeze stops or continues one process, and reports whether there was one.
func Freeze(pid int, frozen bool) bool {
	return withProcess(pid, windows.PROCESS_SUSPEND_RESUME, func(handle windows.Handle) bool { return suspend(handle, frozen) == nil })
}

func suspend(handle windows.Handle, suspended bool) error {
	call := ntResumeProcess
	if suspended {
		call = ntSuspendProcess
	}
	if status, _, _ := call.Call(uintptr(handle)); status != 0 {
		return os.NewSyscallError(call.Name, windows.NTStatus(status))
	}
	return nil
}
