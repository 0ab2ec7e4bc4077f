package submit

import (
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// nodeNames returns a name as each node of the current part of a parallel job has it, or just the name if that has no $(Node).
func (b *builder) nodeNames(name string) []string {
	if b.node == "" || !strings.Contains(name, job.NodePlaceholder) {
		return []string{name}
	}
	names := make([]string, b.partNodes())
	for i := range names {
		names[i] = job.ForNode(name, b.firstNode+i)
	}
	return names
}

func (b *builder) partNodes() int {
	least, _, _ := strings.Cut(b.get("machine_count").text, "..")
	nodes, _ := b.integer(setting{name: "machine_count", text: least, pos: b.get("machine_count").pos})
	return int(min(max(nodes, 1), job.MaxNodes))
}

// nextPart moves on to the next proc of a parallel job, whose nodes are numbered on from the last one's.
func (b *builder) nextPart() {
	if b.node != "" {
		b.firstNode += job.Of(cells{b}).Nodes()
		b.touchAll()
	}
}

// cells is the current job as a scope, for a reader that is no step.
type cells struct{ *builder }

func (c cells) Lookup(name classad.Name) *classad.Expr { return c.cell(name.String()).current }

// parallel refuses what a job of several nodes cannot do, and warns of files that they would all write.
func (b *builder) parallel() {
	if !b.inUniverse(parallelUniverse) || b.options.DryRun {
		return
	}
	count := b.get("machine_count")
	if total := b.firstNode + int(min(b.numberOf("MinHosts"), job.MaxNodes+1)); total > job.MaxNodes {
		b.fail(count, fmt.Sprintf("a parallel job may have at most %d nodes", job.MaxNodes), "give each node more cores with request_cpus")
	}
	if b.options.Spool {
		b.fail(b.get("universe"), "the files of a parallel job cannot be spooled", "submit it on its access point, without -spool or -remote")
	}
	if s := b.get("checkpoint_exit_code"); s.given() {
		b.fail(s, "the nodes of a parallel job cannot take checkpoints through the pool", "have the program save its state to a shared file system, or with condor_chirp")
	}
	if s := b.get("when_to_transfer_output"); isAmong(s.text, "ON_EXIT_OR_EVICT") {
		b.warn(s, "an evicted parallel job starts afresh, so this is read as ON_EXIT", "write ON_EXIT")
	}
	if policy := b.attribute("ParallelShutdownPolicy"); policy != nil && !isAmong(b.textOf("ParallelShutdownPolicy"), "WAIT_FOR_ALL WAIT_FOR_NODE0") {
		b.warn(b.get("my.parallelshutdownpolicy"), "this is no policy, so the job ends when node 0 does", `write "WAIT_FOR_ALL" or "WAIT_FOR_NODE0", with the quotes`)
	}
	for _, command := range []string{"output", "error"} {
		if s := b.get(command); b.numberOf("MinHosts") > 1 && job.CanClash(s.text) && !strings.Contains(b.textOf("Iwd"), job.NodePlaceholder) {
			b.warn(s, fmt.Sprintf("the nodes cannot all write one file, so node %d gets %s and so on", b.firstNode+1, job.StreamOfNode(s.text, b.firstNode+1)),
				"put $(Node) in the name")
		}
	}
}
