package dag

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// Resume applies a rescue or save point file. A node that the DAG no longer has draws a warning.
func (d *DAG) Resume(file, text string) error {
	var problems source.Problems
	for in := linesOf(file, text); ; {
		c, ok := in.next()
		if !ok {
			break
		}
		c.usage = "DONE NAME or RETRY NAME TIMES"
		done := c.takes("DONE")
		if !done && !c.takes("RETRY") {
			c.misused("%.40q does not belong in a rescue file", c.peek())
		}
		name, node := c.word("the node"), new(Node)
		if id, known := d.Find(name); known {
			node = &d.Nodes[id]
		} else if c.problem == nil {
			problems.Warn(c.pos, fmt.Sprintf("the DAG no longer has a node %.100q", name), "")
		}
		if done {
			node.Done = node.Kind == Work
		} else {
			times, unless := c.retries()
			node.Retries, node.UnlessExit = times, cmp.Or(unless, node.UnlessExit)
		}
		if c.end(); c.problem != nil {
			problems.Append(*c.problem)
		}
	}
	d.Warnings = append(d.Warnings, problems...)
	return problems.Err()
}

// Progress is how far a DAG has come, for [DAG.WriteRescue].
type Progress interface {
	// Finished reports whether a node need not run again.
	Finished(ID) bool
	Failed(ID) bool
	RetriesLeft(ID) int
}

// WriteRescue writes what [DAG.Resume] reads.
func (d *DAG) WriteRescue(w io.Writer, now time.Time, progress Progress) error {
	var finished int
	var failed []ID
	for id := range ID(len(d.Nodes)) {
		if progress.Finished(id) {
			finished++
		} else if progress.Failed(id) {
			failed = append(failed, id)
		}
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "# Rescue DAG file, created after running\n#   the %s DAG file\n# Created %s\n# Rescue DAG version: 2.0.1 (partial)\n#\n",
		d.Files[0], now.UTC().Format("01/02/2006 15:04:05 UTC"))
	fmt.Fprintf(out, "# Total number of Nodes: %d\n# Nodes premarked DONE: %d\n# Nodes that failed: %d\n#   ", len(d.Nodes), finished, len(failed))
	for _, id := range failed {
		fmt.Fprint(out, d.Nodes[id].Name, ",")
	}
	fmt.Fprint(out, "<ENDLIST>\n\n")
	for id := range ID(len(d.Nodes)) {
		node := &d.Nodes[id]
		if progress.Finished(id) {
			fmt.Fprintln(out, "DONE", node.Name)
		}
		if node.Retries > 0 && node.UnlessExit != nil {
			fmt.Fprintln(out, "RETRY", node.Name, progress.RetriesLeft(id), "UNLESS-EXIT", *node.UnlessExit)
		} else if node.Retries > 0 {
			fmt.Fprintln(out, "RETRY", node.Name, progress.RetriesLeft(id))
		}
	}
	return out.Flush()
}
