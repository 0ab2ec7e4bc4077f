package delegate

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/job/cmdline"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// A launch takes about a millisecond. One that takes longer than this no longer holds its place in line.
	slowLaunch = 250 * time.Millisecond
	// maxLaunchers bounds the processes that one user's hung directory can pile up.
	maxLaunchers = 64
)

// Launchers starts jobs through delegates. A launch into a hung directory stalls the whole process that makes
// it, so each delegate makes one at a time, and another takes over from one that is slow.
type Launchers struct {
	reaper *process.Reaper
	mu     sync.Mutex
	byUID  map[int]*crew

	scripts atomic.Pointer[wire.Scripts]
}

// A crew is one user's launchers.
type crew struct {
	brisk, all chan struct{} // hold a token for each launch that is under way and not slow, and for each at all
	members    int           // launches under way, and idle launchers
	idle       []*launcher   // the last is used first, so that the others get to leave
}

type launcher struct {
	*delegate
	retirement *time.Timer
	children   atomic.Int64 // those that it must stay to reap
	admitted   bool         // to its user's enclosures
}

// NewLaunchers returns a set with no delegates yet.
func NewLaunchers(reaper *process.Reaper) *Launchers {
	return &Launchers{reaper: reaper, byUID: map[int]*crew{}}
}

// RunScriptsBy sets the rules for the launches that follow.
func (ls *Launchers) RunScriptsBy(rules cmdline.Rules) {
	if runtime.GOOS == "windows" {
		ls.scripts.Store(&wire.Scripts{Forbidden: rules.NoScripts, Verbs: rules.Verbs})
	}
}

// A Launched is a job's first process, or why there is none.
type Launched struct {
	*process.Child
	InheritedKB int64 // of the peak memory in its exit, this much may not be its own
	Failure     *wire.Failure

	reaper *process.Reaper
	user   account.Account
}

// Launch starts a job as a user, in a session of its own. The error is about the delegate.
// The call's task must be a launch, and it has files only for the streams of a [wire.Session]. The enclosure may be nil.
func (ls *Launchers) Launch(ctx context.Context, user account.Account, call Call, in Enclosure) (Launched, error) {
	c := ls.join(user.UID)
	defer ls.leave(user.UID)
	for _, tokens := range []chan struct{}{c.all, c.brisk} {
		select {
		case tokens <- struct{}{}:
		case <-ctx.Done():
			if tokens == c.brisk {
				<-c.all
			}
			return Launched{}, ctx.Err()
		}
	}
	stepAside := sync.OnceFunc(func() { <-c.brisk })
	slow := time.AfterFunc(slowLaunch, stepAside)
	defer func() { slow.Stop(); stepAside(); <-c.all }()

	l, err := ls.take(c, user)
	if err != nil {
		return Launched{}, err
	}
	if call.Ready != nil {
		call.Ready()
	}
	call.Task.GetLaunch().Scripts = ls.scripts.Load()
	launched, err := l.launch(ctx, ls.reaper, user.UID, call, in)
	if err != nil {
		l.dismiss()
		go ls.reaper.Disown(l.child)
		return Launched{}, err
	}
	ls.putBack(c, user, l)
	launched.reaper, launched.user = ls.reaper, user
	return launched, nil
}

// Expect starts a user's first launcher, if there is none, so that it is ready when the first job comes.
func (ls *Launchers) Expect(user account.Account) {
	c := ls.join(user.UID)
	defer ls.leave(user.UID)
	ls.mu.Lock()
	alone := c.members == 1
	ls.mu.Unlock()
	if !alone {
		return
	}
	if l, err := ls.take(c, user); err == nil { // or else the launch says why not
		ls.putBack(c, user, l)
	}
}

func (ls *Launchers) join(uid int) *crew {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byUID[uid] == nil {
		ls.byUID[uid] = &crew{brisk: make(chan struct{}, min(runtime.NumCPU(), 8)), all: make(chan struct{}, maxLaunchers)}
	}
	ls.byUID[uid].members++
	return ls.byUID[uid]
}

func (ls *Launchers) leave(uid int) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byUID[uid].members--; ls.byUID[uid].members == 0 {
		delete(ls.byUID, uid)
	}
}

func (ls *Launchers) take(c *crew, user account.Account) (*launcher, error) {
	ls.mu.Lock()
	for len(c.idle) > 0 {
		l := c.idle[len(c.idle)-1]
		c.idle = c.idle[:len(c.idle)-1]
		if !l.retirement.Stop() {
			continue
		}
		if c.members--; l.alive() {
			ls.mu.Unlock()
			return l, nil
		}
	}
	ls.mu.Unlock()
	d, err := start(ls.reaper, user, launchRole)
	return &launcher{delegate: d}, err
}

func (ls *Launchers) putBack(c *crew, user account.Account, l *launcher) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	c.members++
	l.retirement = time.AfterFunc(leaveAfter(user), func() {
		if ls.stays(l, leaveAfter(user)) {
			return
		}
		ls.leave(user.UID)
		l.dismiss()
	})
	c.idle = append(c.idle, l)
}

// stays keeps on call a launcher that has children. If it retired, there might soon be one for each long job.
func (ls *Launchers) stays(l *launcher, longer time.Duration) bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l.children.Load() == 0 {
		return false
	}
	l.retirement.Reset(longer)
	return true
}

// refused carries a launch's failure through [process.Reaper.Adopt].
type refused struct{ *wire.Failure }

func (r refused) Error() string { return r.Reason }

func (l *launcher) launch(ctx context.Context, reaper *process.Reaper, uid int, call Call, in Enclosure) (launched Launched, err error) {
	entrance, err := l.enclose(call.Task.GetLaunch(), in)
	if err != nil {
		return launched, err
	}
	call.Files = slices.Concat(call.Files, entrance)
	ask := func() (int, error) {
		reply, err := l.do(ctx, call)
		if launched.Failure, launched.InheritedKB = reply.GetFailure(), reply.GetLaunched().GetInheritedKb(); launched.Failure != nil {
			err = refused{launched.Failure}
		}
		return int(reply.GetLaunched().GetPid()), err
	}
	if handsOver(call.Task.GetLaunch()) {
		launched.Child, err = reaper.Adopt(process.Promised{UID: uid, By: l.child, In: cgroupOf(in)}, ask)
	} else {
		launched.Child, err = l.follow(reaper, uid, ask)
	}
	if launched.Failure != nil && launched.Failure.Code == 0 { // the fault is this machine's
		return Launched{}, errors.New(launched.Failure.Reason)
	}
	if launched.Failure != nil {
		err = nil
	}
	return launched, err
}

// follow has the launcher report the end of a process that only it can wait for.
func (l *launcher) follow(reaper *process.Reaper, uid int, start func() (int, error)) (*process.Child, error) {
	child, err := reaper.Follow(uid, start)
	if err != nil {
		return nil, err
	}
	l.children.Add(1)
	go func() {
		defer l.children.Add(-1)
		reply, err := l.do(context.Background(), Call{Task: &wire.Task{Task: &wire.Task_Wait{Wait: int64(child.Pid)}}})
		if err != nil {
			l.child.Wait()
			reaper.Orphaned(child, uid)
			return
		}
		reaper.Ended(child, process.Exit{
			BySignal: reply.Exit.GetBySignal(), Code: int(reply.Exit.GetCode()), PeakKB: reply.Usage.GetPeakMemoryKb(),
			User:   time.Duration(reply.Usage.GetUserMicros()) * time.Microsecond,
			System: time.Duration(reply.Usage.GetSystemMicros()) * time.Microsecond,
		})
	}()
	return child, nil
}
