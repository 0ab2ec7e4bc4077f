package shown

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// looks has, for each state, a node's shape, the mark after its name, and its further attributes.
var looks = [...]struct{ shape, mark, more string }{
	engine.Waiting: {"ellipse", "I", ""},
	engine.Ready:   {"ellipse", "I", ""},
	engine.Prerun:  {"ellipse", "Pre", " style=dotted"},
	engine.Queued:  {"ellipse", "R", " peripheries=2"},
	engine.Postrun: {"ellipse", "Post", " style=dotted"},
	engine.Done:    {"ellipse", "Done", " style=bold"},
	engine.Failed:  {"box", "E", ""},
	engine.Futile:  {"ellipse", "I", ""},
}

// A link is drawn through a point if it would take more edges than mostEdges, and than its nodes times mostEdgesEach.
const mostEdges, mostEdgesEach = 2500, 2

// WriteDot draws the DAG for Graphviz. Header is the text of the file that its DOT command includes.
func (s *Snapshot) WriteDot(to io.Writer, header string) error {
	w := bufio.NewWriterSize(to, bufferSize)
	fmt.Fprintf(w, "digraph DAG {\n    label=\"DAGMan Job status at %s\";\n\n", s.Time.Format(time.ANSIC))
	if header != "" {
		fmt.Fprintf(w, "// Beginning of commands included from %s.\n%s\n// End of commands included from %[1]s.\n\n", s.DAG.Dot.Header, strings.TrimRight(header, "\r\n"))
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	name := func(id dag.ID) string { return escape.Replace(s.DAG.Nodes[id].Name) }
	for id := range dag.ID(len(s.nodes)) {
		if look := looks[s.nodes[id].state]; s.DAG.Nodes[id].Kind != dag.Service {
			// A label, unlike a name, is searched for entities such as &amp;.
			label := strings.ReplaceAll(name(id), "&", "&amp;")
			fmt.Fprintf(w, "    \"%s\" [shape=%s label=\"%s (%s)\"%s];\n", name(id), look.shape, label, look.mark, look.more)
		}
	}
	fmt.Fprintln(w)
	s.writeEdges(w, name)
	fmt.Fprintln(w, "}")
	return w.Flush()
}

func (s *Snapshot) writeEdges(w io.Writer, name func(dag.ID) string) {
	edge := func(from, to string) { fmt.Fprintf(w, "    \"%s\" -> \"%s\";\n", from, to) }
	direct := make([][]dag.ID, len(s.DAG.Links)) // the children of each link that has no point
	for i, link := range s.DAG.Links {
		parents, children := dag.Distinct(link.Parents), dag.Distinct(link.Children)
		if int64(len(parents))*int64(len(children)) <= max(mostEdges, mostEdgesEach*int64(len(parents)+len(children))) {
			direct[i] = children
			continue
		}
		point := fmt.Sprint("join ", i) // no node has a space in its name
		fmt.Fprintf(w, "    %q [shape=point];\n", point)
		for _, parent := range parents {
			edge(name(parent), point)
		}
		for _, child := range children {
			edge(point, name(child))
		}
	}
	var children []dag.ID
	for parent := range dag.ID(len(s.nodes)) {
		children = children[:0]
		for _, link := range s.DAG.Outgoing(parent) {
			children = append(children, direct[link]...)
		}
		for _, child := range dag.Distinct(children) {
			edge(name(parent), name(child))
		}
	}
}
