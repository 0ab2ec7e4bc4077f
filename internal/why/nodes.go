package why

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// ExplainNode gives the root cause of a node's state.
func (w *Workflow) ExplainNode(node string) (Explanation, error) {
	subject := fmt.Sprintf("Node %s of %s", node, w.title())
	if at := slices.IndexFunc(w.Failures, func(f Failure) bool { return f.Node == node }); at >= 0 {
		return *w.failedNode(subject, w.Failures[at]), nil
	}
	id, known := w.find(node)
	if !known {
		if e := w.byItsJobs(subject, node); e != nil {
			return *e, nil
		}
		return Explanation{}, w.unknownNode(node)
	}
	e := w.node(subject, id)
	if spec := &w.Engine.DAG.Nodes[id]; spec.Inline == nil {
		w.warn(e, dag.Within(spec.Dir, spec.Submit)+":")
	}
	if view := w.Engine.Node(id); view.Try > 0 && view.State < engine.Done && !w.over() {
		e.add("This is retry %d of %d; on the try before, the node %s", view.Try, w.Engine.DAG.Nodes[id].Retries, Failure{Cause: view.Failure.Cause}.Fate())
	}
	return *e, nil
}

func (w *Workflow) unknownNode(node string) error {
	if w.Engine == nil {
		return fmt.Errorf("%s has no job of a node %s in the queue, and no more is known of its nodes: %s", w.title(), node, w.Trouble)
	}
	for id := range dag.ID(len(w.Engine.DAG.Nodes)) {
		if strings.HasSuffix(w.name(id), "+"+node) {
			return fmt.Errorf("%s has no node %q; did you mean %q, of a splice?", w.title(), node, w.name(id))
		}
	}
	meant, near := source.Nearest(node, func(yield func(string) bool) {
		for id := range dag.ID(len(w.Engine.DAG.Nodes)) {
			if !yield(w.name(id)) {
				return
			}
		}
	})
	if near {
		return fmt.Errorf("%s has no node %q; did you mean %q?", w.title(), node, meant)
	}
	return fmt.Errorf("%s has no node %q; for a node of a sub-DAG, name that DAG's file or job", w.title(), node)
}

func (w *Workflow) node(subject string, id dag.ID) *Explanation {
	view := w.Engine.Node(id)
	if e := w.byItsJobs(subject, w.name(id)); e != nil {
		return e
	}
	switch {
	case view.State == engine.Done:
		return w.doneNode(subject, id)
	case view.State == engine.Futile:
		return w.futileNode(subject, id)
	case w.over():
		_, words := w.Verdict()
		if w.Clusters[w.name(id)] == 0 {
			return saying("never ran", "%s never ran: the DAG %s", subject, words)
		}
		return saying("cut short", "%s was cut short: the DAG %s", subject, words).add("Its jobs were cluster %d", w.Clusters[w.name(id)])
	case view.State == engine.Failed:
		return w.failedNode(subject, Failure{Node: w.name(id), Tries: view.Try + 1, Cause: view.Failure.Cause})
	case w.status() != job.Running:
		return retold(subject+" stands still, as DAGMan's own ", Explain(w.Facts))
	case view.State == engine.Waiting:
		return w.waitingNode(subject, id)
	case view.State == engine.Queued:
		return saying("between nodes", "%s has its jobs in cluster %d, and none of them waits", subject, view.Cluster)
	}
	return retold(subject+" ", *w.beforeOrAfterJobs(id))
}

// byItsJobs returns nil for a node with none in the queue.
func (w *Workflow) byItsJobs(subject, node string) (gravest *Explanation) {
	for _, j := range w.telling(func(other string) bool { return other == node }) {
		if e := w.Ask(j.ID); e.Cause != "" && (gravest == nil || gravity(e.Cause) < gravity(gravest.Cause)) {
			gravest = retold(subject+" is in the queue, and its ", e)
		}
	}
	return gravest
}

func (w *Workflow) failedNode(subject string, f Failure) *Explanation {
	e := saying("failed", "%s %s", subject, f.Fate())
	w.detail(e, "", f)
	if f.Job == nil {
		return e
	}
	id := job.Of(f.Job).ID()
	if inner := w.Ask(id); len(inner.Commands) > 0 {
		e.fix(inner.Remedy, inner.Commands...)
	}
	return e
}

func (w *Workflow) doneNode(subject string, id dag.ID) *Explanation {
	spec := &w.Engine.DAG.Nodes[id]
	switch cluster := w.Clusters[spec.Name]; {
	case spec.Done && w.Resumed != "":
		return saying("done", "%s was done before this run, which resumed from %s", subject, w.Resumed)
	case spec.Done:
		return saying("done", "%s is marked DONE in the DAG's file", subject)
	case spec.Noop:
		return saying("done", "%s is done; it is a NOOP, and has no jobs", subject)
	case cluster == 0:
		return saying("done", "%s is done by the word of its script, and had no jobs", subject)
	default:
		return saying("done", "%s is done: try %d succeeded, as cluster %d", subject, w.Engine.Node(id).Try+1, cluster)
	}
}

func (w *Workflow) futileNode(subject string, id dag.ID) *Explanation {
	var failed []string
	for _, above := range w.walk(id, true, func(other dag.ID) bool { return w.state(other) == engine.Futile }) {
		if w.state(above) == engine.Failed {
			failed = append(failed, w.name(above))
		}
	}
	e := saying("futile", "%s cannot run: it comes after %s, which failed", subject, phrase.List(failed))
	for _, f := range w.Failures[:min(len(w.Failures), MaxFailures)] {
		if slices.Contains(failed, f.Node) {
			e.add("Node %s %s", f.Node, f.Fate())
		}
	}
	return e
}

// waitingNode looks past the parents that wait too, to the nodes that are under way.
func (w *Workflow) waitingNode(subject string, id dag.ID) *Explanation {
	var parents []string
	for _, parent := range w.walk(id, true, func(dag.ID) bool { return false }) {
		if w.state(parent) < engine.Done {
			parents = append(parents, w.name(parent))
		}
	}
	switch provisioner, provided := w.Engine.DAG.Special(dag.Provisioner); {
	case w.Engine.DAG.Nodes[id].Kind == dag.Final:
		return w.delay(subject, func(string) bool { return true }).add("It is the FINAL node, which runs when no other can")
	case provided && w.Engine.Counts().Nodes[engine.Waiting] == w.Engine.Counts().Total-1:
		return w.delay(subject, func(node string) bool { return node == w.name(provisioner) }).add("No node starts until the PROVISIONER says that it is ready")
	}
	above := map[string]bool{}
	for _, other := range w.walk(id, true, func(other dag.ID) bool { return w.state(other) == engine.Waiting }) {
		above[w.name(other)] = true
	}
	e := w.delay(subject, func(node string) bool { return above[node] })
	lead := fmt.Sprintf("Node %s has %s yet to finish: %s.", w.name(id), phrase.Count(len(parents), "parent"), phrase.List(parents))
	e.Evidence = slices.Insert(e.Evidence, 0, lead)
	return e
}
