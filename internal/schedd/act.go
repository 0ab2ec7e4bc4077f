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

func (s *schedd) act(ctx context.Context, request *wire.Action, caller access.Caller) (*wire.Outcome, error) {
	selection, err := queue.NewSelection(request.Selection)
	if err != nil {
		return nil, invalid(err)
	}
	action, err := s.now().site.NewAction(request, cmp.Or(caller.Owner, caller.User), caller.Superuser)
	if err != nil {
		return nil, invalid(err)
	}
	outcome := &wire.Outcome{Counts: make([]int64, len(wire.ActionResult_name)), Jobs: map[int64]wire.ActionResult{}}
	note := func(id job.ID, result wire.ActionResult) {
		outcome.Counts[result]++
		if request.Itemize {
			outcome.Jobs[id.Key()] = result
		}
	}
	mayChange := func(cluster *queue.Cluster) bool {
		return cluster.Owner == caller.Owner || caller.Self || caller.Superuser && s.now().site.OpenToSuperusers(action)
	}
	// Factories come first, so that every job that is made without the change is in the snapshot.
	factories, err := s.pickFactories(ctx, selection)
	if err != nil {
		return nil, err
	}
	var jobs, changed []*queue.Job
	err = s.writer.do(ctx, func(t *turn) {
		for _, id := range t.queue.Missing(selection) {
			note(id, wire.ActionResult_NOT_FOUND)
		}
		for _, f := range factories {
			if mayChange(f.Cluster) && (request.DryRun || t.queue.ActOnFactory(t.now, f.Cluster.ID, action)) {
				changed = append(changed, f.Job())
			}
		}
		jobs = t.queue.Snapshot(selection, 0)
	})
	if err != nil {
		return nil, err
	}
	now := time.Now()
	var scan scan
	jobs = slices.DeleteFunc(jobs, func(j *queue.Job) bool {
		scan.step()
		allowed := mayChange(j.Cluster)
		if ctx.Err() != nil || !allowed && selection.Open() || !selection.Picks(now, j) {
			return true
		}
		if !allowed {
			note(j.ID(), wire.ActionResult_DENIED)
		}
		return !allowed
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if jobs = action.Targets(jobs); request.DryRun {
		outcome.Counts[wire.ActionResult_DONE] = int64(cmp.Or(len(jobs), len(changed)))
		return outcome, nil
	}
	// Once begun, the action is carried through even if the tool is interrupted.
	done := 0
	for slice := range slices.Chunk(jobs, max(1, min(sliceJobs, maxEntryBytes/(len(request.Set)+1)))) {
		err := s.writer.do(context.WithoutCancel(ctx), func(t *turn) {
			for _, j := range slice {
				// A job that has finished meanwhile is only worth a word if it was asked for by its id.
				if result := t.queue.Act(t.now, j, selection, action); result != wire.ActionResult_NOT_FOUND || selection.Lists(j.ID()) {
					note(j.ID(), result)
				}
			}
		})
		if done += len(slice); err != nil && done < len(jobs) {
			return nil, status.Errorf(status.Code(err), "%d of the %d jobs were not reached, so give the command again: %s", len(jobs)-done, len(jobs), status.Convert(err).Message())
		} else if err != nil {
			return nil, err
		}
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
