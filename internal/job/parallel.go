package job

import (
	"strconv"
	"strings"
)

// Parallel is the JobUniverse of a job that runs in several slots at once. All the procs of its cluster are parts of that one job.
const Parallel = 11

// MaxNodes is the most nodes that a parallel job may have.
const MaxNodes = 10_000

// NodePlaceholder is what $(Node) expands to until the nodes start.
const NodePlaceholder = "#pArAlLeLnOdE#"

// ForNode returns a text as one node has it.
func ForNode(text string, node int) string {
	return strings.ReplaceAll(text, NodePlaceholder, strconv.Itoa(node))
}

// StreamOfNode returns where a node writes a standard stream whose name an earlier node has too.
func StreamOfNode(name string, node int) string { return name + ".node" + strconv.Itoa(node) }

// CanClash reports whether nodes that are all given this name for a standard stream would overwrite each other.
func CanClash(name string) bool {
	return name != "" && !strings.HasPrefix(name, "/dev/") && !strings.EqualFold(name, "NUL") && !strings.Contains(name, NodePlaceholder)
}

// Nodes returns how many nodes one part of a parallel job asks for.
func (a Attributes) Nodes() int { return int(min(max(a.Int("MinHosts"), 1), MaxNodes)) }

// WaitsForAllNodes reports whether a parallel job goes on after its node 0 has exited.
func (a Attributes) WaitsForAllNodes() bool {
	return strings.EqualFold(a.Text("ParallelShutdownPolicy"), "WAIT_FOR_ALL")
}

// SeeksSlots reports whether a job is of a universe that the manager finds slots for.
func (a Attributes) SeeksSlots() bool {
	universe := a.Int("JobUniverse")
	return universe == Vanilla || universe == Java || universe == Parallel
}
