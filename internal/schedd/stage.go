package schedd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var errNoneWaits = status.Error(codes.FailedPrecondition, "meanwhile the jobs have been removed, or have had their inputs from another try")

// A staging is the inputs of jobs that were queued without them, on their way in. Nothing of a job is locked meanwhile,
// so a client that hangs does not keep out a second try.
type staging struct {
	*schedd
	owner  string
	ids    []job.ID // in order
	client grpc.BidiStreamingServer[wire.StageStep, wire.StageReply]
	gaveUp error // why the client has, if it has
}

// Stage takes the inputs of jobs that are held for them. Only the jobs' owner may give them.
func (s *schedd) Stage(client grpc.BidiStreamingServer[wire.StageStep, wire.StageReply]) error {
	ctx := client.Context()
	first, err := client.Recv()
	if err != nil {
		return err
	}
	st := &staging{schedd: s, owner: s.caller(ctx), client: client}
	for _, key := range first.Jobs {
		st.ids = append(st.ids, job.FromKey(key))
	}
	slices.SortFunc(st.ids, job.ID.Compare)
	st.ids = slices.Compact(st.ids)
	jobs, err := st.admit(ctx)
	if err != nil {
		return err
	}
	// This is what the jobs say after a crash.
	var begun job.Changes
	begun.Int("StageInStart", time.Now().Unix())
	begun.Text("HoldReason", job.SpoolingReason+": not all of them have arrived; if the client has stopped sending, "+job.SpoolingRemedy)
	if err := st.note(ctx, begun.Packed()); err != nil {
		return err
	}
	if err = st.take(ctx, jobs, first.Jobs); err == nil || errors.Is(err, errNoneWaits) {
		return err
	}
	cause := status.Convert(cmp.Or(st.gaveUp, err)).Message()
	cause = strings.ToValidUTF8(cause[:min(len(cause), job.MaxReason/2)], "")
	var failed job.Changes
	failed.Text("HoldReason", fmt.Sprintf("%s failed: %s; %s", job.SpoolingReason, cause, job.SpoolingRemedy))
	_ = st.note(context.WithoutCancel(ctx), failed.Packed()) // or else the earlier reason stays
	return status.Errorf(codes.FailedPrecondition, "%s; the jobs stay held", cause)
}

// admit returns the jobs, or why one of them cannot take inputs from this caller.
func (st *staging) admit(ctx context.Context) (map[job.ID]*queue.Job, error) {
	if len(st.ids) == 0 {
		return nil, invalid(errors.New("no job is named"))
	}
	found, err := st.queued(ctx, queue.Selection{IDs: st.ids})
	if err != nil {
		return nil, err
	}
	jobs := make(map[job.ID]*queue.Job, len(found.Jobs))
	for _, j := range found.Jobs {
		jobs[j.ID()] = j
	}
	for _, id := range st.ids {
		switch j := jobs[id]; {
		case j == nil:
			return nil, status.Errorf(codes.NotFound, "job %v is not in the queue", id)
		case j.Cluster.Owner != st.owner:
			return nil, status.Errorf(codes.PermissionDenied, "job %v belongs to %s", id, j.Cluster.Owner)
		case job.Of(j).Int("StageInFinish") != 0:
			return nil, status.Errorf(codes.FailedPrecondition, "the inputs of job %v have been spooled already", id)
		case !j.AwaitsInputs():
			return nil, status.Errorf(codes.FailedPrecondition, "job %v is not held for its inputs to be spooled", id)
		}
	}
	return jobs, nil
}

// note edits the jobs that are waiting still.
func (st *staging) note(ctx context.Context, set job.Packed) error {
	for ids := range slices.Chunk(st.ids, sliceJobs) {
		if err := st.writer.do(ctx, func(t *turn) {
			for _, id := range ids {
				t.queue.NoteInputs(t.now, id, set)
			}
		}); err != nil {
			return err
		}
	}
	return nil
}

func (st *staging) take(ctx context.Context, jobs map[job.ID]*queue.Job, order []int64) error {
	u, err := st.beginUpload(ctx, st.owner)
	if err != nil {
		return err
	}
	defer st.dropUpload(ctx, st.owner, u)
	inputs, reply := spool.NewLate(u), &wire.StageReply{}
	for _, key := range order {
		j := jobs[job.FromKey(key)]
		plan, most := transfer.PlanOf(job.Of(j)), int64(-1)
		transfer.Bound(plan, st.inForce().site.Ceilings, job.Of(j))
		if plan.MaxInputMb != nil {
			most = *plan.MaxInputMb << 20
		}
		inputs.Add(j.ID(), plan)
		reply.Ceilings = append(reply.Ceilings, most)
	}
	if err := st.client.Send(reply); err != nil {
		return err
	}
	if err := transfer.Receive(ctx, &wire.Parcels{Stream: st}, inputs, transfer.Receiving{}); err != nil {
		return err
	}
	if err := inputs.Close(ctx); err != nil {
		return err
	}
	if err := u.finish(); err != nil {
		return err
	}
	return st.spool.Alone(ctx, st.owner, func() error { return st.place(context.WithoutCancel(ctx), u) })
}

// place gives the jobs their directories, and then releases them. It passes over those that have been removed meanwhile,
// or have had their inputs from another try.
func (st *staging) place(ctx context.Context, u *upload) error {
	found, err := st.queued(ctx, queue.Selection{IDs: st.ids})
	if err != nil {
		return err
	}
	names, clusters := []string{u.name}, []int{}
	for _, j := range slices.DeleteFunc(found.Jobs, func(j *queue.Job) bool { return !j.AwaitsInputs() }) {
		u.placed, names, clusters = append(u.placed, j.ID()), append(names, spool.JobDir(j.ID())), append(clusters, j.Cluster.ID)
	}
	if u.placed == nil {
		return errNoneWaits
	}
	if err := st.spool.Open(ctx, st.owner, slices.Compact(clusters)...); err != nil {
		return err
	}
	if _, err := st.inSpool(ctx, st.owner, &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_PLACE_JOBS, Dir: st.spool.Area(st.owner), Names: names}); err != nil {
		return err
	}
	return st.writer.do(ctx, func(t *turn) { t.queue.InputsArrived(t.now, u.placed) })
}

// Recv makes the client's steps a [wire.ParcelStream].
func (st *staging) Recv() (*wire.Parcel, error) {
	step, err := st.client.Recv()
	if err != nil {
		st.gaveUp = errors.New("the client stopped sending them")
	} else if step.Failure != "" {
		st.gaveUp = errors.New(step.Failure)
	}
	return &wire.Parcel{Data: step.GetData()}, st.gaveUp
}

// Send is never called, since the transfer makes no offers.
func (*staging) Send(*wire.Parcel) error { return io.ErrClosedPipe }
