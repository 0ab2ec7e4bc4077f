package cgroup

import (
	"log/slog"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/kuntur-htc/kuntur/internal/process"
)

// A Set makes Job Objects. They have no names, and their processes die with the startd, so nothing is left to find.
type Set struct{}

// Open never fails.
func Open(_, _ string, _ *slog.Logger) (*Set, error) { return &Set{}, nil }

// Mechanism returns what the groups are.
func (*Set) Mechanism() string { return "Job Objects" }

// Dir is empty.
func (*Set) Dir() string { return "" }

// Close does nothing.
func (*Set) Close() {}

// A Group is one job's Job Object.
type Group struct {
	mu      sync.Mutex
	object  process.JobObject // 0 once released
	port    windows.Handle    // where the system says that it has refused memory
	refused bool
}

// Take returns a new group.
func (*Set) Take(shape Shape) (_ *Group, err error) {
	g := &Group{}
	if g.object, err = process.NewJobObject(process.Limits{Bound: true, MemoryKB: shape.MemoryKB}); err != nil {
		return nil, err
	}
	if g.port, err = windows.CreateIoCompletionPort(windows.InvalidHandle, 0, 0, 1); err == nil {
		err = g.object.Tell(g.port)
	}
	if err != nil {
		g.Release()
		return nil, err
	}
	return g, nil
}

// Entrance returns the way in.
func (g *Group) Entrance() process.Cgroup {
	g.mu.Lock()
	defer g.mu.Unlock()
	return process.Cgroup{Object: uintptr(g.object)}
}

// Admit does nothing, since it is the startd that puts a process in.
func (*Group) Admit(int) error { return nil }

// Members returns the job's processes.
func (g *Group) Members() []int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.object == 0 {
		return nil
	}
	return g.object.Members()
}

// Usage returns what the job has used. Windows refuses memory past the limit and kills nobody, so a refusal is reported as a kill,
// which the caller then carries out.
func (g *Group) Usage() Usage {
	const jobMemoryLimit = 10 // JOB_OBJECT_MSG_JOB_MEMORY_LIMIT
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.object == 0 {
		return Usage{}
	}
	var message uint32
	var pid uintptr // comes in the place of a pointer
	for windows.GetQueuedCompletionStatus(g.port, &message, new(uintptr), (**windows.Overlapped)(unsafe.Pointer(&pid)), 0) == nil {
		g.refused = g.refused || message == jobMemoryLimit
	}
	var nowKB int64
	for _, pid := range g.object.Members() {
		nowKB += process.CommittedKB(pid)
	}
	return Usage{CPU: g.object.CPU(), MemoryKB: max(nowKB, g.object.PeakKB()), Killed: g.refused, AtLimit: g.refused}
}

// Release kills what is left of the job, and returns what it used.
func (g *Group) Release() Usage {
	g.object.Kill()
	used := g.Usage()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.object.Close()
	g.object = 0
	_ = windows.CloseHandle(g.port) // there may be none
	return used
}
