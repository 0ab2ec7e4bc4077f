package startd

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/transfer/tail"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// lastWords is how long a run that did not end well waits for what it last streamed or chirped to arrive.
const lastWords = 2 * time.Second

// A mirror copies a standard stream to the access point while the job runs. If it fails, or the job rewrites
// what was copied, the file goes back with the outputs like any other, and that transfer says what is wrong.
type mirror struct {
	channel int32
	path    string
	ending  context.Context // ends when the job will write no more
	end     context.CancelFunc
	abandon context.CancelFunc
	emptied atomic.Bool           // the file has nothing of an earlier run
	watch   atomic.Pointer[watch] // while the run waits for it
	result  chan error
}

func (r *run) startMirrors() {
	plan, launch, has := r.setup.stage.Plan, r.setup.launch, job.Of(r.Job)
	out := plan.GetStdout() != "" && has.Bool("StreamOut", false)
	if out {
		r.startMirror(0, launch.Stdout)
	}
	if plan.GetStderr() != "" && has.Bool("StreamErr", false) && (!out || launch.Stderr != launch.Stdout) {
		r.startMirror(1, launch.Stderr)
	}
}

func (r *run) startMirror(channel int32, path string) {
	m := &mirror{channel: channel, path: path, result: make(chan error, 1)}
	m.ending, m.end = context.WithCancel(context.Background())
	ctx, abandon := context.WithCancel(r.link.ctx)
	m.abandon, r.door.mirrors = abandon, append(r.door.mirrors, m)
	go func() { m.result <- persist(ctx, func() error { return r.copyStream(ctx, m) }) }()
}

// endMirrors waits for the last of each stream. If the outputs are to be collected, it waits for as long as they
// would, and takes the streams that have arrived whole out of the plan.
func (r *run) endMirrors(collecting bool) {
	mirrors := r.door.mirrors
	if r.door.mirrors = nil; len(mirrors) == 0 {
		return
	}
	watch := r.watch("The last of its streamed output is not arriving")
	defer watch.end()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if collecting {
		defer context.AfterFunc(r.wanted, cancel)()
	} else {
		time.AfterFunc(lastWords, cancel)
	}
	for _, m := range mirrors {
		m.watch.Store(watch)
		m.end()
		context.AfterFunc(ctx, m.abandon)
	}
	for _, m := range mirrors {
		err := <-m.result
		if err != nil && ctx.Err() == nil && collecting {
			r.link.env.Logger.Info("a stream goes back with the outputs", "job", job.FromKey(r.ID.Job), "why", err)
		}
		if err == nil && collecting && m.path == r.setup.launch.Stdout {
			r.setup.stage.Plan.Stdout = ""
		}
		if err == nil && collecting && m.path == r.setup.launch.Stderr {
			r.setup.stage.Plan.Stderr = ""
		}
	}
}

// copyStream sends the file from its start, over one connection. So nothing depends on what the last one delivered.
func (r *run) copyStream(ctx context.Context, m *mirror) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	schedd, err := r.call(ctx, wire.AttachClient.Mirror, &wire.Frame{Channel: m.channel})
	if err != nil {
		return err
	}
	request := &wire.Tail{Follow: true, Verify: true, Files: []*wire.TailedFile{{Name: m.path}}}
	file, err := r.link.files.Errand(ctx, r.as.Account, &wire.Errand{Errand: &wire.Errand_Tail{Tail: request}})
	if err != nil {
		return err
	}
	defer context.AfterFunc(m.ending, func() { _ = file.Send(&wire.Frame{Eof: true}) })() // it may have failed already
	unreadable := make(chan error, 1)
	go func() {
		if err := m.pass(schedd, file); err != nil {
			unreadable <- err
			cancel()
		}
	}()
	frame, err := schedd.Recv()
	for ; err == nil && frame.Outro == nil; frame, err = schedd.Recv() {
		m.emptied.Store(true)
	}
	switch {
	case err == nil:
		return frame.Outro.Err()
	case len(unreadable) > 0:
		return <-unreadable
	}
	return errBroken
}

// pass returns an error only if the file is at fault. If the schedd is, reading from that says why.
func (m *mirror) pass(schedd, file wire.Frames) error {
	var end int64
	for restart := !m.emptied.Load(); ; restart = false {
		frame, err := file.Recv()
		if err != nil {
			return err
		}
		if err := frame.Outro.Err(); err != nil {
			return err
		}
		if frame.Outro != nil {
			frame = &wire.Frame{Offset: end, Eof: true}
		}
		if restart || frame.Offset < end {
			_ = schedd.Send(&wire.Frame{Channel: tail.Restart}) // the next send fails too
		}
		if end = frame.Offset + int64(len(frame.Data)); schedd.Send(frame) != nil || frame.Eof {
			return nil //nolint:nilerr // see above
		}
		if watch := m.watch.Load(); watch != nil {
			watch.moved()
		}
	}
}
