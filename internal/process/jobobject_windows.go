package process

import (
	"errors"
	"fmt"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A JobObject holds processes and all that they start. None can leave it.
type JobObject windows.Handle

// Limits are what a Job Object does to its processes.
type Limits struct {
	// Bound kills them when this process ends, however it does.
	Bound bool
	// MemoryKB is the most that they may commit together, or 0 for any amount.
	MemoryKB int64
}

// NewJobObject returns an empty Job Object. A crash in it ends the process, with no dialog that nobody would see.
func NewJobObject(limits Limits) (JobObject, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, fmt.Errorf("make a Job Object: %w", err)
	}
	set := windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{JobMemoryLimit: uintptr(limits.MemoryKB) * 1024}
	flags := &set.BasicLimitInformation.LimitFlags
	if *flags = windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION; limits.Bound {
		*flags |= windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	}
	if limits.MemoryKB > 0 {
		*flags |= windows.JOB_OBJECT_LIMIT_JOB_MEMORY
	}
	if err := setJobInformation(JobObject(handle), windows.JobObjectExtendedLimitInformation, &set); err != nil {
		closeHandle(handle)
		return 0, fmt.Errorf("limit a Job Object: %w", err)
	}
	return JobObject(handle), nil
}

func setJobInformation[T any](j JobObject, class uint32, value *T) error {
	ok, _, err := setInformationJobObject.Call(uintptr(j), uintptr(class), uintptr(unsafe.Pointer(value)), unsafe.Sizeof(*value))
	if ok != 0 {
		return nil
	}
	return err
}

func jobInformation[T any](j JobObject, class uint32) (value T) {
	_, _, _ = queryInformationJobObject.Call(uintptr(j), uintptr(class), uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value), 0) // or it stays zero
	return value
}

// The wrappers in x/sys take addresses as integers, which a stack that moves would leave behind.
var (
	setInformationJobObject   = kernel32.NewProc("SetInformationJobObject")
	queryInformationJobObject = kernel32.NewProc("QueryInformationJobObject")
)

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounting struct {
	User, Kernel, _, _ int64
	_, _, Active, _    uint32
}

func (j JobObject) accounting() accounting {
	return jobInformation[accounting](j, windows.JobObjectBasicAccountingInformation)
}

// CPU returns the processor time of all the processes that it has had.
func (j JobObject) CPU() time.Duration {
	counted := j.accounting()
	return time.Duration(counted.User+counted.Kernel) * 100
}

// PeakKB returns the most memory that its processes have had committed together.
func (j JobObject) PeakKB() int64 {
	return int64(jobInformation[windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION](j, windows.JobObjectExtendedLimitInformation).PeakJobMemoryUsed / 1024)
}

// Members returns the pids of its processes.
func (j JobObject) Members() (pids []int) {
	type header struct{ _, listed uint32 }
	const word = unsafe.Sizeof(uintptr(0))
	for room := 64; ; room *= 4 {
		list := make([]uintptr, room)
		ok, _, err := queryInformationJobObject.Call(uintptr(j), windows.JobObjectBasicProcessIdList, uintptr(unsafe.Pointer(&list[0])), uintptr(room)*word, 0)
		if ok == 0 && errors.Is(err, windows.ERROR_MORE_DATA) {
			continue
		}
		for _, pid := range list[unsafe.Sizeof(header{})/word:][:(*header)(unsafe.Pointer(&list[0])).listed] {
			pids = append(pids, int(pid))
		}
		return pids
	}
}

// Tell has the system post what happens in the Job Object to a completion port.
func (j JobObject) Tell(port windows.Handle) error {
	return setJobInformation(j, windows.JobObjectAssociateCompletionPortInformation, &struct {
		key  uintptr
		port windows.Handle
	}{port: port})
}

// Kill ends its processes, and returns when they are gone. One that is stuck in a driver is not waited for long: it runs no more.
func (j JobObject) Kill() {
	const longestPause = time.Second
	for pause := time.Millisecond; j.accounting().Active > 0 && pause < longestPause; pause *= 2 {
		if pause > time.Millisecond {
			time.Sleep(pause)
		}
		_ = windows.TerminateJobObject(windows.Handle(j), killedStatus) // the count tells
	}
}

// Close gives up the handle.
func (j JobObject) Close() { closeHandle(windows.Handle(j)) }

// sessions are the Job Objects of the children that lead one, by pid.
var sessions = struct {
	sync.Mutex
	of map[int]*session
}{of: map[int]*session{}}

type session struct {
	JobObject
	leader   windows.Handle // which keeps its pid from being given out again
	orphaned bool           // the leader has ended
}

func beginSession(pid int, leader windows.Handle, bound bool) (err error) {
	s, self := &session{}, windows.CurrentProcess()
	if s.JobObject, err = NewJobObject(Limits{Bound: bound}); err != nil {
		return err
	}
	if err = windows.AssignProcessToJobObject(windows.Handle(s.JobObject), leader); err == nil {
		err = windows.DuplicateHandle(self, leader, self, &s.leader, windows.SYNCHRONIZE, false, 0)
	}
	if err != nil {
		s.Close()
		return fmt.Errorf("put a process in a Job Object: %w", err)
	}
	sessions.Lock()
	defer sessions.Unlock()
	sessions.of[pid] = s
	return nil
}

// leaderEnded forgets the sessions that have emptied.
func leaderEnded(pid int) {
	sessions.Lock()
	defer sessions.Unlock()
	for leader, s := range sessions.of {
		if s.orphaned = s.orphaned || leader == pid; s.orphaned && s.accounting().Active == 0 {
			delete(sessions.of, leader)
			s.close()
		}
	}
}

func (s *session) close() {
	s.Close()
	closeHandle(s.leader)
}

// Session returns the processes of the session that a child began.
func Session(leader int) []int {
	sessions.Lock()
	defer sessions.Unlock()
	if s := sessions.of[leader]; s != nil {
		return s.Members()
	}
	return nil
}

// KillGroup ends every process of the session that a child began.
func KillGroup(leader int) {
	sessions.Lock()
	s := sessions.of[leader]
	delete(sessions.of, leader)
	sessions.Unlock()
	if s != nil {
		s.Kill()
		s.close()
	}
}
