package pool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Retrieval brings the files of spooled jobs to where they were submitted from.
type Retrieval struct {
	Caller string // the Owner that the schedd takes this client for

	pool    *Pool
	say     func(format string, args ...any)
	began   time.Time
	logs    map[string]bool // in the spool, that have been fetched
	fetched []job.ID        // the caller's completed jobs
}

// Retrieve begins one. Say hears of what the user may not expect, and is no failure.
func (p *Pool) Retrieve(ctx context.Context, say func(format string, args ...any)) (*Retrieval, error) {
	schedd, err := p.Schedd(ctx)
	return &Retrieval{Caller: schedd.Caller, pool: p, say: say, began: time.Now(), logs: map[string]bool{}}, err
}

// Job fetches the outputs and the log of a spooled job, given its whole ad.
func (r *Retrieval) Job(ctx context.Context, ad *classad.Ad) error {
	has := job.Of(spool.Original(ad))
	id, plan, log, own := has.ID(), transfer.PlanOf(has), has.Text("UserLog"), has.Text("Owner") == r.Caller
	if !own {
		// The paths in the ad are its owner's choice, and must not be written with anyone else's rights.
		plan, log = transfer.Confined(transfer.PlanOf(job.Of(ad)), id.String()), "_condor_log"
		if os.Mkdir(plan.Iwd, 0o700) == nil {
			defer os.Remove(plan.Iwd) // if it stays empty
		}
	} else if _, err := os.Stat(plan.Iwd); err != nil {
		return fmt.Errorf("the directory that it was submitted from is not here: %w; make it, or fetch on that machine", err)
	}
	landing := transfer.NewLanding(plan)
	outputs := landing.Finish(ctx, r.pool.Fetch(ctx, id, false, landing))
	if len(landing.Declined) > 0 {
		r.say("job %v: not written, since the job does not list them and they exist: %s", id, strings.Join(landing.Declined, ", "))
	}
	var events error
	there := job.Of(ad)
	if spooled := filepath.Join(there.Text("Iwd"), there.Text("UserLog")); there.Text("SUBMIT_UserLog") != "" && (!r.logs[spooled] || !own) {
		r.logs[spooled], events = true, r.log(ctx, id, transfer.Resolve(plan.Iwd, log))
	}
	switch err := cmp.Or(outputs, events); {
	case err != nil:
		return err
	case job.Status(has.Int("JobStatus")) != job.Completed:
		r.say("job %v has not completed; fetch again when it has", id)
	case own:
		r.fetched = append(r.fetched, id)
	}
	if !own {
		r.say("job %v belongs to %s, so its files are in ./%[1]v", id, has.Text("Owner"))
	}
	return nil
}

// log adds a job's events to a log here, which keeps those of other submits.
func (r *Retrieval) log(ctx context.Context, id job.ID, path string) error {
	events := &memory{}
	if err := r.pool.Fetch(ctx, id, true, events); err != nil {
		return err
	}
	return delegate.MergeLog(path, events.Bytes())
}

// A memory is the sink for one file.
type memory struct{ bytes.Buffer }

func (m *memory) Put(ctx context.Context, entry transfer.Entry, content io.Reader) error {
	m.Reset()
	return transfer.Copy(ctx, m, content, entry.Size)
}

// Finish notes in the jobs' ads that their outputs are safely here, which their leave_in_queue may ask about.
func (r *Retrieval) Finish(ctx context.Context) error {
	if len(r.fetched) == 0 {
		return nil
	}
	times := classad.NewAd()
	times.SetValue("StageOutStart", classad.Int(r.began.Unix()))
	times.SetValue("StageOutFinish", classad.Int(time.Now().Unix()))
	_, err := r.pool.Act(ctx, Action{Verb: Edit, Selection: Selection{IDs: r.fetched}, Set: times})
	return err
}

// Fetch passes a spooled job's outputs, or else its event log, to a sink. After a lost connection it starts again.
func (p *Pool) Fetch(ctx context.Context, id job.ID, log bool, sink transfer.Sink) error {
	return p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := wire.NewSpoolClient(conn).Fetch(ctx, &wire.FetchRequest{Job: id.Key(), Log: log})
		if err != nil {
			return err
		}
		schedd := &wire.Parcels{Stream: receiveOnly{stream}}
		err = transfer.Receive(ctx, schedd, sink, transfer.Receiving{Persist: true})
		_, _ = io.Copy(io.Discard, schedd) // up to the result
		switch failure := schedd.Result.GetFailure(); {
		case schedd.Err != nil:
			return schedd.Err
		case failure != nil:
			return errors.New(failure.Reason)
		}
		return err
	})
}

type receiveOnly struct {
	grpc.ServerStreamingClient[wire.Parcel]
}

func (receiveOnly) Send(*wire.Parcel) error { return errors.ErrUnsupported }
