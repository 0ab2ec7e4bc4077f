package delegate

import (
	"context"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Files keeps one delegate for each user whose files are being read or written. It is safe for concurrent use.
type Files struct {
	reaper *process.Reaper
	mu     sync.Mutex
	byUID  map[int]*shared
}

type shared struct {
	*delegate
	tasks int
	idle  *time.Timer
}

// NewFiles returns a set with no delegates yet.
func NewFiles(reaper *process.Reaper) *Files { return &Files{reaper: reaper, byUID: map[int]*shared{}} }

// Do runs a task as a user. The error is about the delegate; what went wrong with the task is in the reply.
func (f *Files) Do(ctx context.Context, user account.Account, call Call) (*wire.TaskReply, error) {
	d, err := f.acquire(user)
	if err != nil {
		return nil, err
	}
	defer f.release(d, leaveAfter(user))
	return d.do(ctx, call)
}

// Expect starts a user's delegate, if there is none, so that it is ready when the first task comes.
func (f *Files) Expect(user account.Account) {
	if d, err := f.acquire(user); err == nil { // or else the task says why not
		f.release(d, leaveAfter(user))
	}
}

func (f *Files) acquire(user account.Account) (*shared, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	d := f.byUID[user.UID]
	if d == nil || !d.alive() {
		started, err := start(f.reaper, user, filesRole)
		if err != nil {
			return nil, err
		}
		d = &shared{delegate: started}
		d.idle = time.AfterFunc(leaveAfter(user), func() { f.retire(user.UID, d) })
		f.byUID[user.UID] = d
	}
	d.tasks++
	return d, nil
}

func (f *Files) release(d *shared, stay time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if d.tasks--; d.tasks == 0 {
		d.idle.Reset(stay)
	}
}

func (f *Files) retire(uid int, d *shared) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if d.tasks == 0 && f.byUID[uid] == d {
		delete(f.byUID, uid)
		d.dismiss()
	}
}

// Close lets every delegate go.
func (f *Files) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, d := range f.byUID {
		d.dismiss()
	}
	clear(f.byUID)
}

// Over runs a transfer's task in the background, and returns the daemon's end of its channel, which the caller
// must close, and a function that waits for the reply. The channel ends when the task does, or the context.
func (f *Files) Over(ctx context.Context, user account.Account, task *wire.Task, moved func()) (Channel, func() (*wire.TaskReply, error), error) {
	near, far, err := pair()
	if err != nil {
		return nil, nil, err
	}
	stop := context.AfterFunc(ctx, func() { near.Close() })
	answer := sync.OnceValues(func() (*wire.TaskReply, error) {
		defer far.close()
		return f.Do(ctx, user, Call{Task: task, Files: far, Sent: far.close, Moved: moved})
	})
	go answer() //nolint:errcheck // the caller gets the result from the same function
	return near, func() (*wire.TaskReply, error) { defer stop(); return answer() }, nil
}
