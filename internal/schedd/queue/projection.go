package queue

import (
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A Projection cuts jobs' ads down to some attributes and whatever those refer to.
// It is quickest on jobs that come cluster by cluster.
type Projection struct {
	roots match.Names // nil for whole ads

	cluster       *Cluster
	names         match.Names // the roots, followed through the cluster's ad
	whole, shared job.Packed
}

// NewProjection returns a projection to the named attributes, or to whole ads for nil.
func NewProjection(attributes match.Names) *Projection { return &Projection{roots: attributes} }

// Of returns a job's ad as what it shares with its cluster and what is its own.
func (p *Projection) Of(j *Job) (shared, own job.Packed) {
	if p.cluster != j.Cluster {
		if p.cluster, p.whole = j.Cluster, j.Cluster.Packed(); p.roots != nil {
			p.names = match.Follow(j.Cluster, p.roots).Own
			p.shared = p.whole.Filter(p.names.Has)
		}
	}
	if p.roots == nil {
		return p.whole, j.Differences()
	}
	names, shared, own := p.names, p.shared, j.Own.Filter(p.names.Has)
	if mayRefer(own) {
		names = match.Follow(j, p.roots).Own
		names.Add(p.names)
		shared, own = p.whole.Filter(names.Has), j.Own.Filter(names.Has)
	}
	if names[match.Everything] {
		names = nil
	}
	return shared, j.fields(names) + own
}

func mayRefer(own job.Packed) bool {
	for _, text := range own.All() {
		if !job.IsPlain(text) {
			return true
		}
	}
	return false
}
