package queue

import (
	"maps"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// accounted returns the job attributes that set jobs apart for the manager, whatever the machines read.
func accounted() match.Names {
	names := match.JobRoots()
	names.Add(match.NamesOf("AccountingGroup", "NiceUser", "ConcurrencyLimits"))
	return names
}

// signatureOf returns all that matters of a job when it is matched.
func (ks *kinds) signatureOf(j *Job) job.Packed {
	signature := ks.memo.of(j, ks.significant)
	if ks.matchExprs == "" {
		return signature
	}
	return signature.With(ks.matchExprs.Changes())
}

// signatures remembers the signatures within the latest cluster, since jobs mostly arrive cluster by cluster.
type signatures struct {
	cluster *Cluster
	names   match.Names               // that matter in the cluster's own ad
	known   map[job.Packed]job.Packed // by how a job differs in those
	like    placing
}

// A placing is where the jobs of a cluster wait whose own attributes have the same names as these, none of which matters.
type placing struct {
	own      job.Packed
	kind     *kind
	priority int64
}

var jobPrio = classad.NameOf("JobPrio")

// typical reports whether nothing of its own bears on where a job of the latest cluster waits.
func (s *signatures) typical(j *Job) bool {
	priority := j.Cluster.Lookup(jobPrio)
	_, constant := priority.Constant()
	return (constant || priority == nil) && !overrides(j.Own, "JobPrio") && !s.names[match.Everything] && s.differences(j) == ""
}

func (s *signatures) differences(j *Job) job.Packed {
	return j.fields(s.names) + j.Own.Filter(s.names.Has)
}

const maxKnownSignatures = 1024

func (s *signatures) of(j *Job, significant match.Names) job.Packed {
	if s.cluster != j.Cluster || len(s.known) == maxKnownSignatures {
		*s = signatures{cluster: j.Cluster, names: match.Follow(j.Cluster, significant).Own, known: map[job.Packed]job.Packed{}}
	}
	differences := s.differences(j)
	if signature, ok := s.known[differences]; ok && !s.names[match.Everything] {
		return signature
	}
	names := s.names
	if differences != "" {
		names = match.Follow(j, significant).Own
	}
	if names[match.Everything] {
		return job.Pack(j.Whole().All())
	}
	signature := job.Pack(match.Select(j, names.Sorted()))
	// If the job's own expressions lead to further attributes, the differences do not tell the whole story.
	if !maps.Clone(s.names).Add(names) {
		s.known[differences] = signature
	}
	return signature
}

// Signify adds to the job attributes that machines read, and regroups the idle jobs if any is new.
func (q *Queue) Signify(names match.Names) { q.signify(&q.kinds, names) }

func (q *Queue) signify(ks *kinds, names match.Names) {
	if ks.significant.Add(names) {
		q.regroup(ks)
	}
}

// SetMatchExprs gives the attributes that jobs have when they are matched, and regroups the idle ones if those have changed.
func (q *Queue) SetMatchExprs(exprs job.Packed) {
	if exprs != q.kinds.matchExprs && exprs.Check() == nil {
		q.kinds.matchExprs = exprs
		q.regroup(&q.kinds)
	}
}
