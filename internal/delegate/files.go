package delegate

import (
	"context"
	"sync"
	"time"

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
func (f *Files) Do(ctx context.Context, account Account, task *wire.Task) (*wire.TaskReply, error) {
	d, err := f.acquire(account)
	if err != nil {
		return nil, err
	}
	defer f.release(d)
	return d.do(ctx, task)
}

func (f *Files) acquire(account Account) (*shared, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	d := f.byUID[account.UID]
	if d == nil || !d.alive() {
		started, err := start(f.reaper, account, "files")
		if err != nil {
			return nil, err
		}
		d = &shared{delegate: started}
		d.idle = time.AfterFunc(leaveAfter, func() { f.retire(account.UID, d) })
		f.byUID[account.UID] = d
	}
	d.tasks++
	return d, nil
}

func (f *Files) release(d *shared) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if d.tasks--; d.tasks == 0 {
		d.idle.Reset(leaveAfter)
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
