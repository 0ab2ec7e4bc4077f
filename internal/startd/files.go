package startd

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// direct reports whether the job's delegate can reach the access point's files itself, which spares all
// the copying through daemons. Otherwise they travel through the schedd, and the owner's delegate there.
func (r *run) direct() bool { return isLocal(r.schedd) && r.as.owner }

// stage fills the sandbox.
func (r *run) stage() (*wire.TaskReply, error) {
	if r.setup.stage.Plan == nil {
		r.setup.launch.Ads = r.setup.stage
		return &wire.TaskReply{Staged: &wire.Staged{}}, nil
	}
	r.spellAds()
	task := &wire.Task{Task: &wire.Task_Stage{Stage: r.setup.stage}}
	return r.watched(false, "The transfer of its input files is not moving", func(moved func()) (*wire.TaskReply, error) {
		return r.move(r.asked, task, moved, r.pull)
	})
}

// spellAds gives the task that writes the ad files their text. That is a third of a run's memory, so it is made late and dropped early.
func (r *run) spellAds() {
	r.setup.stage.JobAd, r.setup.stage.MachineAd = longForm(r.Job), longForm(r.Slot)
}

// outputs returns the plan of what goes back at the end. The standard streams always do, since they say what went wrong.
func (r *run) outputs() *wire.TransferPlan {
	if !r.history.failed {
		return r.setup.stage.Plan
	}
	plan := proto.CloneOf(r.setup.stage.Plan)
	plan.Listed, plan.Outputs = true, nil
	return plan
}

// collect sends the outputs back. A startd that is stopping lets it finish, within the grace.
func (r *run) collect(staged *wire.Staged) (*wire.TaskReply, error) {
	task := &wire.Task{Task: &wire.Task_Collect{Collect: &wire.Collect{Scratch: r.setup.stage.Scratch, Plan: r.outputs(), Staged: staged}}}
	return r.watched(true, "The transfer of its output files is not moving", func(moved func()) (*wire.TaskReply, error) {
		return r.move(r.wanted, task, moved, push)
	})
}

// move has the job's delegate do a transfer, by the short way if there is one.
func (r *run) move(ctx context.Context, task *wire.Task, moved func(), carry carrier) (*wire.TaskReply, error) {
	if r.direct() {
		return r.link.files.Do(ctx, r.as.Account, delegate.Call{Task: task, Moved: moved})
	}
	return r.exchange(ctx, task, moved, carry)
}

// A carrier moves a transfer's bytes between the schedd and the job's delegate, until the schedd has given its result.
type carrier func(ctx context.Context, schedd *wire.Parcels, delegate io.ReadWriteCloser) (delegateFirst bool)

// exchange has the job's delegate do a task with the schedd as its peer. If the connection breaks, it
// starts again with the next one, for as long as the context lasts. It gives up on a schedd that keeps failing by itself.
func (r *run) exchange(ctx context.Context, task *wire.Task, moved func(), carry carrier) (reply *wire.TaskReply, err error) {
	failures := 0
	err = persist(ctx, func() (err error) {
		if reply, err = r.exchangeOnce(ctx, task, moved, carry); status.Code(err) != codes.Internal {
			return err
		}
		if failures++; failures < mostScheddFailures {
			return errBroken
		}
		return fmt.Errorf("the access point cannot transfer the job's files: %s", status.Convert(err).Message())
	})
	return reply, err
}

func (r *run) exchangeOnce(ctx context.Context, task *wire.Task, moved func(), carry carrier) (*wire.TaskReply, error) {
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
	near, answer, err := r.link.files.Over(ctx, r.as.Account, task, moved)
	if err != nil {
		return nil, err
	}
	schedd := &wire.Parcels{Stream: stream, Moved: moved, CloseSend: stream.CloseSend}
	delegateFirst := carry(transfer.WithProgress(ctx, moved), schedd, near)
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
