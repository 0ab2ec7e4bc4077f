// Package condor is the grid type that is another Kuntur pool. It is a client of that pool's schedd, with the user's token.
//
//	condor.go   submitting, cancelling, fetching and forgetting
//	follow.go   asking how jobs stand, when their events say that there is cause to
//	ad.go       the job that is sent, and what its ad says of the run
//
// A run is submitted under its key, which the other schedd remembers for good. So a second try queues nothing,
// even after the job has ended.
package condor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// idleTime is how long a connection is kept for the next call.
const idleTime = 30 * time.Second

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
	words := strings.Fields(string(resource))
	return &Backend{target: pool.Target{Schedd: words[1], Pool: words[2]}, patience: job.Seconds(settings.CallSeconds), stir: stir}
}

// with lends a client, which serves one goroutine. A new one reads the configuration and the tokens afresh.
func (b *Backend) with(use func(*pool.Pool) error) error {
	var p *pool.Pool
	b.mu.Lock()
	if last := len(b.spare) - 1; last >= 0 {
		p, b.spare = b.spare[last], b.spare[:last]
	}
	b.mu.Unlock()
	if p == nil {
		cfg, err := config.Load(config.Options{Tolerant: true})
		if err != nil {
			return err
		}
		p = pool.Open(cfg).At(b.target)
	}
	if err := use(p); err != nil {
		p.Close()
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spare = append(b.spare, p)
	time.AfterFunc(idleTime, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if at := slices.Index(b.spare, p); at >= 0 {
			b.spare = slices.Delete(b.spare, at, at+1)
			p.Close()
		}
	})
	return nil
}

// ask is with for calls that move no files.
func (b *Backend) ask(ctx context.Context, use func(context.Context, *pool.Pool) error) error {
	ctx, cancel := context.WithTimeout(ctx, b.patience)
	defer cancel()
	err := b.with(func(p *pool.Pool) error { return use(ctx, p) })
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the schedd %s has not answered within %v (GRIDMANAGER_GAHP_CALL_TIMEOUT)", b.target.Schedd, b.patience)
	}
	return err
}

// turnedAway reports whether the pool has answered, and would answer the same again.
func turnedAway(code codes.Code) bool {
	return slices.Contains([]codes.Code{codes.Unauthenticated, codes.PermissionDenied, codes.InvalidArgument}, code)
}

func (b *Backend) refusal(err error) error {
	return &backend.Refusal{Reason: fmt.Sprintf("The job cannot be submitted to %s: %v", b.target.Schedd, err)}
}

// submit queues one job under a run's key, or finds the one that is there. It returns how often the job was offered.
func submit(ctx context.Context, p *pool.Pool, run backend.Run, describe func(pool.Sink, int) error) (id job.ID, tries int, _ error) {
	queued, err := p.SubmitOnce(ctx, run.Key+" run", func(sink pool.Sink) error {
		cluster, err := sink.NewCluster()
		if err != nil {
			return err
		}
		tries++
		return describe(sink, cluster)
	})
	if err == nil && len(queued) != 1 {
		err = errors.New("the schedd did not say which job it queued")
	}
	if err != nil {
		return id, tries, err
	}
	return job.ID{Cluster: queued[0].Cluster}, tries, nil
}

func describeJob(sink pool.Sink, cluster int, ad *classad.Ad) error {
	if err := sink.Cluster(cluster, ad); err != nil {
		return err
	}
	return sink.Job(classad.NewAd())
}

// Submit spools the job's inputs to the other schedd.
func (b *Backend) Submit(ctx context.Context, run backend.Run) (string, error) {
	var id job.ID
	var tries int
	var unpacked error
	err := b.with(func(p *pool.Pool) (err error) {
		id, tries, err = submit(ctx, p, run, func(sink pool.Sink, cluster int) error {
			spooling := pool.Spooling(ctx, sink, true)
			if unpacked = describeJob(spooling, cluster, remoteAd(run)); unpacked != nil {
				return unpacked
			}
			return spooling.Finish()
		})
		return err
	})
	switch {
	case err == nil:
		return id.String(), nil
	case mayHaveArrived(run, tries, pool.Code(err), func() bool { return b.lacks(ctx, run) }):
		return "", err
	case turnedAway(pool.Code(err)):
		return "", b.refusal(err)
	case unpacked != nil && errors.Is(err, unpacked):
		return "", backend.TransferRefusal(job.HoldInputTransfer, "The input files cannot be sent to "+b.target.Schedd, err)
	case tries == 0:
		return "", backend.Undone{Cause: err}
	}
	return "", err
}

// mayHaveArrived reports whether a submit's error leaves it open that the pool has the job. That the pool turns its user
// away now says nothing of a try before, unless it also says that it lacks the job.
func mayHaveArrived(run backend.Run, tries int, code codes.Code, lacks func() bool) bool {
	if tries > 1 {
		return true
	}
	return (tries == 1 || run.Missed) && turnedAway(code) && (code == codes.Unauthenticated || !lacks())
}

func (b *Backend) lacks(ctx context.Context, run backend.Run) bool {
	var found map[string]remoteJob
	err := b.ask(ctx, func(ctx context.Context, p *pool.Pool) (err error) {
		found, err = find(ctx, p, []backend.Run{run})
		return err
	})
	return err == nil && len(found) == 0
}

// fence uses up the key of a run whose submit may still be on its way, with a job that cannot start.
func fence(ctx context.Context, p *pool.Pool, run backend.Run) error {
	ad := remoteAd(run)
	ad.SetValue("JobStatus", classad.Int(int64(job.Held)))
	ad.SetValue("HoldReason", classad.String("It only stands for a job that was cancelled during its submit"))
	_, _, err := submit(ctx, p, run, func(sink pool.Sink, cluster int) error { return describeJob(sink, cluster, ad) })
	if pool.Code(err) == codes.InvalidArgument { // then so is the job that it stands for
		return nil
	}
	return err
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
	case code == codes.NotFound && b.ask(ctx, describe) != nil: // it is the schedd that is not found, and not the job
		return err
	default:
		return backend.TransferRefusal(job.HoldOutputTransfer, fmt.Sprintf("The output files of job %v cannot be fetched from %s", id, b.target.Schedd), err)
	}
}

func describe(ctx context.Context, p *pool.Pool) error {
	_, err := p.Schedd(ctx)
	return err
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
