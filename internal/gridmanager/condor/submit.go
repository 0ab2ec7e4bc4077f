package condor

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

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
