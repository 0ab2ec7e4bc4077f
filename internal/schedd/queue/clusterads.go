package queue

import "github.com/kuntur-htc/kuntur/internal/job"

// Clusters returns those that a selection names, in order. One that is no factory comes as a factory with a Total of 0.
func (q *Queue) Clusters(s Selection) (clusters []Factory) {
	for _, cluster := range q.named(s) {
		f := Factory{Cluster: cluster.Cluster}
		if cluster.factory != nil {
			f = *cluster.factory
		}
		f.Counts = cluster.counts
		if s.namesWhole(f.Cluster) && q.clusters[cluster.ID] != nil {
			clusters = append(clusters, f)
		}
	}
	return clusters
}

// ClusterAd returns what the cluster's jobs share, with their counts.
func (f Factory) ClusterAd() job.Packed {
	var state job.Changes
	f.describeCounts(&state)
	if f.Total > 0 {
		state.Int("JobMaterializeNextProcId", int64(f.Next))
		state.Text("JobMaterializeDigestFile", "(none)") // by which HTCondor's tools know a factory
	}
	if f.Paused {
		state.Int("JobMaterializePaused", 1)
	} else if f.Total > 0 {
		state.Int("JobMaterializePaused", 0)
	}
	return f.Cluster.Packed().With(f.Edits.Changes()).With(&state)
}

func (f Factory) describeCounts(ad *job.Changes) {
	ad.Int("JobsPresent", int64(f.Counts.Total()))
	ad.Int("JobsIdle", int64(f.Counts[job.Idle]))
	ad.Int("JobsRunning", int64(f.Counts[job.Running]))
	ad.Int("JobsHeld", int64(f.Counts[job.Held]))
}
