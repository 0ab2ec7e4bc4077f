package schedd

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A runCall is a call that a startd makes for one of its runs. It fails once that is over.
type runCall struct {
	frameStream
	board   *switchboard
	first   *wire.Frame
	job     *queue.Job // as it was at the start
	checked time.Time
}

// onRun answers a startd's call for a run: it says that the call is taken, serves it, and gives the outro.
func (b *switchboard) onRun(stream frameStream, serve func(context.Context, *runCall) (*wire.Outro, error)) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	call := &runCall{frameStream: stream, board: b, first: first, checked: time.Now()}
	if err := call.change(func(_ *turn, j *queue.Job) { call.job = j }); err != nil {
		return err
	}
	paced := call.job.ID()
	if node := first.Run.GetNode(); node != 0 {
		paced.Proc = int(node) // each node of a parallel job counts as a job
	}
	leave, err := b.pacer.enter(ctx, paced)
	if err != nil {
		return status.Error(codes.OutOfRange, err.Error())
	}
	defer leave()
	if err := stream.Send(&wire.Frame{Intro: &wire.Intro{}}); err != nil {
		return err
	}
	outro, err := serve(ctx, call)
	if err != nil {
		return err
	}
	return stream.Send(&wire.Frame{Outro: outro})
}

// change runs a command on the job, if the run is still its current one.
func (c *runCall) change(command func(*turn, *queue.Job)) error {
	startd, current := startdOf(c.Context()), false
	err := c.board.writer.doForRun(c.Context(), func(t *turn) {
		if j := t.queue.Current(startd, c.first.Run); j != nil {
			current = true
			command(t, j)
		}
	})
	if err == nil && !current {
		return errNoSuchRun
	}
	return err
}

// Recv looks at the queue only when there is something to write, so that a quiet stream costs nothing.
func (c *runCall) Recv() (*wire.Frame, error) {
	frame, err := c.frameStream.Recv()
	if err == nil && time.Since(c.checked) > time.Second {
		c.checked, err = time.Now(), c.change(func(*turn, *queue.Job) {})
	}
	return frame, err
}

// delegate joins the call to the delegate of the job's owner.
func (c *runCall) delegate(ctx context.Context, errand *wire.Errand) (*wire.Outro, error) {
	user, err := c.board.accountOf(c.job.Cluster.Owner)
	if err != nil {
		return wire.OutroOf(err), nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	files, err := c.board.files.Errand(ctx, user, errand)
	if err != nil {
		return wire.OutroOf(err), nil
	}
	return wire.Join(c, files, cancel)
}

// Mirror writes a standard stream that the job's own ad asks to have streamed.
func (b *switchboard) Mirror(stream frameStream) error {
	return b.onRun(stream, func(ctx context.Context, call *runCall) (*wire.Outro, error) {
		has := job.Of(call.job)
		plan := planFor(has, &wire.TransferRequest{})
		file, streamed := plan.Stdout, has.Bool("StreamOut", false)
		if call.first.Channel != 0 {
			file, streamed = plan.Stderr, has.Bool("StreamErr", false)
		}
		path := transfer.StreamDestination(plan, file)
		if file == "" || !streamed || job.IsURL(path) {
			return &wire.Outro{Error: "the job does not stream that to this machine"}, nil
		}
		return call.delegate(ctx, &wire.Errand{Errand: &wire.Errand_Mirror{Mirror: path}})
	})
}
