package schedd

import (
	"context"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Act changes the jobs that a selection picked when the request arrived.
func (s *schedd) Act(ctx context.Context, request *wire.Action) (*wire.Outcome, error) {
	selection, err := queue.NewSelection(request.Selection)
	if err != nil {
		return nil, invalid(err)
	}
	action, err := queue.NewAction(request, s.caller(ctx))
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
	var jobs []*queue.Job
	err = s.writer.do(ctx, func(t *turn) {
		jobs = t.queue.Snapshot(selection, 0)
		for _, id := range t.queue.Missing(selection) {
			note(id, wire.ActionResult_NOT_FOUND)
		}
	})
	if err != nil {
		return nil, err
	}
	now := time.Now()
	jobs = slices.DeleteFunc(jobs, func(j *queue.Job) bool { return ctx.Err() != nil || !selection.Picks(now, j) })
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Once begun, the action is carried through even if the tool is interrupted.
	for slice := range slices.Chunk(jobs, max(1, min(sliceJobs, maxEntryBytes/(len(request.Set)+1)))) {
		err := s.writer.do(context.WithoutCancel(ctx), func(t *turn) {
			for _, j := range slice {
				// A job that has finished meanwhile is only worth a word if it was asked for by its id.
				if result := t.queue.Act(t.now, j.ID(), action); result != wire.ActionResult_NOT_FOUND || selection.Lists(j.ID()) {
					note(j.ID(), result)
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	s.settleLogs(ctx, logPatience)
	return outcome, nil
}
