package cedar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/cedar/files"
	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// logName is what a job's log is called on its way.
const logName = "_condor_log"

// A retrieval gives a client the outputs and logs of its spooled jobs.
type retrieval struct {
	*call
	queue wire.QueueClient
	logs  map[string]bool // in the spool, that have been sent
}

func (c *call) retrieve(ctx context.Context) error {
	c.Text() // the client's version
	constraint := c.Text()
	if c.Done() != nil {
		return c.Err()
	}
	r := &retrieval{call: c, queue: wire.NewQueueClient(c.services), logs: map[string]bool{}}
	began := time.Now()
	jobs, err := r.selected(ctx, constraint)
	if err != nil {
		// Only a job's transfer can carry a cause.
		c.PutInt(1)
		_ = c.End()
		return r.begin(ctx, job.ID{}, transfer.Directions{Dir: "/"}).End(plain(err))
	}
	c.PutInt(int64(len(jobs)))
	_ = c.End()
	var completed []int64
	for _, ad := range jobs {
		has := job.Of(ad)
		if err := r.send(ctx, ad); err != nil {
			return fmt.Errorf("job %v: %w", has.ID(), err)
		}
		if job.Status(has.Int("JobStatus")) == job.Completed {
			completed = append(completed, has.ID().Key())
		}
	}
	if whole := c.Int() == 1; c.Done() != nil || !whole || completed == nil {
		return c.Err()
	}
	var times job.Changes
	times.Int("StageOutStart", began.Unix())
	times.Int("StageOutFinish", time.Now().Unix())
	return whileBusy(ctx, func() error {
		_, err := r.queue.Act(ctx, &wire.Action{Verb: wire.Verb_EDIT, Selection: &wire.Selection{Ids: completed}, Set: string(times.Packed())})
		return err
	})
}

// selected returns the caller's spooled jobs that meet a constraint. Even a superuser gets no others, since the client
// would write to the paths that their owners chose.
func (r *retrieval) selected(ctx context.Context, constraint string) (jobs []layers, _ error) {
	constraint, err := stream.FromOld(constraint)
	if err != nil {
		return nil, fmt.Errorf("the constraint cannot be read: %w", err)
	}
	schedd, err := r.queue.Describe(ctx, &wire.DescribeRequest{})
	if err != nil {
		return nil, err
	}
	var foreign error
	query := &wire.Query{Selection: &wire.Selection{Constraint: allOf("SUBMIT_Iwd isnt undefined", constraint)}}
	_, err = relay(ctx, func() (adStream, error) { return r.queue.Jobs(ctx, query) }, func(shared, own job.Packed) error {
		if has := job.Of(layers{shared, own}); has.Text("Owner") == schedd.Caller {
			jobs = append(jobs, layers{shared, own})
		} else if foreign == nil {
			foreign = fmt.Errorf("job %v belongs to %s, and none of yours is among those named", has.ID(), has.Text("Owner"))
		}
		return nil
	})
	if jobs == nil {
		err = cmp.Or(err, foreign)
	}
	return jobs, err
}

// begin sends as much of a job's ad as tells the client where its files go.
func (r *retrieval) begin(ctx context.Context, id job.ID, to transfer.Directions) *files.Sender {
	var rules []string
	made := func(at int) string { return fmt.Sprint("_condor_directory.", at) }
	for at, dir := range to.Made {
		to.Rules[made(at)] = dir
	}
	for _, from := range slices.Sorted(maps.Keys(to.Rules)) {
		// To the client, a backslash escapes only the sign that would end that side, and no name can hold a semicolon.
		if !strings.Contains(from, ";") {
			rules = append(rules, strings.ReplaceAll(from, "=", `\=`)+"="+strings.ReplaceAll(to.Rules[from], ";", `\;`))
		}
	}
	var ad job.Changes
	ad.Int("ClusterId", int64(id.Cluster))
	ad.Int("ProcId", int64(id.Proc))
	ad.Text("Iwd", to.Dir)
	ad.Text("TransferOutputRemaps", strings.Join(rules, ";"))
	r.PutAd(ad.Packed())
	_ = r.End() // the error stays
	sender := files.NewSender(r.Stream)
	for at := range to.Made {
		_ = sender.Put(ctx, transfer.Entry{Item: made(at), Mode: fs.ModeDir | 0o755}, nil) // the error stays
	}
	return sender
}

