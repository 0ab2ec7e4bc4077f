package schedd

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Act changes the jobs that a selection picked when the request arrived.
func (s *schedd) Act(ctx context.Context, request *wire.Action) (*wire.Outcome, error) {
	return s.act(ctx, request, access.CallerOf(ctx))
}

// An acting is an action under way.
type acting struct {
	*schedd
	request   *wire.Action
	by        access.Caller
	selection queue.Selection
	action    queue.Action
	outcome   *wire.Outcome
}

func (s *schedd) act(ctx context.Context, request *wire.Action, caller access.Caller) (_ *wire.Outcome, err error) {
	outcome := &wire.Outcome{Counts: make([]int64, len(wire.ActionResult_name)), Jobs: map[int64]wire.ActionResult{}}
	a := &acting{schedd: s, request: request, by: caller, outcome: outcome}
	if a.selection, err = queue.NewSelection(request.Selection); err != nil {
		return nil, invalid(err)
	}
	if a.action, err = s.inForce().site.NewAction(request, cmp.Or(caller.Owner, caller.User), caller.Superuser); err != nil {
		return nil, invalid(err)
	}
	named, changed, err := a.begin(ctx)
	if err != nil {
		return nil, err
	}
	jobs := a.pick(ctx, named)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if request.DryRun {
		outcome.Counts[wire.ActionResult_DONE] = int64(cmp.Or(len(jobs), len(changed)))
		return outcome, nil
	}
	// Once begun, the action is carried through even if the tool is interrupted.
	if err := a.apply(context.WithoutCancel(ctx), jobs); err != nil {
		return nil, err
	}
	if outcome.Counts[wire.ActionResult_DONE] == 0 {
		outcome.Counts[wire.ActionResult_DONE] = int64(len(changed))
	}
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	for owner, paths := range logsOf(append(jobs, changed...)) {
		s.logs.Settle(ctx, owner, paths)
	}
	return outcome, nil
}

func (a *acting) note(id job.ID, result wire.ActionResult) {
	a.outcome.Counts[result]++
	if a.request.Itemize {
		a.outcome.Jobs[id.Key()] = result
	}
}

func (a *acting) mayChange(cluster *queue.Cluster) bool {
	return cluster.Owner == a.by.Owner || a.by.Self || a.by.Superuser && a.inForce().site.OpenToSuperusers(a.action)
}

// begin changes the factories, and returns the jobs that the selection names, and the factories that it changed.
// Those come first, so that every job that is made without the change is in the snapshot.
func (a *acting) begin(ctx context.Context) ([]*queue.Job, []*queue.Job, error) {
	factories, err := a.pickFactories(ctx, a.selection)
	if err != nil {
		return nil, nil, err
	}
	var named, changed []*queue.Job
	err = a.writer.do(ctx, func(t *turn) {
		for _, id := range t.queue.Missing(a.selection) {
			a.note(id, wire.ActionResult_NOT_FOUND)
		}
		for _, f := range factories {
			if a.mayChange(f.Cluster) && (a.request.DryRun || t.queue.ActOnFactory(t.now, f.Cluster.ID, a.action)) {
				changed = append(changed, f.Job())
			}
		}
		named = t.queue.Snapshot(a.selection, 0)
	})
	if err != nil {
		return nil, nil, err
	}
	return named, changed, nil
}

// pick keeps the jobs that meet the constraint, and that the caller may change. It stops early if the context ends.
func (a *acting) pick(ctx context.Context, named []*queue.Job) []*queue.Job {
	now := time.Now()
	var scan scan
	return a.action.Targets(slices.DeleteFunc(named, func(j *queue.Job) bool {
		scan.step()
		allowed := a.mayChange(j.Cluster)
		if ctx.Err() != nil || !allowed && a.selection.Open() || !a.selection.Picks(now, j) {
			return true
		}
		if !allowed {
			a.note(j.ID(), wire.ActionResult_DENIED)
		}
		return !allowed
	}))
}

// apply changes the jobs a slice at a time.
func (a *acting) apply(ctx context.Context, jobs []*queue.Job) error {
	left := len(jobs)
	for slice := range slices.Chunk(jobs, max(1, min(sliceJobs, maxEntryBytes/(len(a.request.Set)+1)))) {
		err := a.writer.do(ctx, func(t *turn) {
			for _, j := range slice {
				// A job that has finished meanwhile is only worth a word if it was asked for by its id.
				if result := t.queue.Act(t.now, j, a.selection, a.action); result != wire.ActionResult_NOT_FOUND || a.selection.Lists(j.ID()) {
					a.note(j.ID(), result)
				}
			}
		})
		left -= len(slice)
		if err != nil && left > 0 {
			return status.Errorf(status.Code(err), "%d of the %d jobs were not reached, so give the command again: %s", left, len(jobs), status.Convert(err).Message())
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *schedd) pickFactories(ctx context.Context, selection queue.Selection) ([]queue.Factory, error) {
	var factories []queue.Factory
	if err := s.writer.do(ctx, func(t *turn) { factories = t.queue.Factories(selection) }); err != nil {
		return nil, err
	}
	now := time.Now()
	return slices.DeleteFunc(factories, func(f queue.Factory) bool { return !selection.PicksFactory(now, f) }), nil
}

func logsOf(jobs []*queue.Job) map[string]map[string]bool {
	logs := map[string]map[string]bool{}
	for _, j := range jobs {
		if logs[j.Cluster.Owner] == nil {
			logs[j.Cluster.Owner] = map[string]bool{}
		}
		logs[j.Cluster.Owner][j.Log()] = true
	}
	return logs
}
