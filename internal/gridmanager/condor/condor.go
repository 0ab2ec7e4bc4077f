// Package condor is the grid type that is another Kuntur pool. It is a client of that pool's schedd, with the user's token.
//
//	condor.go   cancelling, fetching and forgetting
//	submit.go   submitting, and what a failure of that leaves open
//	clients.go  connections to the other schedd
//	follow.go   asking how jobs stand, when their events say that there is cause to
//	ad.go       the job that is sent, and what its ad says of the run
//
// A run is submitted under its key, which the other schedd remembers for good. So a second try queues nothing,
// even after the job has ended.
package condor

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Backend is one schedd of another pool.
type Backend struct {
	target   pool.Target
	patience time.Duration
	stir     func()

	mu    sync.Mutex
	spare []*pool.Pool
	watch *watch // or nil
}

// New returns the backend of "condor SCHEDD POOL". It calls stir, from any goroutine, when Follow would have news.
func New(resource grid.Resource, settings *wire.GridSettings, stir func()) *Backend {
	return &Backend{target: pool.Target{Schedd: resource.Name(), Pool: resource.Pool()}, patience: job.Seconds(settings.CallSeconds), stir: stir}
}

// Cancel removes the remote jobs.
func (b *Backend) Cancel(ctx context.Context, runs []backend.Run) error {
	return b.ask(ctx, func(ctx context.Context, p *pool.Pool) error {
		for _, run := range runs {
			if run.ID == "" {
				if err := fence(ctx, p, run); err != nil {
					return err
				}
			}
		}
		found, err := find(ctx, p, runs)
		if err != nil {
			return err
		}
		var ids []job.ID
		for _, remote := range found {
			if !remote.left {
				ids = append(ids, remote.ID())
			}
		}
		defer b.outdate()
		return remove(ctx, p, ids...)
	})
}

func remove(ctx context.Context, p *pool.Pool, ids ...job.ID) error {
	if len(ids) == 0 { // which would select all
		return nil
	}
	_, err := p.Act(ctx, pool.Action{Verb: pool.Remove, Selection: pool.Selection{IDs: ids}, Reason: "the pool that sent it no longer wants it"})
	return err
}

// Collect fetches the outputs. Where they may land follows from the local job's ad, and never from the remote one's.
func (b *Backend) Collect(ctx context.Context, run backend.Run, end *wire.Finished) error {
	id, err := job.ParseID(run.ID)
	if err != nil {
		return &backend.Refusal{Reason: err.Error()}
	}
	plan := transfer.PlanOf(job.Of(remoteAd(run)))
	transfer.Bound(plan, grid.Ceilings(run.Ad), job.Of(run.Ad))
	landing := transfer.NewLanding(plan)
	fetched := b.with(func(p *pool.Pool) error { return p.Fetch(ctx, id, false, landing) })
	switch err, code := landing.Finish(ctx, fetched), pool.Code(fetched); {
	case end.GetFailure() != nil: // which is the root cause; what output there is may help to find it
		return nil
	case err == nil:
		end.LeftBehind = landing.Declined
		return nil
	case fetched != nil && code != codes.Unknown && code != codes.PermissionDenied && code != codes.NotFound, ctx.Err() != nil:
		return err
	case code == codes.NotFound && b.ask(ctx, ping) != nil: // it is the schedd that is not found, and not the job
		return err
	default:
		return backend.TransferRefusal(job.HoldOutputTransfer, fmt.Sprintf("The output files of job %v cannot be fetched from %s", id, b.target.Schedd), err)
	}
}

// Forget lets a completed job leave the other queue. Any other it removes, and waits for, since that may have a run still.
func (b *Backend) Forget(ctx context.Context, run backend.Run) error {
	if run.ID == "" {
		return nil
	}
	return b.ask(ctx, func(ctx context.Context, p *pool.Pool) error {
		found, err := find(ctx, p, []backend.Run{run})
		remote, known := found[run.Key]
		if err != nil || !known || remote.left {
			return err
		}
		ids := []job.ID{remote.ID()}
		if job.Status(remote.Int("JobStatus")) == job.Completed {
			fetched := classad.NewAd()
			fetched.SetValue("StageOutFinish", classad.Int(time.Now().Unix()))
			fetched.SetValue("LeaveJobInQueue", classad.Bool(false))
			_, err = p.Act(ctx, pool.Action{Verb: pool.Edit, Selection: pool.Selection{IDs: ids}, Set: fetched})
			return err
		}
		if err := remove(ctx, p, ids...); err != nil {
			return err
		}
		for _, err := range p.Events(ctx, ids) { // which end with the job
			if err != nil {
				return err
			}
		}
		return nil
	})
}
