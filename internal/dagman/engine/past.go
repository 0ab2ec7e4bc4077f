package engine

import (
	"slices"

	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// A Step names one part of one try of a node.
type Step struct {
	Node string
	Try  int
	Part string // PRE, POST, or [Jobs]
}

// Jobs is the Part of a step that submits.
const Jobs = "JOB"

// An Outcome is how a step went: a cluster, a script's status, or the cause of a failure.
type Outcome struct {
	Cluster, Jobs int
	Status        int
	Cause         string
}

// Past is the outcomes of an earlier process that ran the same DAG. The engine takes it over.
type Past map[Step]Outcome

// infer adds the outcomes that the clusters imply, should the journal have lost them: a try that another
// followed has failed, a PRE script that jobs followed has passed, and so has a node whose child has begun.
func (p Past) infer(d *dag.DAG) {
	lastTry := map[string]int{}
	for step, outcome := range p {
		if outcome.Cluster != 0 {
			lastTry[step.Node] = max(lastTry[step.Node], step.Try)
		}
	}
	passed := make([]bool, len(d.Links)) // all their parents have succeeded
	for _, id := range slices.Backward(d.Ordered()) {
		node := &d.Nodes[id]
		last, submitted := lastTry[node.Name]
		succeeded := slices.ContainsFunc(d.Outgoing(id), func(link int32) bool { return passed[link] })
		if node.Done || !submitted && !succeeded {
			continue
		}
		for _, link := range d.Incoming(id) {
			passed[link] = !d.Links[link].Weak
		}
		lost := Outcome{Status: returnUnknown, Cause: "the journal has lost the cause"}
		for try := range min(last, int(node.Retries)) {
			p.assume(node, try, dag.Pre, Outcome{})
			p.assume(node, try, dag.Post, lost)
			if step := (Step{node.Name, try, Jobs}); p[step] == (Outcome{}) {
				p[step] = lost
			}
		}
		if submitted || node.Noop {
			p.assume(node, last, dag.Pre, Outcome{})
		} else if node.PreSkip != nil {
			p.assume(node, last, dag.Pre, Outcome{Status: *node.PreSkip})
		}
		if succeeded {
			p.assume(node, last, dag.Post, Outcome{})
		}
	}
}

func (p Past) assume(node *dag.Node, try int, when dag.When, outcome Outcome) {
	step := Step{node.Name, try, when.String()}
	if _, known := p[step]; !known && node.Scripts[when] != nil {
		p[step] = outcome
	}
}

// began reports whether anything of a node has run.
func (p Past) began(node *dag.Node) bool {
	return slices.ContainsFunc([]string{dag.Pre.String(), Jobs, dag.Post.String()}, func(part string) bool {
		_, known := p[Step{node.Name, 0, part}]
		return known
	})
}
