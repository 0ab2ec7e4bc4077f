package process

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// CanHandOver is whether a process can start a child for its parent to reap. Here such a child is left
// suspended, and runs once [Reaper.Adopt] has put it in its Job Objects.
const CanHandOver = true

var (
	kernel32                    = windows.NewLazySystemDLL("kernel32.dll")
	registerWaitForSingleObject = kernel32.NewProc("RegisterWaitForSingleObject")
	unregisterWait              = kernel32.NewProc("UnregisterWait")
)

// A Reaper waits for children in the system's pool of threads, with no thread for each.
type Reaper struct{}

// NewReaper returns the reaper.
func NewReaper() *Reaper { return &Reaper{} }

// A grip is what keeps a child's pid from being given out again.
type grip struct {
	mu     sync.Mutex
	handle windows.Handle // 0 once it has ended
	born   int64
}

// living has the channel on which each child's end is told, by pid.
var living sync.Map

var tellEnd = sync.OnceValue(func() uintptr {
	return windows.NewCallback(func(pid, _ uintptr) uintptr {
		ended, _ := living.LoadAndDelete(int(pid))
		close(ended.(chan struct{}))
		return 0
	})
})

// Start starts a child.
func (*Reaper) Start(program Program) (*Child, error) {
	pid, handle, err := create(program)
	if err != nil {
		return nil, err
	}
	if program.Session {
		err = beginSession(pid, handle, !program.Daemon) // a daemon leaves by itself, in good order
	}
	return release(pid, handle, err)
}

// Adopt follows a child that start has another process make. That process is a user's, so the pid is believed only
// if it is a new child of that process.
func (*Reaper) Adopt(promised Promised, start func() (pid int, err error)) (*Child, error) {
	pid, err := start()
	if err != nil {
		return nil, err
	}
	handle, err := windows.OpenProcess(allAccess, false, uint32(pid))
	if err != nil {
		return nil, fmt.Errorf("open the new process %d: %w", pid, err)
	}
	if !unclaimed(pid, handle, promised.By) {
		closeHandle(handle)
		return nil, fmt.Errorf("process %d is not the one that was started", pid)
	}
	if promised.In.Object != 0 {
		if err = windows.AssignProcessToJobObject(windows.Handle(promised.In.Object), handle); err != nil {
			err = fmt.Errorf("put the job in its Job Object: %w", err)
		}
	}
	if err == nil {
		err = beginSession(pid, handle, true)
	}
	return release(pid, handle, err)
}

// allAccess is what this package does to a child.
const allAccess = windows.SYNCHRONIZE | windows.PROCESS_TERMINATE | windows.PROCESS_SET_QUOTA | windows.PROCESS_SUSPEND_RESUME |
	windows.PROCESS_QUERY_INFORMATION | windows.PROCESS_VM_READ

// unclaimed reports whether a process is a child of another's that has not been adopted.
func unclaimed(pid int, handle windows.Handle, parent *Child) bool {
	var basic windows.PROCESS_BASIC_INFORMATION
	err := windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil)
	_, known := living.Load(pid)
	return err == nil && !known && int(basic.InheritedFromUniqueProcessId) == parent.Pid && timesOf(handle).CreationTime.Nanoseconds() >= parent.born
}

// Disown waits for the end of a process that was making a child for [Reaper.Adopt], and kills a child that it never told of.
func (*Reaper) Disown(parent *Child) {
	parent.Wait()
	died := time.Now().UnixNano()
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return // the child then lasts as long as this daemon
	}
	defer closeHandle(snapshot)
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if int(entry.ParentProcessID) == parent.Pid {
			withProcess(int(entry.ProcessID), allAccess, func(handle windows.Handle) bool {
				return unclaimed(int(entry.ProcessID), handle, parent) && timesOf(handle).CreationTime.Nanoseconds() <= died &&
					windows.TerminateProcess(handle, killedStatus) == nil
			})
		}
	}
}

