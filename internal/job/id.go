// Package job is the vocabulary that every part shares: ids, states, hold codes,
// attribute names, and the packed form in which ads are sent, stored and queued.
//
//	id.go, status.go, reasons.go   ids, states, universes and hold codes; spans.go, sets of clusters
//	packed.go                      an ad as text; changes.go edits one, index.go searches it, lean.go shares it
//	attributes.go                  typed values from any ad
//	named.go                       the jobs that a constraint names
//
// Each other file holds what several parts must agree on about one feature, such as URLs or parallel jobs.
package job

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// MaxPerSubmit is the most jobs that one submit may queue.
const MaxPerSubmit = 10_000_000

// AllProcs, as the Proc of an ID, stands for every job of the cluster.
const AllProcs = -1

// An ID names a job within its schedd.
type ID struct{ Cluster, Proc int }

// ParseID reads "12.3", or "12" for a whole cluster.
func ParseID(text string) (ID, error) {
	clusterText, procText, hasProc := strings.Cut(text, ".")
	cluster, err := strconv.ParseUint(clusterText, 10, 31)
	id := ID{Cluster: int(cluster), Proc: AllProcs}
	if err == nil && hasProc {
		var proc uint64
		proc, err = strconv.ParseUint(procText, 10, 31)
		id.Proc = int(proc)
	}
	if err != nil {
		return ID{}, fmt.Errorf("%q is not a job id such as 12.3, or a cluster such as 12", text)
	}
	return id, nil
}

func (id ID) String() string {
	if id.Proc == AllProcs {
		return strconv.Itoa(id.Cluster)
	}
	return strconv.Itoa(id.Cluster) + "." + strconv.Itoa(id.Proc)
}

// Compare orders ids as they were submitted.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Cluster, other.Cluster), cmp.Compare(id.Proc, other.Proc))
}

// Key packs the id into one number. The keys of jobs sort as their ids do.
func (id ID) Key() int64 { return int64(id.Cluster)<<32 | int64(uint32(id.Proc)) }

// FromKey is the inverse of [ID.Key].
func FromKey(key int64) ID { return ID{Cluster: int(key >> 32), Proc: int(int32(key))} }
