package eventlog

import "strings"

// NodeExecute says that one node of a parallel job began. Its event has the node's number as its Subproc.
type NodeExecute struct {
	Node int
	Execute
}

// NodeTerminated says that the program of one node ended. A [Terminated] follows the last.
type NodeTerminated struct {
	Node int
	Terminated
}

// Type returns [TypeNodeExecute].
func (NodeExecute) Type() Type { return TypeNodeExecute }

// Type returns [TypeNodeTerminated].
func (NodeTerminated) Type() Type { return TypeNodeTerminated }

func (n NodeExecute) appendText(b []byte) []byte {
	return n.appendAfter(appendNumber(b, "Node ", int64(n.Node), ""))
}

func (n NodeTerminated) appendText(b []byte) []byte {
	return n.appendAfter(appendNumber(b, "Node ", int64(n.Node), ""), "Node")
}

// node reads the start of a node's event, and leaves the lines as a job's would have them.
func (l *lines) node() (node int, ok bool) {
	first := lines{l.peek()}
	if !first.scan("Node %d ", &node) {
		return 0, false
	}
	words := strings.SplitN(l.peek(), " ", 3)
	(*l)[0] = "Job " + words[len(words)-1]
	for i, line := range *l {
		if label, counts := strings.CutSuffix(line, " By Node"); counts {
			(*l)[i] = label + " By Job"
		}
	}
	return node, true
}

func (l *lines) nodeExecute() (Body, bool) {
	node, numbered := l.node()
	body, ok := l.execute()
	return NodeExecute{node, body}, numbered && ok
}

func (l *lines) nodeTerminated() (Body, bool) {
	node, numbered := l.node()
	body, ok := l.terminated()
	return NodeTerminated{node, body}, numbered && ok
}