// release lets a new process run, and follows it. After an error it kills it instead.
func release(pid int, handle windows.Handle, err error) (*Child, error) {
	const onlyOnce = 8
	var registration windows.Handle
	ended := make(chan struct{})
	if err == nil {
		err = suspend(handle, false)
	}
	if err == nil {
		living.Store(pid, ended)
		if ok, _, failed := registerWaitForSingleObject.Call(uintptr(unsafe.Pointer(&registration)), uintptr(handle), tellEnd(), uintptr(pid), windows.INFINITE, onlyOnce); ok == 0 {
			living.Delete(pid)
			err = os.NewSyscallError("RegisterWaitForSingleObject", failed)
		}
	}
	if err != nil {
		_ = windows.TerminateProcess(handle, killedStatus) // it may have ended
		KillGroup(pid)
		closeHandle(handle)
		return nil, err
	}
	child := &Child{Pid: pid, done: make(chan struct{}), grip: grip{handle: handle, born: timesOf(handle).CreationTime.Nanoseconds()}}
	go func() {
		<-ended
		_, _, _ = unregisterWait.Call(uintptr(registration)) // it says "pending" while the callback returns
		exit := exitOf(handle)
		child.mu.Lock()
		closeHandle(handle)
		child.handle = 0
		child.mu.Unlock()
		leaderEnded(pid)
		child.end(exit)
	}()
	return child, nil
}

func exitOf(handle windows.Handle) Exit {
	var status uint32
	_ = windows.GetExitCodeProcess(handle, &status) // the handle has the right
	times := timesOf(handle)
	exit := Exit{Code: int(int32(status)), User: span(times.UserTime), System: span(times.KernelTime), PeakKB: int64(memoryOf(handle).PeakPagefileUsage / 1024)}
	if status == killedStatus {
		exit.BySignal, exit.Code = true, int(kill)
	}
	return exit
}

// create returns a process that is suspended. It shows no console window.
func create(program Program) (pid int, _ windows.Handle, _ error) {
	flags := uint32(windows.DETACHED_PROCESS)
	if program.Session && !program.Daemon {
		// A console of its own is how a job is asked to end. Whether Ctrl-C is ignored there is inherited.
		flags = windows.CREATE_NO_WINDOW
		heedInterrupts()
	}
	if program.Confinement != nil {
		return program.Confinement.create(program, flags|windows.CREATE_SUSPENDED)
	}
	if err := enterDesktop(); err != nil {
		return 0, 0, err
	}
	pid, handle, err := syscall.StartProcess(program.Path, program.Argv, &syscall.ProcAttr{
		Dir: program.Dir, Env: program.Env, Files: []uintptr{program.Stdin.Fd(), program.Stdout.Fd(), program.Stderr.Fd()},
		Sys: &syscall.SysProcAttr{CmdLine: program.CommandLine, CreationFlags: flags | windows.CREATE_SUSPENDED},
	})
	return pid, windows.Handle(handle), err
}

// Fork makes a process for the parent to adopt.
func Fork(program Program) (pid int, _ error) {
	pid, handle, err := create(program)
	if err == nil {
		closeHandle(handle)
	}
	return pid, err
}

// Lend gives a child its own handle for a file.
func (c *Child) Lend(file *os.File) (handle uintptr, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.handle == 0 {
		return 0, os.ErrProcessDone
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return 0, err
	}
	failed := raw.Control(func(own uintptr) {
		err = windows.DuplicateHandle(windows.CurrentProcess(), windows.Handle(own), c.handle, (*windows.Handle)(&handle), 0, false, windows.DUPLICATE_SAME_ACCESS)
	})
	return handle, cmp.Or(failed, err)
}

// Follow is not needed here, where every child is handed over.
func (*Reaper) Follow(int, func() (int, error)) (*Child, error) { return nil, errors.ErrUnsupported }

// Ended does nothing, since nothing is followed.
func (*Reaper) Ended(*Child, Exit) {}

// Orphaned does nothing, since nothing is followed.
func (*Reaper) Orphaned(*Child, int) {}

// Aside calls a function that may use os/exec, as any may here.
func (*Reaper) Aside(f func()) { f() }
