// Package delegate does, in a process of one user's, all that a daemon may not: touching that user's paths,
// and starting their jobs. A call that hangs in a file system then takes down nothing but its own task.
//
// A daemon holds [Files] or [Launchers]. They start the same binary under the name [Name], whose [Main]
// reads tasks on standard input and answers on standard output, and leaves when its input ends.
//
//	delegate.go    one process, as the daemon sees it
//	files.go       one for each user, doing many tasks at once
//	launchers.go   a few for each user, doing one launch at a time
//	serve.go       the other side, with append.go, sandbox.go and launch.go
package delegate

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Name is a delegate's argv[0].
const Name = "kuntur_delegate"

// leaveAfter is how long a delegate is kept with nothing to do.
const leaveAfter = 30 * time.Second

// maxMessage bounds a task or a reply: two ads and a plan, or the listing of a sandbox.
const maxMessage = 128 << 20

// An Account is a user of this machine.
type Account struct {
	Name, Home string
	UID        int
}

// Self returns the account that this process runs as. One that has no name, as in many containers, goes by its number.
func Self() Account {
	if current, err := user.Current(); err == nil {
		return Account{Name: current.Username, Home: current.HomeDir, UID: os.Getuid()}
	}
	return Account{Name: "uid" + strconv.Itoa(os.Getuid()), Home: os.Getenv("HOME"), UID: os.Getuid()}
}

// ErrLost says that a delegate ended before it had answered, so that its task may be done in part.
var ErrLost = errors.New("the user's delegate process ended unexpectedly")

type delegate struct {
	child   *process.Child
	writing sync.Mutex
	tasks   *os.File

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan *wire.TaskReply // nil once the process is gone
}

func start(reaper *process.Reaper, account Account, role string) (_ *delegate, err error) {
	self, err := process.Self()
	if err != nil {
		return nil, err
	}
	theirTasks, tasks, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirTasks.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		tasks.Close()
		return nil, err
	}
	defer theirReplies.Close()
	d := &delegate{tasks: tasks, waiting: map[uint64]chan *wire.TaskReply{}}
	d.child, err = reaper.Start(process.Program{
		Path: self, Argv: []string{Name, role, account.Name}, Dir: string(os.PathSeparator), Env: runtimeSettings(),
		Stdin: theirTasks, Stdout: theirReplies, Stderr: os.Stderr,
	})
	if err != nil {
		tasks.Close()
		replies.Close()
		return nil, fmt.Errorf("start a delegate for %s: %w", account.Name, err)
	}
	go d.listen(replies)
	return d, nil
}

// runtimeSettings is all of the daemon's environment that a delegate gets: what tests set for the Go runtime.
func runtimeSettings() (env []string) {
	for _, name := range []string{"GORACE", "GOCOVERDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (d *delegate) listen(replies *os.File) {
	defer replies.Close()
	for reader := bufio.NewReader(replies); ; {
		reply := &wire.TaskReply{}
		if (protodelim.UnmarshalOptions{MaxSize: maxMessage}).UnmarshalFrom(reader, reply) != nil {
			break
		}
		d.mu.Lock()
		if answer := d.waiting[reply.Id]; answer != nil {
			delete(d.waiting, reply.Id)
			answer <- reply
		}
		d.mu.Unlock()
	}
	d.child.Kill()
	d.dismiss()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, answer := range d.waiting {
		close(answer)
	}
	d.waiting = nil
}

func (d *delegate) alive() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.waiting != nil
}

// dismiss lets the process leave.
func (d *delegate) dismiss() { d.tasks.Close() }

// cancelPatience is how long a cancelled task has to stop. One that takes longer is stuck, and is left to itself.
const cancelPatience = time.Second

// do runs a task. If the context ends first, it asks the task to stop and gives it a moment to.
func (d *delegate) do(ctx context.Context, task *wire.Task) (*wire.TaskReply, error) {
	answer := make(chan *wire.TaskReply, 1)
	d.mu.Lock()
	if d.waiting == nil {
		d.mu.Unlock()
		return nil, ErrLost
	}
	d.lastID++
	task.Id, d.waiting[d.lastID] = d.lastID, answer
	d.mu.Unlock()
	d.send(task)

	var reply *wire.TaskReply
	select {
	case reply = <-answer:
	case <-ctx.Done():
		d.send(&wire.Task{Task: &wire.Task_Cancel{Cancel: task.Id}})
		select {
		case reply = <-answer:
		case <-time.After(cancelPatience):
			return nil, ctx.Err()
		}
	}
	if reply == nil {
		return nil, ErrLost
	}
	return reply, nil
}

func (d *delegate) send(task *wire.Task) {
	d.writing.Lock()
	defer d.writing.Unlock()
	if err := writeMessage(d.tasks, task); err != nil {
		d.child.Kill() // which ends listen, and so every wait
	}
}
