//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
)

func (c *condor) turnaround(times int) error {
	if err := c.describe("executable = /bin/true", "queue"); err != nil {
		return err
	}
	return c.turnarounds(times, c.finish, func() error { return c.expect(succeeded, 1) })
}

func (c *condor) short(jobs int) error   { return c.echoes(shortJob, jobs, "NO") }
func (c *condor) sandbox(jobs int) error { return c.echoes(sandboxJob, jobs, "YES") }

func (c *condor) echoes(figure results.Figure, jobs int, transfer string) error {
	err := c.describe("executable = /bin/echo", "arguments = $(Process)", "output = out.$(Process)",
		"should_transfer_files = "+transfer, fmt.Sprint("queue ", jobs))
	if err != nil {
		return err
	}
	return cmp.Or(c.timed(figure, jobs, c.finish), c.expect(succeeded, jobs), checkOutputs(c.dir, jobs))
}

func (c *condor) chain(nodes int) error {
	var edges strings.Builder
	for node := 1; node < nodes; node++ {
		fmt.Fprintf(&edges, "PARENT n%d CHILD n%d\n", node-1, node)
	}
	return c.workflow(chainNode, nodes, edges.String())
}

func (c *condor) wide(nodes int) error {
	var middle strings.Builder
	for node := 1; node < nodes-1; node++ {
		fmt.Fprint(&middle, " n", node)
	}
	return c.workflow(wideNode, nodes, fmt.Sprintf("PARENT n0 CHILD%s\nPARENT%[1]s CHILD n%d\n", &middle, nodes-1))
}

func (c *condor) workflow(figure results.Figure, nodes int, edges string) error {
	const dag, ownLog = "w.dag", "w.dag.dagman.log"
	var text strings.Builder
	for node := range nodes {
		fmt.Fprintf(&text, "JOB n%d job.sub\n", node)
	}
	if err := cmp.Or(c.describe("executable = /bin/true", "queue"), os.WriteFile(c.path(dag), []byte(text.String()+edges), 0o644)); err != nil {
		return err
	}
	err := c.timed(figure, nodes, func() error {
		if _, err := c.tool(c.ctx, "condor_submit_dag", dag); err != nil {
			return err
		}
		return c.wait(ownLog)
	})
	if log, _ := os.ReadFile(c.path(ownLog)); err == nil && !strings.Contains(string(log), succeeded) {
		said, _ := os.ReadFile(c.path(dag + ".dagman.out"))
		lines := strings.SplitAfter(string(said), "\n")
		err = fmt.Errorf("the workflow failed, and its last words were:\n%s", strings.Join(lines[max(len(lines)-10, 0):], ""))
	}
	return cmp.Or(err, c.expect(succeeded, nodes))
}
