//go:build unix

package process

import (
	"errors"
	"syscall"
)

// Follow is [Reaper.Adopt] for a process that stays the child of the one that started it. The caller must
// then call [Reaper.Ended] or [Reaper.Orphaned].
func (r *Reaper) Follow(uid int, start func() (pid int, err error)) (*Child, error) {
	return r.adopt(start, func(pid int) bool {
		return pid > 1 && r.children[pid] == nil && (runsAs(pid, uid) || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH))
	})
}

// Ended passes on what the parent of a followed process has seen.
func (r *Reaper) Ended(child *Child, exit Exit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.children[child.Pid] == child {
		r.record(child.Pid, exit)
	}
}

// Orphaned says that the parent of a followed process is dead. Unless this process has inherited it,
// nobody could tell how it ends, so it is killed.
func (r *Reaper) Orphaned(child *Child, uid int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.children[child.Pid] == child && !isChildOf(child.Pid, uid) {
		KillGroup(child.Pid)
		r.record(child.Pid, Exit{BySignal: true, Code: int(kill)})
	}
}
