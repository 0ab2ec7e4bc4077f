package schedd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var errNoSuchRun = status.Error(codes.PermissionDenied, "that is not a run that this machine has now")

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
	leave, err := b.pacer.enter(ctx, call.job.ID())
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
	err := c.board.writer.do(c.Context(), func(t *turn) {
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

// Chirp carries out a command of condor_chirp, as far as the job's own ad allows.
func (b *switchboard) Chirp(stream frameStream) error {
	return b.onRun(stream, func(ctx context.Context, call *runCall) (*wire.Outro, error) {
		request, has, out := call.first.GetChirp(), job.Of(call.job), wire.FrameWriter{Frames: call}
		refusal := b.chirping.Permit(has, request.GetCommand())
		if refusal == nil {
			refusal = b.checkNames(request)
		}
		if refusal != nil {
			return wire.OutroOf(refusal), nil //nolint:nilerr // a refusal is the answer, and no fault of the call
		}
		var err error
		switch request.GetCommand() {
		case chirp.Get, chirp.GetDelayed:
			text := "UNDEFINED"
			if expr := call.job.Lookup(classad.NameOf(request.Name)); expr != nil {
				text = expr.OldString()
			}
			_, err = fmt.Fprintln(out, text)
		case chirp.WhoAmI:
			_, err = fmt.Fprintln(out, has.Text("User"))
		case chirp.Set, chirp.SetDelayed:
			err = call.change(func(t *turn, j *queue.Job) { refusal = t.queue.ChirpSet(t.now, j.ID(), job.Packed(request.Text)) })
		case chirp.Log:
			err = call.change(func(t *turn, j *queue.Job) { refusal = t.queue.ChirpLog(t.now, j.ID(), request.Text) })
		default:
			dir := has.Text("Iwd")
			return call.delegate(ctx, &wire.Errand{Errand: &wire.Errand_Chirp{Chirp: request}, Dir: dir, Spooled: b.spool.Within(call.job.Cluster.Owner, dir)})
		}
		if err != nil {
			return nil, err
		}
		return wire.OutroOf(refusal), nil
	})
}

// checkNames does beside the writer what needs no queue.
func (b *switchboard) checkNames(request *wire.ChirpRequest) (err error) {
	if len(request.GetText())+len(request.GetName()) > chirp.MaxOwnBytes {
		return fmt.Errorf("the request is past the limit of %d KiB", chirp.MaxOwnBytes>>10)
	}
	set, command := job.Packed(request.GetText()), request.GetCommand()
	if most := max(b.chirping.MaxDelayed, 1); (command == chirp.Set || command == chirp.SetDelayed) && strings.Count(string(set), "\n") > most {
		return fmt.Errorf("that is more attributes than the access point's CHIRP_DELAYED_UPDATE_MAX_ATTRS, which is %d", most)
	}
	switch command {
	case chirp.GetDelayed:
		return b.chirping.PermitDelayed(request.Name)
	case chirp.SetDelayed:
		for name := range set.All() {
			err = cmp.Or(err, b.chirping.PermitDelayed(name))
		}
		return cmp.Or(err, set.Check())
	case chirp.Set:
		return set.Check()
	}
	return nil
}

// A job's calls may come in a burst, and after that are slowed to a rate. Each may cost a commit.
const (
	callInterval = 50 * time.Millisecond
	callBurst    = 200
	callsAtOnce  = 64
)

// A pacer bounds the calls that are made for each job. The zero value is ready.
type pacer struct {
	mu    sync.Mutex
	byJob map[job.ID]*pace
}

type pace struct {
	open int
	paid time.Time // when the calls so far would have been made, at the steady rate
}

func (p *pacer) enter(ctx context.Context, id job.ID) (leave func(), _ error) {
	p.mu.Lock()
	if p.byJob == nil {
		p.byJob = map[job.ID]*pace{}
	}
	own, now := cmp.Or(p.byJob[id], &pace{}), time.Now()
	if own.open == callsAtOnce {
		p.mu.Unlock()
		return nil, errors.New("the job has too many calls to its access point under way")
	}
	p.byJob[id], own.open, own.paid = own, own.open+1, now.Add(max(own.paid.Sub(now), 0)+callInterval)
	owed := own.paid.Sub(now)
	p.mu.Unlock()
	flow.Pause(ctx, owed-callBurst*callInterval)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if own.open--; own.open == 0 {
			time.AfterFunc(time.Until(own.paid), func() { p.forget(id) })
		}
	}, nil
}

func (p *pacer) forget(id job.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if own := p.byJob[id]; own != nil && own.open == 0 && !own.paid.After(time.Now()) {
		delete(p.byJob, id)
	}
}
