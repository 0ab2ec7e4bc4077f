//go:build linux

package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
)

var (
	bindingsSubmit = results.Figure{Name: "bindings/submit", Unit: "µs a job", What: "Submitting through htcondor2"}
	bindingsQuery  = results.Figure{Name: "bindings/query", Unit: "µs a job", What: "Querying four attributes through it"}
	bindingsWhole  = results.Figure{Name: "bindings/whole", Unit: "µs a job", What: "Querying whole ads through it"}
)

// bindingsScript times itself, which leaves out Python's start. It prints the three figures.
const bindingsScript = `
import sys, time
import htcondor2

jobs, schedd = int(sys.argv[1]), htcondor2.Schedd()

def timed(call, *arguments, **more):
    began = time.perf_counter()
    result = call(*arguments, **more)
    print((time.perf_counter() - began) / jobs * 1e6, end=" ")
    return result

sweep = htcondor2.Submit(executable="/bin/true", arguments="$(n)", log="log", requirements="TARGET.HasNothing =?= true")
cluster = timed(schedd.submit, sweep, itemdata=iter([{"n": str(n)} for n in range(jobs)])).cluster()
for projection in ["ClusterId", "ProcId", "JobStatus", "Args"], []:
    ads = timed(schedd.query, f"ClusterId == {cluster}", projection)
    assert sorted(int(ad["Args"]) for ad in ads) == list(range(jobs)), "the query does not return each job once"
`

// bindings drives the pool through HTCondor's own Python package.
func (c *condor) bindings(jobs int) error {
	if _, err := c.tool(c.ctx, c.python, "-c", "import htcondor2; htcondor2.Schedd()"); err != nil {
		cause := strings.TrimSpace(err.Error())
		return lack("it needs --on condor, and a --python whose htcondor2 finds that pool: " + cause[strings.LastIndexByte(cause, '\n')+1:])
	}
	said, err := c.tool(c.ctx, c.python, "-c", bindingsScript, strconv.Itoa(jobs))
	if err != nil {
		return err
	}
	var submit, query, whole float64
	if _, err := fmt.Sscan(said, &submit, &query, &whole); err != nil {
		return fmt.Errorf("the script printed %q: %w", said, err)
	}
	c.record(bindingsSubmit, submit)
	c.record(bindingsQuery, query)
	c.record(bindingsWhole, whole)
	return nil
}
