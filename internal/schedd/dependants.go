package schedd

import (
	"context"
	"maps"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var otherJobs = classad.NameOf("OtherJobRemoveRequirements")

// removeDependants obeys OtherJobRemoveRequirements, by which the nodes of a DAG go with it even if its DAGMan was not running.
// Each call searches its owner's whole queue, so an owner's calls go one at a time.
func (s *schedd) removeDependants(ctx context.Context, removed *queue.Job) {
	leave, err := s.sweeps.Enter(ctx, removed.Cluster.Owner)
	if err != nil {
		return
	}
	defer leave()
	constraint := removed.Lookup(otherJobs)
	request := &wire.Action{
		Verb: wire.Verb_REMOVE, Reason: "removed with job " + removed.ID().String(),
		Selection: &wire.Selection{Owners: []string{removed.Cluster.Owner}, Constraint: constraint.String()},
	}
	if text := job.Of(removed).Text("OtherJobRemoveRequirements"); text != "" {
		request.Selection.Constraint = text
	}
	if _, err := s.act(ctx, request, access.Caller{Owner: removed.Cluster.Owner}); err != nil && ctx.Err() == nil {
		s.env.Logger.Warn("the jobs that go with a removed one stay", "job", removed.ID(), "error", err)
	}
}

// removeOrphans finishes what the last schedd may not have lived to do: removing the nodes of DAGs that were removed.
func (s *schedd) removeOrphans(ctx context.Context) {
	var queued []queue.Factory
	if s.writer.do(ctx, func(t *turn) { queued = t.queue.Clusters(queue.Selection{}) }) != nil {
		return
	}
	// Any job can name any other, so only a job of the same owner counts as a node.
	owners := map[job.ID][]string{}
	for _, node := range queued {
		id, owner := job.ID{Cluster: int(job.Of(node.Cluster).Int("DAGManJobId"))}, node.Cluster.Owner
		if id.Cluster > 0 && !slices.Contains(owners[id], owner) {
			owners[id] = append(owners[id], owner)
		}
	}
	if len(owners) == 0 {
		return
	}
	var removed []*queue.Job
	for j, err := range s.store.History(ctx, store.Search{IDs: slices.Collect(maps.Keys(owners))}) {
		if err != nil && ctx.Err() == nil {
			s.env.Logger.Warn("the nodes of removed DAGs may stay", "error", err)
		} else if err == nil && j.Status == job.Removed && j.Lookup(otherJobs) != nil && slices.Contains(owners[j.ID()], j.Cluster.Owner) {
			removed = append(removed, j)
		}
	}
	for _, j := range removed {
		s.removeDependants(ctx, j)
	}
}
