package web

import (
	"context"
	"math"
	"strconv"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

type batch struct {
	ID          int64  `json:"id"`
	Name        string `json:"name"`
	Owner       string `json:"owner"`
	DAG         bool   `json:"dag"`
	SubmittedAt moment `json:"submitted_at"`
	FinishedAt  moment `json:"finished_at,omitzero"`
	Total       int64  `json:"total"`
	Done        int64  `json:"done"`
	Failed      int64  `json:"failed"`
	Removed     int64  `json:"removed"`
	counts
	LeftSeconds int64 `json:"left_seconds,omitzero"`
}

func batchOf(b *wire.JobBatch) batch {
	return batch{b.Id, b.Name, b.Owner, b.Dag, moment(b.Submitted), moment(b.Finished), b.Total, b.Done, b.Failed, b.Removed, counts{b.Idle, b.Running, b.Held}, b.SecondsLeft}
}

func getBatches(ctx context.Context, r *request) (any, error) {
	query := &wire.BatchQuery{Owners: r.owners(), Limit: int64(r.limit()), Before: int64(r.number("after", 0, 1, math.MaxInt32))}
	if finished := r.choice("finished", "false", "true"); r.mistake != nil {
		return nil, r.mistake
	} else if finished >= 0 {
		query.Finished = new(finished == 1)
	}
	list, err := r.pool.Batches(ctx, query)
	page := struct {
		Batches []batch `json:"batches"`
		Total   int64   `json:"total"`
		Next    string  `json:"next,omitempty"`
	}{Batches: []batch{}, Total: list.GetTotal()}
	for _, b := range list.GetBatches() {
		if page.Batches = append(page.Batches, batchOf(b)); list.More {
			page.Next = strconv.FormatInt(b.Id, 10)
		}
	}
	return page, err
}

func getBatch(ctx context.Context, r *request) (any, error) {
	cluster := r.id().Cluster
	if r.mistake != nil {
		return nil, r.mistake
	}
	found, err := r.batchWith(ctx, cluster, false)
	if err != nil {
		return nil, err
	}
	return batchOf(found), nil
}

func (r *request) batchWith(ctx context.Context, cluster int, members bool) (*wire.JobBatch, error) {
	list, err := r.pool.Batches(ctx, &wire.BatchQuery{Clusters: []int64{int64(cluster)}, Members: members})
	if err != nil {
		return nil, err
	} else if len(list.Batches) == 0 {
		return nil, notFound.errorf("there is no batch %d, or it finished too long ago", cluster).so("its jobs may still be in the history")
	}
	return list.Batches[0], nil
}
