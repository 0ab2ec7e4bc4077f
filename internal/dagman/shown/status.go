package shown

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

const bufferSize = 256 << 10

var stateNames = [...]string{"NOT_READY", "READY", "PRERUN", "SUBMITTED", "POSTRUN", "DONE", "ERROR", "FUTILE"}

const dagAd = `[
  Type = "DagStatus";
  DagFiles = {
    %s
  };
  Timestamp = %s
  DagStatus = %d; /* "STATUS_%s (%s)" */
  NodesTotal = %d;
  NodesDone = %d;
  NodesPre = %d;
  NodesQueued = %d;
  NodesPost = %d;
  NodesReady = %d;
  NodesUnready = %d;
  NodesFutile = %d;
  NodesFailed = %d;
  JobProcsHeld = %d;
  JobProcsIdle = %d; /* includes held */
]
`

const nodeAd = `[
  Type = "NodeStatus";
  Node = %s;
  NodeStatus = %d; /* "STATUS_%s" */
  StatusDetails = %s;
  RetryCount = %d;
  JobProcsQueued = %d;
  JobProcsHeld = %d;
]
`

const endAd = `[
  Type = "StatusEnd";
  EndTime = %s
  NextUpdate = %s
]
`

// WriteStatus writes a node status file, which will not be written again within the interval.
func (s *Snapshot) WriteStatus(to io.Writer, interval time.Duration) error {
	w, files := bufio.NewWriterSize(to, bufferSize), make([]string, len(s.DAG.Files))
	for i, file := range s.DAG.Files {
		files[i] = quoted(file)
	}
	state, remark := s.overall()
	n, held, idle := s.Counts.Nodes, s.Counts.Held, s.Counts.Idle
	for state := range engine.Futile {
		if s.cutShort(state) {
			n[engine.Failed], n[state], held, idle = n[engine.Failed]+n[state], 0, 0, 0
		}
	}
	fmt.Fprintf(w, dagAd, strings.Join(files, ",\n    "), moment(s.Time), state, stateNames[state], remark, s.Counts.Total,
		n[engine.Done], n[engine.Prerun], n[engine.Queued], n[engine.Postrun], n[engine.Ready], n[engine.Waiting], n[engine.Futile], n[engine.Failed],
		held, idle+held)
	for id, node := range s.nodes {
		spec := &s.DAG.Nodes[id]
		details := node.details(spec)
		if s.cutShort(node.state) {
			details, node.state, node.queued, node.held = "Was STATUS_"+stateNames[node.state], engine.Failed, 0, 0
		}
		if spec.Kind != dag.Service {
			fmt.Fprintf(w, nodeAd, quoted(spec.Name), node.state, stateNames[node.state], quoted(details), node.try, node.queued, node.held)
		}
	}
	next := `0; /* "none" */`
	if s.End == nil {
		next = moment(s.Time.Add(interval))
	}
	fmt.Fprintf(w, endAd, moment(s.Time), next)
	return w.Flush()
}

func quoted(text string) string { return classad.String(text).String() }

func moment(t time.Time) string { return fmt.Sprintf("%d; /* %q */", t.Unix(), t.Format(time.ANSIC)) }

// overall gives the DAG a state as if it were a node.
func (s *Snapshot) overall() (state engine.State, remark string) {
	switch {
	case s.End == nil:
		return engine.Queued, ""
	case s.Status == engine.StatusRemoved:
		return engine.Failed, "removed"
	case s.End.Exit == 0:
		return engine.Done, "success"
	case s.Status == engine.StatusAborted:
		return engine.Failed, "aborted"
	}
	return engine.Failed, "failed"
}

// cutShort reports whether the DAG has ended with nodes under way in this state.
func (s *Snapshot) cutShort(state engine.State) bool {
	return s.End != nil && s.End.Exit != 0 && state >= engine.Prerun && state <= engine.Postrun
}

func (n node) details(spec *dag.Node) string {
	switch {
	case spec.Done:
		return "User defined as DONE"
	case n.state == engine.Queued && n.running:
		return "not_idle"
	case n.state == engine.Queued:
		return "idle"
	case n.state == engine.Futile:
		return "Had an ancestor node fail"
	case n.state != engine.Failed:
		return ""
	case n.try > 0:
		return fmt.Sprintf("%s (after %d node retries)", n.failure.Cause, n.try)
	}
	return n.failure.Cause
}
