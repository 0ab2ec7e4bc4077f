package schedd

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type frameStream = grpc.BidiStreamingServer[wire.Frame, wire.Frame]

// startdPatience is how long a visitor who would not wait for a job to start waits for its startd.
const startdPatience = 30 * time.Second

// A switchboard joins tools to the startds of their jobs, and serves the calls that running jobs make.
// Each call has goroutines of its own, so a slow end holds up only the other.
type switchboard struct {
	wire.UnimplementedAttachServer
	*schedd
	pacer    pacer
	summoned sync.Map // of *summons, by number
}

// A summons is an order to a startd to call back.
type summons struct {
	startd   string
	answered chan frameStream
	over     <-chan struct{}
}

// Open joins a job's owner to its run.
func (b *switchboard) Open(tool frameStream) error {
	ctx, end := context.WithCancel(tool.Context())
	defer end()
	first, err := tool.Recv()
	if err != nil {
		return err
	}
	at, err := b.awaitRun(ctx, first.GetVisit())
	if err != nil {
		return err
	}
	if at.absence != "" {
		return tool.Send(&wire.Frame{Outro: &wire.Outro{Over: true, Error: at.absence}})
	}
	if first.Visit.Shell != nil && !(classad.Env{My: at.job, Now: time.Now()}).Eval(b.inForce().shells).IsTrue() {
		return status.Error(codes.PermissionDenied, "this access point allows no shell in that job: SCHEDD_ENABLE_SSH_TO_JOB is not true")
	}
	return b.put(ctx, end, tool, at, &wire.Frame{Run: at.run, Visit: first.Visit})
}

// Reach joins a node of a parallel job to a command in another node of the same run.
func (b *switchboard) Reach(caller frameStream) error {
	ctx, end := context.WithCancel(caller.Context())
	defer end()
	first, err := caller.Recv()
	if err != nil {
		return err
	}
	var at whereabouts
	var refusal error
	if err := b.writer.do(ctx, func(t *turn) {
		var startd string
		startd, at.run, refusal = t.queue.Peer(startdOf(ctx), first.Run, int(first.Visit.GetNode()))
		at.connection = t.workers[startd]
	}); err != nil {
		return err
	}
	switch {
	case refusal != nil:
		return status.Error(codes.PermissionDenied, refusal.Error())
	case first.Number == 0 || first.Visit.GetShell() == nil:
		return status.Error(codes.PermissionDenied, "one node may only run a command in another")
	case at.connection == nil:
		return status.Error(codes.Unavailable, "the node's machine is out of reach")
	}
	if err := caller.Send(&wire.Frame{Intro: &wire.Intro{}}); err != nil {
		return err
	}
	return b.put(ctx, end, caller, at, &wire.Frame{Run: at.run, Visit: &wire.Visit{Shell: first.Visit.Shell}, Number: first.Number})
}

// put puts a caller through to a run, whose startd gets the given frame first. End must end the context.
func (b *switchboard) put(ctx context.Context, end func(), tool frameStream, at whereabouts, first *wire.Frame) error {
	number := rand.Uint64() | 1
	startd, err := b.summon(ctx, at.connection, number)
	if err == nil {
		err = startd.Send(first)
	}
	var outro *wire.Outro
	if err == nil {
		outro, err = wire.Join(tool, startd, end)
	}
	if err != nil {
		at.connection.orders.Put(&wire.Order{Order: &wire.Order_HangUp{HangUp: number}})
		return status.Error(codes.Unavailable, "the connection to the job's machine broke")
	}
	return tool.Send(&wire.Frame{Outro: outro})
}

// A whereabouts says where a job runs.
type whereabouts struct {
	job        *queue.Job
	run        *wire.RunId
	connection *connection // nil while the startd is out of reach
	absence    string      // why there is no run to visit
}

// awaitRun returns when the job has a run whose startd is connected, or when there is no use in waiting for one.
func (b *switchboard) awaitRun(ctx context.Context, visit *wire.Visit) (whereabouts, error) {
	const pace = 100 * time.Millisecond
	id, caller := job.FromKey(visit.GetJob()), access.CallerOf(ctx)
	for began := time.Now(); ; {
		var at whereabouts
		var changed <-chan struct{}
		err := b.writer.do(ctx, func(t *turn) {
			var startd string
			at.job, startd, at.run = t.queue.LocateRouted(id)
			at.connection, changed = t.workers[startd], t.changed
		})
		switch {
		case err != nil:
			return whereabouts{}, err
		case at.job == nil:
			return whereabouts{absence: fmt.Sprintf("job %v is not in the queue", id)}, nil
		// A shell can do anything in the owner's name, and output is as private as a file: no superuser is let in.
		case at.job.Cluster.Owner != caller.Owner:
			return at, status.Errorf(codes.PermissionDenied, "permission denied: only its owner, %s, may reach into job %v", at.job.Cluster.Owner, id)
		case at.job.Status == job.Held || at.job.Status.Ended() || at.job.Status == job.Idle && !visit.Wait:
			return whereabouts{absence: absence(at.job)}, nil
		case job.Of(at.job).Int("JobUniverse") == grid.Universe:
			if !visit.Wait || !visit.Tail.GetFollow() {
				return at, status.Errorf(codes.FailedPrecondition, "job %v is a grid job, for %s, and cannot be reached while it runs; `kuntur logs -f %[1]v` waits for its output",
					id, job.Of(at.job).Text("GridResource"))
			}
		case at.job.Status == job.Idle || at.run.GetAttempt() <= visit.AfterAttempt:
		case at.connection != nil:
			return at, nil
		case !visit.Wait && time.Since(began) > startdPatience:
			return at, status.Errorf(codes.FailedPrecondition, "job %v runs on %s, which is out of reach", id, job.Of(at.job).Text("RemoteHost"))
		default:
			changed = nil // a startd may come back without a change to any job
		}
		flow.Pause(ctx, pace)
		if changed != nil {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
		if err := ctx.Err(); err != nil {
			return at, status.FromContextError(err).Err()
		}
	}
}

func absence(j *queue.Job) string {
	switch j.Status {
	case job.Held:
		return fmt.Sprintf("job %v is held: %s", j.ID(), job.Of(j).Text("HoldReason"))
	case job.Idle:
		return fmt.Sprintf("job %v is not running yet", j.ID())
	}
	return fmt.Sprintf("job %v has ended", j.ID())
}

// summon has a startd call back. The call lasts as long as the context.
func (b *switchboard) summon(ctx context.Context, c *connection, number uint64) (frameStream, error) {
	s := &summons{startd: c.name, answered: make(chan frameStream, 1), over: ctx.Done()}
	b.summoned.Store(number, s)
	defer b.summoned.Delete(number)
	c.orders.Put(&wire.Order{Order: &wire.Order_Answer{Answer: number}})
	select {
	case stream := <-s.answered:
		return stream, nil
	case <-c.ctx.Done():
		return nil, c.ctx.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Answer hands a startd's call to the tool that waits for it.
func (b *switchboard) Answer(stream frameStream) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	found, _ := b.summoned.Load(first.Number)
	s, _ := found.(*summons)
	if s == nil || s.startd != startdOf(stream.Context()) || !b.summoned.CompareAndDelete(first.Number, s) {
		return status.Error(codes.PermissionDenied, "nobody waits for this machine under that number")
	}
	s.answered <- stream
	select {
	case <-s.over:
	case <-stream.Context().Done():
	}
	return nil
}
