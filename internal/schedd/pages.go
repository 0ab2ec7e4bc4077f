package schedd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/overview"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// narrow has a listing heed a page's state and batch.
func (s *schedd) narrow(list *listing, page *wire.Page) (members overview.Members, _ error) {
	if page.Status < 0 || page.Status > int32(job.Suspended) {
		return members, invalid(errors.New("no job has that state"))
	}
	if job.FromKey(page.After).Proc < 0 {
		return members, invalid(errors.New("a page comes after a job, and that is no job's id"))
	}
	list.status = job.Status(page.Status)
	if page.Batch == 0 {
		return members, nil
	}
	members, found := s.overseer.members(page.Batch)
	if !found {
		s.overseer.awaitPast()
		members, found = s.overseer.members(page.Batch)
	}
	list.clusters = members.Clusters
	if !found {
		return members, status.Errorf(codes.NotFound, "there is no batch %d, or it finished too long ago", page.Batch)
	}
	return members, nil
}

// listPage lists the queue in stretches, each as it was at one commit.
func (s *schedd) listPage(ctx context.Context, list *listing, page *wire.Page) error {
	if _, err := s.narrow(list, page); err != nil {
		return err
	}
	walk := &queue.Walk{Selection: list.selection, From: job.FromKey(page.After), Status: list.status, Clusters: list.clusters}
	walk.From.Proc++
	for most := int(min(max(list.room, 1), sliceJobs)); !walk.Over; most = min(4*most, 32*sliceJobs) {
		var jobs []*queue.Job
		if err := s.writer.do(ctx, func(t *turn) { jobs = t.queue.Stretch(walk, most) }); err != nil {
			return err
		}
		for _, j := range jobs {
			if more, err := list.offer(ctx, j); err != nil || !more {
				return cmp.Or(err, list.sender.Flush())
			}
		}
	}
	return list.sender.Flush()
}

// searchPage narrows a search of the history to a page. It reports false if no job can be on that.
func (s *schedd) searchPage(ctx context.Context, list *listing, page *wire.Page, search *store.Search) (bool, error) {
	// The index gives all of a batch's jobs or none, so those of a large one are met sooner in a scan from its last.
	const mostIndexed = 5000
	if page.Batch != 0 {
		s.overseer.awaitPast()
	}
	members, err := s.narrow(list, page)
	if err != nil || list.status != 0 && !list.status.Ended() {
		return false, err
	}
	if members.Left <= mostIndexed && len(search.IDs) == 0 && page.Batch != 0 {
		search.Owners, search.Clusters = nil, members.Clusters
	}
	if after := job.FromKey(page.After); page.After != 0 {
		if search.Before, err = s.store.Position(ctx, after); err == nil && search.Before == 0 {
			err = invalid(fmt.Errorf("job %v is not in the history, so no page comes after it", after))
		}
	} else if members.LastToLeave != (job.ID{}) {
		if search.Before, err = s.store.Position(ctx, members.LastToLeave); search.Before > 0 {
			search.Before++
		}
	}
	return err == nil, err
}
