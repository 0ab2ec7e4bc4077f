package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

type outcome struct {
	Changed    int `json:"changed"`
	Already    int `json:"already"`
	WrongState int `json:"wrong_state"`
	Denied     int `json:"denied"`
	NotFound   int `json:"not_found"`
}

// A filter narrows an action. One that is given as null or zero must not be taken as left out, which would widen it.
type filter[T any] struct {
	value T
	given bool
}

func (f *filter[T]) UnmarshalJSON(text []byte) error {
	if f.given = true; string(text) == "null" {
		return errors.New("ids, batch and constraint cannot be null")
	}
	return json.Unmarshal(text, &f.value)
}

func postAction(ctx context.Context, r *request) (any, error) {
	verbs := map[string]pool.Verb{
		"hold": pool.Hold, "release": pool.Release, "remove": pool.Remove, "force_remove": pool.ForceRemove,
		"suspend": pool.Suspend, "continue": pool.Continue, "vacate": pool.Vacate, "vacate_fast": pool.VacateFast,
	}
	var body struct {
		Action     string           `json:"action"`
		IDs        filter[[]string] `json:"ids"`
		Batch      filter[int]      `json:"batch"`
		Constraint filter[string]   `json:"constraint"`
		Reason     string           `json:"reason"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	action := pool.Action{Verb: verbs[body.Action], Reason: cmp.Or(body.Reason, "via kuntur web")}
	action.IDs, action.Constraint = r.ids(body.IDs.value...), r.constraint(body.Constraint.value)
	switch {
	case r.mistake != nil:
		return nil, r.mistake
	case action.Verb == 0:
		return nil, invalid.errorf("there is no action %q", body.Action).so("there are " + strings.Join(slices.Sorted(maps.Keys(verbs)), ", "))
	case body.IDs.given && body.Batch.given:
		return nil, invalid.errorf("ids and batch do not go together")
	case body.Constraint.given && action.Constraint == nil:
		return nil, invalid.errorf("the constraint is empty").so("leave it out")
	case action.IDs == nil && !body.Batch.given && (body.IDs.given || action.Constraint == nil):
		return nil, invalid.errorf("the action names no jobs").so(`give ids, a batch or a constraint; "true" picks all that you may change`)
	case body.Batch.given:
		if err := r.aimAtBatch(ctx, &action, body.Batch.value); err != nil {
			return nil, err
		}
	}
	done, err := r.pool.Act(ctx, action)
	if err != nil {
		return nil, err
	}
	c := done.Counts
	result := outcome{c[pool.Done], c[pool.AlreadyDone], c[pool.WrongStatus] + c[pool.KeptSuspended], c[pool.Denied] + c[pool.TooOften], c[pool.NotFound]}
	if body.Batch.given { // those are clusters that have just finished
		result.NotFound = 0
	}
	switch {
	case result.Changed+result.Already > 0:
	case c[pool.TooOften] > 0:
		return nil, denied.errorf("no job was released: they have been as often as SYSTEM_MAX_RELEASES allows")
	case result.Denied > 0:
		return nil, denied.errorf("no job was changed: you may not %s another user's", body.Action)
	case result.WrongState > 0:
		return nil, wrongState.errorf("no job was changed: none is in a state that allows %s", body.Action)
	case result.NotFound > 0:
		return nil, notFound.errorf("no job was changed: none of them is in the queue")
	}
	return result, nil
}

func (r *request) aimAtBatch(ctx context.Context, action *pool.Action, id int) error {
	batch, err := r.batchWith(ctx, id, true)
	if err != nil {
		return err
	} else if batch.Id != int64(id) {
		return notFound.errorf("there is no batch %d: that cluster is part of batch %d", id, batch.Id).so("name that batch, or give the cluster in ids")
	}
	clusters := batch.QueuedClusters
	if len(clusters) == 0 {
		return wrongState.errorf("batch %d has finished", batch.Id)
	}
	// A DAG takes its nodes with it. If they went first, it would count them as failed.
	if batch.Dag && action.Verb == pool.Remove && action.Constraint == nil && clusters[0] == batch.Id {
		clusters = clusters[:1]
	}
	for _, cluster := range clusters {
		action.IDs = append(action.IDs, job.ID{Cluster: int(cluster), Proc: job.AllProcs})
	}
	return nil
}
