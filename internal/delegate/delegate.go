// Package delegate does, in a process of one user's, all that a daemon may not: touching that user's paths,
// and starting their jobs. A call that hangs in a file system then takes down nothing but its own task.
//
// A daemon holds [Files] or [Launchers]. They start the same binary under the name [Name], whose [Main]
// takes tasks from its standard input, and leaves when that closes.
//
//	delegate.go    one process, as the daemon sees it
//	channel.go     the way between the two
//	servant.go     a process of a user's with a protocol of its own
//	files.go       one for each user, doing many tasks at once
//	launchers.go   a few for each user, doing one launch at a time; enclosure.go, the cgroup that it is for
//	serve.go       the other side, whose tasks follow
//	launch.go      starting a job
//	sandbox.go     its files; also urls.go, spool.go, rewrite.go and disk.go
//	errand.go      a user's part in a visit, a streamed output or a chirp
//	append.go      events for a log; sitelog.go, for one that is rotated; mail.go, for a person
package delegate

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Name is a delegate's argv[0].
const Name = "kuntur_delegate"

// A delegate's role is its first argument.
const filesRole, launchRole = "files", "launch"

// maxMessage bounds a task or a reply: two ads and a plan, or the listing of a sandbox.
const maxMessage = 128 << 20

const (
	// cancelPatience is how long a cancelled task has to stop. One that takes longer is stuck, and is left to itself.
	cancelPatience = time.Second
	// sendPatience is how long a delegate may take to accept a task. Its user may have stopped it.
	sendPatience = 20 * time.Second
	// maxLogged bounds what one delegate, which its user may be steering, can add to the daemon's log.
	maxLogged = 256 << 10
)

// leaveAfter returns how long a delegate is kept with nothing to do. Each slot with a user id of its own has
// its own delegates, which must not stay for as long as a job runs.
func leaveAfter(user account.Account) time.Duration {
	if user.Transient {
		return time.Second
	}
	return 30 * time.Second
}

// ErrLost says that a delegate ended before it had answered, so that its task may be done in part.
var ErrLost = errors.New("the user's delegate process ended unexpectedly")

// A Call is a task, and what goes with it.
type Call struct {
	Task  *wire.Task
	Files []*os.File // the delegate gets a copy of each
	Ready func()     // if set, is called when a launch's turn has come, and may complete its task
	Sent  func()     // if set, is called when they have been passed on
	Moved func()     // if set, hears now and then that the task is not stuck
}

type delegate struct {
	child   *process.Child
	writing sync.Mutex
	channel Channel

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]*waiter // nil once the process is gone
}

type waiter struct {
	answer chan *wire.TaskReply
	moved  chan struct{}
}

func start(reaper *process.Reaper, user account.Account, role string) (*delegate, error) {
	program := process.Program{Argv: []string{Name, role, user.Name}, Env: inherited()}
	if role == launchRole { // see [awaitedChannel]
		program.Env = append(program.Env, "GOMAXPROCS=2")
	}
	child, channel, err := spawn(reaper, user, role, &program)
	if err != nil {
		return nil, err
	}
	d := &delegate{child: child, channel: channel, waiting: map[uint64]*waiter{}}
	go func() {
		defer program.Confinement.Release()
		d.listen()
	}()
	return d, nil
}

// spawn runs this binary as a user, with a channel for its standard input. The caller releases its confinement.
func spawn(reaper *process.Reaper, user account.Account, role string, program *process.Program) (child *process.Child, channel Channel, _ error) {
	program.Dir = string(os.PathSeparator)
	if err := assume(user, role, program); err != nil {
		return nil, nil, err
	}
	var complaints Channel
	var tasks, stderr farEnd
	var failures [3]error
	program.Path, failures[0] = process.Self()
	channel, tasks, failures[1] = pair()
	complaints, stderr, failures[2] = pair()
	defer tasks.close()
	defer stderr.close()
	err := errors.Join(failures[:]...)
	if err == nil {
		program.Stdin, program.Stdout, program.Stderr = tasks.reader(), stderr.writer(), stderr.writer()
		if len(tasks) > 1 {
			program.Stdout = tasks.writer()
		}
		child, err = reaper.Start(*program)
	}
	if err != nil {
		for _, conn := range []Channel{channel, complaints} {
			if conn != nil {
				conn.Close()
			}
		}
		program.Confinement.Release()
		return nil, nil, fmt.Errorf("start a delegate for %s (uid %d): %w", user.Name, user.UID, err)
	}
	go func() {
		defer complaints.Close()
		for lines := bufio.NewScanner(io.LimitReader(complaints, maxLogged)); lines.Scan(); {
			fmt.Fprintf(os.Stderr, "%s of %s: %q\n", program.Argv[0], user.Name, lines.Text())
		}
	}()
	return child, channel, nil
}

// switchedVariable tells a delegate whom to become, if not its daemon's user. It must never be open to that user,
// since a launcher is lent cgroup files that carry root's rights.
const switchedVariable = "KUNTUR_SWITCHED"

func (d *delegate) listen() {
	for reader := bufio.NewReader(d.channel); ; {
		reply, err := Receive[wire.TaskReply](reader)
		if err != nil {
			break
		}
		d.mu.Lock()
		if w := d.waiting[reply.Id]; w != nil && reply.Progress {
			flow.Signal(w.moved)
		} else if w != nil {
			delete(d.waiting, reply.Id)
			w.answer <- reply
		}
		d.mu.Unlock()
	}
	d.child.Kill()
	d.dismiss()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.waiting {
		close(w.answer)
	}
	d.waiting = nil
}

func (d *delegate) alive() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.waiting != nil
}

// dismiss ends the process.
func (d *delegate) dismiss() { d.channel.Close() }

// do runs a task. If the context ends first, it asks the task to stop and gives it a moment to.
func (d *delegate) do(ctx context.Context, call Call) (*wire.TaskReply, error) {
	w := &waiter{answer: make(chan *wire.TaskReply, 1), moved: make(chan struct{}, 1)}
	d.mu.Lock()
	if d.waiting == nil {
		d.mu.Unlock()
		return nil, ErrLost
	}
	d.lastID++
	call.Task.Id, call.Task.Files, d.waiting[d.lastID] = d.lastID, int32(len(call.Files)), w
	d.mu.Unlock()
	d.send(call.Task, call.Files)
	if call.Sent != nil {
		call.Sent()
	}

	var giveUp <-chan time.Time
	for cancelled := ctx.Done(); ; {
		select {
		case reply, ok := <-w.answer:
			if !ok {
				return nil, ErrLost
			}
			return reply, nil
		case <-w.moved:
			if call.Moved != nil {
				call.Moved()
			}
		case <-cancelled:
			d.send(&wire.Task{Task: &wire.Task_Cancel{Cancel: call.Task.Id}}, nil)
			cancelled, giveUp = nil, time.After(cancelPatience)
		case <-giveUp:
			return nil, ctx.Err()
		}
	}
}

func (d *delegate) send(task *wire.Task, files []*os.File) {
	d.writing.Lock()
	defer d.writing.Unlock()
	err := d.channel.SetWriteDeadline(time.Now().Add(sendPatience))
	if err == nil {
		err = d.write(task, files)
	}
	if err != nil {
		d.dismiss() // which ends listen, and so every wait
	}
}
