package client

import (
	"math"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// A JobID names a job of a schedd or, if Proc is [AllProcs], all the jobs of a cluster.
type JobID struct{ Cluster, Proc int }

// AllProcs is the Proc of a [JobID] that names a whole cluster.
const AllProcs = -1

// ParseJobID reads an id such as "12.3", or a cluster such as "12".
func ParseJobID(text string) (JobID, error) {
	id, err := job.ParseID(text)
	if err != nil {
		return JobID{}, invalid("%v", err)
	}
	return JobID(id), nil
}

// String returns what [ParseJobID] reads.
func (id JobID) String() string { return job.ID(id).String() }

// MarshalText returns the text of [JobID.String], so that JSON has an id as users write it.
func (id JobID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText is [ParseJobID].
func (id *JobID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseJobID(string(text))
	return err
}

// A Selection picks the jobs that any of Jobs and Owners names (all jobs, if both are empty), and for which
// Constraint, if there is one, is true.
type Selection struct {
	Jobs       []JobID
	Owners     []string
	Constraint *classad.Expr
}

func (s Selection) internal() (pool.Selection, error) {
	selection := pool.Selection{Owners: s.Owners, Constraint: s.Constraint}
	for _, id := range s.Jobs {
		if id.Cluster < 1 || id.Proc < AllProcs || max(id.Cluster, id.Proc) > math.MaxInt32 {
			return selection, invalid("%d.%d cannot be the id of a job", id.Cluster, id.Proc)
		}
		selection.IDs = append(selection.IDs, job.ID(id))
	}
	return selection, nil
}

// explicit is for what changes jobs, where a list that happens to be empty must not stand for all of them.
func (s Selection) explicit() (pool.Selection, error) {
	if len(s.Jobs)+len(s.Owners) == 0 && s.Constraint == nil {
		return pool.Selection{}, invalid("the selection is empty; for all of your jobs, give it the constraint true")
	}
	return s.internal()
}
