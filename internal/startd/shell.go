package startd

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A program is a job's first process, beside which shells may run.
type program struct {
	delegate.Launched
	meter   *meter
	running context.Context
	// Held for reading while a shell is launched, since the cgroup may go to another job afterwards.
	launching sync.RWMutex

	// An interactive job's program only keeps the slot, and is dismissed when it has no more visitors.
	mu        sync.Mutex
	patience  time.Duration // 0 for any other job
	lonely    *time.Timer
	shells    int
	dismissed bool
}

// admit lets visitors in beside a program that has been launched. Its result is called before the job's
// processes are killed, and reports whether the program was an interactive job's, and has been dismissed.
func (r *run) admit(launched delegate.Launched, m *meter) (end func() (dismissed bool)) {
	running, ended := context.WithCancel(context.Background())
	p := &program{Launched: launched, meter: m, running: running}
	if seconds := job.Of(r.Job).Int("InteractiveWaitTime"); seconds > 0 {
		p.patience = time.Duration(min(seconds, 1<<31)) * time.Second
		p.mu.Lock()
		p.lonely = time.AfterFunc(p.patience, p.dismiss)
		p.mu.Unlock()
	}
	r.door.update(func() { r.door.pid, r.door.program = launched.Pid, p })
	if r.node != nil {
		go r.endOnDismissal(p)
	}
	return func() bool {
		r.door.update(func() { r.door.program = nil })
		ended()
		p.launching.Lock()
		defer p.launching.Unlock()
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.lonely != nil {
			p.lonely.Stop()
		}
		return p.dismissed
	}
}

func (p *program) dismiss() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shells == 0 {
		p.dismissed = true
		p.Kill()
	}
}

// count notes a shell that begins or ends. The last to end takes the job along, unless its visitor was cut off.
func (p *program) count(more int, cutOff bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shells += more; p.lonely != nil && cutOff {
		p.lonely.Reset(p.patience)
	} else if p.lonely != nil && p.shells == 0 {
		p.lonely.Reset(0)
	}
}

// shell runs a shell or a command as one of the job's processes.
func (r *run) shell(ctx context.Context, v visitor, want *wire.Shell) *wire.Outro {
	if !(classad.Env{My: r.Slot, Target: r.latest.Load(), Now: time.Now()}).Eval(r.link.tuned().shells).IsTrue() {
		return &wire.Outro{Error: "its machine allows no shell in that job: ENABLE_SSH_TO_JOB is not true there"}
	}
	if r.wantsFrozen().frozen {
		return &wire.Outro{Error: "the job is suspended, as a shell in it would be; condor_continue lets it go on"}
	}
	_, p := r.door.behind()
	if p == nil {
		return runOver
	}
	ends, err := openEnds(want.Window)
	if err != nil {
		return wire.OutroOf(err)
	}
	defer closeAll(ends.near)
	p.count(1, false)
	shell, err := r.launchShell(p, want, ends.far)
	if err != nil {
		if p.count(-1, true); p.running.Err() != nil {
			return runOver
		}
		return wire.OutroOf(err)
	}
	go ends.feed(v)
	drained := ends.drain(v)
	select {
	case <-shell.Done():
	case <-p.running.Done():
		process.KillGroup(shell.Pid) // the rest go with the job
	case <-ctx.Done():
		process.HangUp(shell.Pid)
		p.count(-1, true)
		return runOver
	}
	over := p.running.Err() != nil
	exit := shell.Wait()
	if ends.terminal {
		_ = ends.near[0].SetReadDeadline(time.Now()) // as with ssh, what runs in the background does not keep it open
	}
	select {
	case <-drained:
	case <-ctx.Done():
	}
	p.count(-1, false)
	return &wire.Outro{Over: over, Exit: &wire.Exit{BySignal: exit.BySignal, Code: int32(exit.Code)}}
}

func (r *run) launchShell(p *program, want *wire.Shell, streams []*os.File) (*process.Child, error) {
	defer closeAll(streams)
	p.launching.RLock()
	defer p.launching.RUnlock()
	if err := p.running.Err(); err != nil {
		return nil, err
	}
	for _, stream := range streams {
		if r.link.env.Shared { // or the shell could not open /dev/stdout
			if err := stream.Chown(r.as.UID, r.as.GID); err != nil {
				return nil, err
			}
		}
	}
	launch := &wire.Launch{
		Path: "/bin/sh", Argv: []string{"sh"}, Dir: r.setup.launch.Dir, Cores: r.setup.launch.Cores, Session: &wire.Session{Shells: want.Shells, Terminal: want.Window != nil},
		Env: withVariable(r.setup.launch.Env, "_CONDOR_JOB_PIDS", strconv.Itoa(p.Pid)),
	}
	if want.Command != "" {
		launch.Argv = append(launch.Argv, "-c", want.Command)
	}
	if want.Window != nil {
		launch.Env = withVariable(launch.Env, "TERM", cmp.Or(want.Term, "dumb"))
	}
	r.container.visit(launch, want)
	launched, err := r.link.launchers.Launch(p.running, r.as.Account, launching(launch, streams...), p.meter.enclosure())
	if err != nil {
		return nil, err
	}
	if launched.Failure != nil {
		return nil, errors.New(launched.Failure.Reason)
	}
	p.meter.Join(launched.Pid)
	return launched.Child, nil
}

// ends are a shell's three standard streams: the startd's side, and the shell's.
type ends struct {
	near, far []*os.File
	terminal  bool // all three are the same
}

func openEnds(window *wire.Window) (e ends, _ error) {
	if window != nil {
		near, far, err := process.OpenTerminal()
		if err == nil {
			process.Resize(near, window.Rows, window.Columns)
		}
		return ends{[]*os.File{near}, []*os.File{far, far, far}, true}, err
	}
	for stream := range 3 {
		near, far, err := os.Pipe()
		if err != nil {
			closeAll(append(e.near, e.far...))
			return e, err
		}
		if stream == 0 {
			near, far = far, near
		}
		e.near, e.far = append(e.near, near), append(e.far, far)
	}
	return e, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// feed passes on what the visitor types.
func (e ends) feed(v visitor) {
	for frame, err := v.Recv(); err == nil; frame, err = v.Recv() {
		if len(frame.Data) > 0 {
			_, _ = e.near[0].Write(frame.Data) // input that nobody wants is dropped
		}
		if frame.Window != nil && e.terminal {
			process.Resize(e.near[0], frame.Window.Rows, frame.Window.Columns)
		}
		if frame.Eof && !e.terminal {
			e.near[0].Close()
		}
	}
}

// drain passes on what the shell writes, and returns a channel that is closed when that is all.
func (e ends) drain(v wire.Frames) <-chan struct{} {
	outputs := e.near
	if !e.terminal {
		outputs = e.near[1:]
	}
	var copying sync.WaitGroup
	for channel, output := range outputs {
		copying.Go(func() {
			to := wire.FrameWriter{Frames: v, Channel: int32(channel)}
			if _, err := io.Copy(to, output); errors.Is(err, os.ErrDeadlineExceeded) {
				_, _ = to.Write(process.Unread(output)) // a visitor that has gone needs nothing
			}
		})
	}
	drained := make(chan struct{})
	go func() { copying.Wait(); close(drained) }()
	return drained
}
