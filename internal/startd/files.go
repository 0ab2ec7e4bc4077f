package startd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// direct reports whether the job's delegate can reach the access point's files itself, which spares all
// the copying through daemons. Otherwise they travel through the schedd, and the owner's delegate there.
func (r *run) direct() bool { return isLocal(r.schedd) && r.as.owner }

// stage fills the sandbox.
func (r *run) stage() (reply *wire.TaskReply, err error) {
	if r.setup.stage.Plan == nil {
		r.setup.launch.Ads = r.setup.stage
		return &wire.TaskReply{Staged: &wire.Staged{}}, nil
	}
	r.spellAds()
	watch := r.watch("The transfer of its input files is not moving")
	task := &wire.Task{Task: &wire.Task_Stage{Stage: r.setup.stage}}
	if r.direct() {
		reply, err = r.link.files.Do(r.asked, r.as.Account, delegate.Call{Task: task, Moved: watch.moved})
	} else {
		reply, err = r.exchange(r.asked, task, watch, r.pull)
	}
	if watch.end() && err == nil && reply.Failure == nil {
		err = r.regainSlot()
	}
	return reply, err
}

// spellAds gives the task that writes the ad files their text. That is a third of a run's memory, so it is made late and dropped early.
func (r *run) spellAds() {
	r.setup.stage.JobAd, r.setup.stage.MachineAd = longForm(r.Job), longForm(r.Slot)
}

// collect sends the outputs back. A startd that is stopping lets it finish, within the grace.
func (r *run) collect(staged *wire.Staged) (*wire.TaskReply, error) {
	plan, watch := r.outputs(), r.watch("The transfer of its output files is not moving")
	defer watch.end()
	task := &wire.Task{Task: &wire.Task_Collect{Collect: &wire.Collect{Scratch: r.setup.stage.Scratch, Plan: plan, Staged: staged}}}
	if r.direct() {
		return r.link.files.Do(r.wanted, r.as.Account, delegate.Call{Task: task, Moved: watch.moved})
	}
	return r.exchange(r.wanted, task, watch, push)
}

// errBroken marks a transfer that failed with its connection, and not through anything about the job.
var errBroken = errors.New("the connection to the schedd broke")

// A carrier moves a transfer's bytes between the schedd and the job's delegate, until the schedd has given its result.
type carrier func(ctx context.Context, schedd *wire.Parcels, delegate io.ReadWriteCloser) (delegateFirst bool)

// exchange has the job's delegate do a task with the schedd as its peer. If the connection breaks, it
// starts again with the next one, for as long as the context lasts. It gives up on a schedd that keeps failing by itself.
func (r *run) exchange(ctx context.Context, task *wire.Task, watch *watch, carry carrier) (*wire.TaskReply, error) {
	const mostFailures = 10
	for pause, failures := 10*time.Millisecond, 0; ; pause = min(2*pause, 2*time.Second) {
		reply, err := r.exchangeOnce(ctx, task, watch, carry)
		if status.Code(err) == codes.Internal {
			if failures++; failures == mostFailures {
				return nil, fmt.Errorf("the access point cannot transfer the job's files: %s", status.Convert(err).Message())
			}
			err = errBroken
		}
		if !errors.Is(err, errBroken) || !flow.Pause(ctx, pause) {
			return reply, err
		}
	}
}

func (r *run) exchangeOnce(ctx context.Context, task *wire.Task, watch *watch, carry carrier) (*wire.TaskReply, error) {
	client, _, err := r.link.connection(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Transfer(ctx)
	if err == nil {
		err = stream.Send(&wire.Parcel{Request: &wire.TransferRequest{
			Run: r.ID, Outputs: task.GetCollect() != nil, StreamsOnly: r.setup.streamsOnly, Caches: r.link.cache != nil, Foreign: !r.as.owner,
			Checkpoint: task.GetSpool().GetCheckpoint(),
		}})
	}
	if err != nil {
		return nil, errBroken
	}
	near, answer, err := r.link.files.Over(ctx, r.as.Account, task, watch.moved)
	if err != nil {
		return nil, err
	}
	schedd := &wire.Parcels{Stream: stream, Moved: watch.moved, CloseSend: stream.CloseSend}
	delegateFirst := carry(transfer.WithProgress(ctx, watch.moved), schedd, near)
	near.Close()
	reply, err := answer()
	switch {
	case err != nil:
		return nil, err
	case status.Code(schedd.Err) == codes.Internal:
		return nil, schedd.Err
	case schedd.Result == nil && (!delegateFirst || reply.Failure == nil):
		return nil, errBroken
	case !delegateFirst:
		reply.Failure = cmp.Or(schedd.Result.Failure, reply.Failure)
	default:
		// When one end fails, the other sees the transfer break off, which is not the cause.
		reply.Failure = cmp.Or(reply.Failure, schedd.Result.GetFailure())
	}
	reply.LeftBehind = append(reply.LeftBehind, schedd.Result.GetLeftBehind()...)
	return reply, nil
}

// pull passes the inputs on, through the cache.
func (r *run) pull(ctx context.Context, schedd *wire.Parcels, delegate io.ReadWriteCloser) (delegateFirst bool) {
	var how transfer.Receiving
	if r.link.cache != nil {
		how.Cache = r.link.cache.For(keyOf(r.schedd) + " " + r.User)
	}
	toDelegate := &noting{ReadWriter: delegate}
	sandbox := transfer.NewStream(toDelegate, nil)
	if transfer.Receive(ctx, schedd, sandbox, how) == nil {
		_ = sandbox.End() // the delegate's reply says what went wrong
	}
	if toDelegate.failed {
		return true
	}
	_ = schedd.CloseSend()
	_, _ = io.Copy(io.Discard, schedd) // up to the result, if one comes
	return false
}

// noting remembers that a write failed.
type noting struct {
	io.ReadWriter
	failed bool
}

func (n *noting) Write(data []byte) (int, error) {
	written, err := n.ReadWriter.Write(data)
	n.failed = n.failed || err != nil
	return written, err
}

// push passes the outputs on as they come.
func push(_ context.Context, schedd *wire.Parcels, delegate io.ReadWriteCloser) (delegateFirst bool) {
	sent := make(chan bool)
	go func() {
		whole := wire.Pump(schedd, delegate) == nil
		_ = schedd.CloseSend()
		sent <- whole
	}()
	_, _ = io.Copy(io.Discard, schedd) // up to the result, if one comes
	if schedd.Result == nil {
		delegate.Close()
	}
	return <-sent && schedd.Result != nil
}
