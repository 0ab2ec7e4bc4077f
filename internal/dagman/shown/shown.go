// Package shown words the files in which a workflow shows itself to people and programs. The formats are HTCondor's.
// It opens no file and reads no clock.
//
//	shown.go      a [Snapshot] of the engine, which another goroutine may write out
//	status.go     NODE_STATUS_FILE
//	dot.go        DOT
//	jobstates.go  JOBSTATE_LOG
//	metrics.go    the .metrics file
package shown

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// A Snapshot is how a DAG stood at one time. It shares nothing that changes.
type Snapshot struct {
	DAG    *dag.DAG
	Time   time.Time
	Status engine.Status
	Counts engine.Counts
	End    *engine.End // nil while the DAG runs
	nodes  []node
}

// A node is kept small, since the engine waits while millions are copied.
type node struct {
	failure           *engine.Failure
	try, queued, held int32
	state             engine.State
	running           bool // any of its jobs
}

// Take copies the engine's state.
func Take(now time.Time, e *engine.Engine, end *engine.End) *Snapshot {
	s := &Snapshot{DAG: e.DAG, Time: now, Status: e.Status(), Counts: e.Counts(), End: end, nodes: make([]node, len(e.DAG.Nodes))}
	for id := range s.nodes {
		v := e.Node(dag.ID(id))
		s.nodes[id] = node{v.Failure, int32(v.Try), int32(v.Queued), int32(v.Held), v.State, v.Queued > v.Idle+v.Held}
	}
	return s
}

// Outset returns the nodes of a DAG before any has begun.
func Outset(now time.Time, d *dag.DAG) *Snapshot {
	s := &Snapshot{DAG: d, Time: now, nodes: make([]node, len(d.Nodes))}
	for id := range s.nodes {
		if d.Nodes[id].Done {
			s.nodes[id].state = engine.Done
		}
	}
	return s
}
