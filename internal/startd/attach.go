package startd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// lastLook is how long a visitor may go on reading after a run's end. It keeps the space of files that are gone.
const lastLook = 5 * time.Second

// A door is how others reach a run, which never waits for them. The zero value is that of a run with no sandbox yet.
type door struct {
	mu      sync.Mutex
	changed chan struct{} // closed, and replaced, when any of this has while someone waits
	// Once the sandbox is filled:
	scratch string
	over    context.Context // ends before the sandbox does
	// Once the program has been launched:
	pid     int
	program *program // nil while it is not running

	mirrors []*mirror
	delayed delayed
}

func (d *door) update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if change(); d.changed != nil {
		close(d.changed)
		d.changed = nil
	}
}

// behind returns the latest first process of the run, or 0, and the same as a program if it is still running.
func (d *door) behind() (pid int, running *program) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pid, d.program
}

// openDoor is called when the sandbox is filled, and its result before that is emptied.
func (r *run) openDoor(scratch string) (shut func()) {
	over, end := context.WithCancel(context.Background())
	r.door.update(func() { r.door.scratch, r.door.over = scratch, over })
	r.startMirrors()
	return func() {
		end()
		r.endMirrors(false)
		r.lastUpdates()
	}
}

// awaitLaunch returns the job's first process, or 0 if the run or the context ends without one.
func (r *run) awaitLaunch(ctx context.Context) (pid int) {
	for d := &r.door; ; {
		d.mu.Lock()
		if d.changed == nil {
			d.changed = make(chan struct{})
		}
		pid, changed := d.pid, d.changed
		d.mu.Unlock()
		if pid != 0 {
			return pid
		}
		select {
		case <-changed:
		case <-r.forced.Done():
			return 0
		case <-ctx.Done():
			return 0
		}
	}
}

// A visitor is the startd's end of a call that a tool is joined to.
type visitor struct {
	wire.Frames
	received chan *wire.Frame // closed when the call ends
}

func (v visitor) Recv() (*wire.Frame, error) {
	if frame, ok := <-v.received; ok {
		return frame, nil
	}
	return nil, errors.New("the visitor has gone")
}

// attend carries out an order if it is about a visitor. It is called with the lock held.
func (l *link) attend(order *wire.Order) {
	if hangUp := l.visits[order.GetHangUp()]; hangUp != nil {
		hangUp()
	}
	if number, client := order.GetAnswer(), l.attach; number != 0 {
		ctx, hangUp := context.WithCancel(l.ctx)
		l.visits[number] = hangUp
		go func() {
			l.answer(ctx, client, number)
			hangUp()
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.visits, number)
		}()
	}
}

// answer calls the schedd back for a tool that waits there.
func (l *link) answer(ctx context.Context, client wire.AttachClient, number uint64) {
	stream, err := client.Answer(ctx)
	if err != nil || stream.Send(&wire.Frame{Number: number}) != nil {
		return // the connection has ended, as the tool will hear
	}
	v := visitor{wire.Shared(stream), make(chan *wire.Frame)}
	go func() {
		for frame, err := stream.Recv(); err == nil; frame, err = stream.Recv() {
			v.received <- frame
		}
		close(v.received)
	}()
	if first, err := v.Recv(); err == nil {
		// The stream's context ends with the call, and with the connection even while nobody reads.
		_ = v.Send(&wire.Frame{Outro: l.receive(stream.Context(), v, first)}) // the tool sees it if this fails
	}
	// To hang up first would discard what the tool has yet to read.
	for more := true; more; {
		_, more = <-v.received
	}
}

var runOver = &wire.Outro{Over: true}

func (l *link) receive(ctx context.Context, v visitor, first *wire.Frame) *wire.Outro {
	id, visit := first.Run, first.Visit
	var r *run
	l.mu.Lock()
	for _, candidate := range l.runs {
		if candidate.ID.Job == id.GetJob() && candidate.ID.Attempt == id.GetAttempt() && candidate.ID.Node == id.GetNode() {
			r = candidate
		}
	}
	l.mu.Unlock()
	intro := &wire.Intro{Attempt: id.GetAttempt()}
	if r != nil {
		intro.Slot, intro.Pid = job.Of(r.Slot).Text("Name"), int64(r.awaitLaunch(ctx))
	}
	switch {
	case v.Send(&wire.Frame{Intro: intro}) != nil || intro.Pid == 0:
		return runOver
	case first.Number != 0 && r.node != nil:
		return r.rsh(ctx, v, first.Number, visit.GetShell())
	case visit.GetShell() != nil:
		return r.shell(ctx, v, visit.Shell)
	}
	return r.tail(ctx, v, visit.GetTail())
}

// tail has the job's delegate read files for a visitor. If they are followed, it ends with the run.
func (r *run) tail(ctx context.Context, v visitor, request *wire.Tail) *wire.Outro {
	located := &wire.Tail{Follow: request.GetFollow()}
	for _, file := range request.GetFiles() {
		found, err := r.pathOf(file.Name)
		if err != nil {
			return wire.OutroOf(err)
		}
		if file.Attempt != 0 && file.Attempt != r.ID.Attempt {
			file = &wire.TailedFile{}
		}
		file.Name, located.Files = found, append(located.Files, file)
	}
	// The reading may outlast the run, and its user id must not go to another's job meanwhile.
	giveBack, kept := r.link.keepRunner(r.as, r.Claim)
	if !kept {
		return runOver
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, giveBack)
	files, err := r.link.files.Errand(ctx, r.as.Account, &wire.Errand{Errand: &wire.Errand_Tail{Tail: located}})
	if err != nil {
		return wire.OutroOf(err)
	}
	defer context.AfterFunc(r.door.over, func() {
		time.AfterFunc(lastLook, cancel)
		_ = files.Send(&wire.Frame{Eof: true}) // it may have finished
	})()
	outro, err := wire.Forward(v, files)
	switch {
	case r.door.over.Err() != nil && (err != nil || outro.Error != ""):
		return runOver
	case err != nil:
		return wire.OutroOf(fmt.Errorf("the job's files cannot be read: %w", err))
	}
	return outro
}

// pathOf returns where the job writes a standard stream, or an output that its description lists.
func (r *run) pathOf(name string) (string, error) {
	launch, has := r.setup.launch, job.Of(r.Job)
	switch {
	case name == transfer.StdoutName && launch.Stdout == os.DevNull:
		return "", errors.New("the job discards its standard output, since its submit file has no `output` line")
	case name == transfer.StdoutName:
		return launch.Stdout, nil
	case name == transfer.StderrName && launch.Stderr == os.DevNull:
		return "", errors.New("the job discards its standard error, since its submit file has no `error` line")
	case name == transfer.StderrName:
		return launch.Stderr, nil
	}
	name = paths.Local.Slashed(paths.StyleOf(has.Text("Iwd")).Slashed(name))
	for above := path.Clean(name); above != "." && above != "/"; above = path.Dir(above) {
		if slices.ContainsFunc(transfer.PlanOf(has).Outputs, func(output string) bool { return path.Clean(paths.Local.Slashed(output)) == above }) {
			return transfer.Resolve(launch.Dir, name), nil
		}
	}
	return "", fmt.Errorf("%s is not among the job's transfer_output_files; condor_ssh_to_job reaches any file", name)
}