func (r *retrieval) send(ctx context.Context, packed layers) error {
	shared, err := packed.shared.Unpack(nil)
	if err != nil {
		return err
	}
	ad, err := packed.own.Unpack(shared)
	if err != nil {
		return err
	}
	has, was := job.Of(ad), job.Of(spool.Original(ad))
	plan := transfer.PlanOf(was)
	directions, spooledLog := transfer.DirectionsOf(plan), path.Join(has.Text("Iwd"), has.Text("UserLog"))
	withLog := has.Text("SUBMIT_UserLog") != "" && !r.logs[spooledLog]
	if withLog {
		r.logs[spooledLog], directions.Rules[logName] = true, paths.StyleOf(plan.Iwd).Resolve(plan.Iwd, was.Text("UserLog"))
	}
	sender := r.begin(ctx, has.ID(), directions)
	if !has.AwaitsInputs() {
		err = r.fetch(ctx, &wire.FetchRequest{Job: has.ID().Key()}, &outputs{to: sender, plan: plan, aside: has.ID().String() + ".hidden", made: map[string]bool{}})
	}
	if withLog && err == nil {
		err = r.fetch(ctx, &wire.FetchRequest{Job: has.ID().Key(), Log: true}, asLog{sender})
	}
	return sender.End(plain(err))
}

func (r *retrieval) fetch(ctx context.Context, request *wire.FetchRequest, sink transfer.Sink) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return whileBusy(ctx, func() error {
		parcels, err := wire.NewSpoolClient(r.services).Fetch(ctx, request)
		if err != nil {
			return err
		}
		schedd := &wire.Parcels{Stream: receiveOnly{parcels}}
		if err = transfer.Receive(ctx, schedd, sink, transfer.Receiving{}); r.Err() == nil {
			_, _ = io.Copy(io.Discard, schedd) // up to the result
		}
		if failure := schedd.Result.GetFailure(); failure != nil {
			return errors.New(failure.Reason)
		}
		return cmp.Or(schedd.Err, err)
	})
}

type receiveOnly struct {
	grpc.ServerStreamingClient[wire.Parcel]
}

func (receiveOnly) Send(*wire.Parcel) error { return errors.ErrUnsupported }

type asLog struct{ to transfer.Sink }

func (l asLog) Put(ctx context.Context, entry transfer.Entry, content io.Reader) error {
	return l.to.Put(ctx, transfer.Entry{Item: logName, Mode: 0o644, Size: entry.Size}, content)
}

// outputs gives each entry the name that it had in the sandbox. The client replaces whatever it finds under a name,
// so a hidden one that the job chose goes to a directory of its own.
type outputs struct {
	to    transfer.Sink
	plan  *wire.TransferPlan
	aside string
	made  map[string]bool // the directories that have been sent
}

func (o *outputs) Put(ctx context.Context, entry transfer.Entry, content io.Reader) error {
	name := transfer.NameInSandbox(o.plan, entry)
	if transfer.HiddenByChoice(o.plan, entry) {
		name = o.aside + "/" + name
	}
	entry.Item, entry.Below = name, ""
	return o.put(ctx, entry, content)
}

// put sends the directories above a directory first, since the client makes only those above a file.
func (o *outputs) put(ctx context.Context, entry transfer.Entry, content io.Reader) error {
	if entry.Item == "." || o.made[entry.Item] {
		return nil
	}
	if entry.Mode.IsDir() {
		if o.plan.Remaps[entry.Item] == "" {
			if err := o.put(ctx, transfer.Entry{Item: path.Dir(entry.Item), Mode: fs.ModeDir | 0o755}, nil); err != nil {
				return err
			}
		}
		o.made[entry.Item], entry.Mode = true, entry.Mode|0o700
	}
	return o.to.Put(ctx, entry, content)
}
