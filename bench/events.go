//go:build linux

package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
)

// An event is one kind of work.
type event struct {
	name  string
	count int // of its jobs, nodes or files, at size 1
	least int
	about string

	condor func(*condor, int) error
	slurm  func(*slurm, int) error // or nil
	needs  func(count int) needs   // of a condor pool; nil for one slot
}

var events = []event{
	{name: "turnaround", count: 9, least: 1, about: "times, one /bin/true on an idle pool, from submit until done",
		condor: (*condor).turnaround, slurm: (*slurm).turnaround},
	{name: "short", count: 2000, least: 1, about: "of /bin/echo, each with an output file; needs a shared file system",
		condor: (*condor).short, slurm: (*slurm).short, needs: func(int) needs { return needs{slots: 1, sameFiles: true} }},
	{name: "sandbox", count: 200, least: 1, about: "of the same with file transfer", condor: (*condor).sandbox},
	{name: "chain", count: 30, least: 2, about: "nodes of a workflow, each waiting for the last", condor: (*condor).chain, slurm: (*slurm).chain},
	{name: "wide", count: 500, least: 3, about: "nodes of a workflow that fans out and in", condor: (*condor).wide},
	{name: "queue", count: 100_000, least: 1, about: "idle jobs: submit, list, remove; needs MAX_JOBS_PER_SUBMISSION to allow them",
		condor: (*condor).queue, needs: func(jobs int) needs { return needs{queued: jobs} }},
	{name: "running", count: 500, least: 1, about: "sleeping jobs at once; needs as many free cores, with 128 MB each",
		condor: (*condor).running, needs: func(jobs int) needs { return needs{slots: jobs} }},
	{name: "files", count: 5000, least: 1, about: "files of 4 kB, and one of 512 MB, there and back; needs 2 GB of disk", condor: (*condor).files},
	{name: "bindings", count: 10_000, least: 1, about: "idle jobs: submit and query through htcondor2; needs a --python that has it",
		condor: (*condor).bindings, needs: func(jobs int) needs { return needs{queued: jobs} }},
}

var (
	turnaroundTime = results.Figure{Name: "turnaround", Unit: "ms", What: "One job on an idle pool"}
	shortJob       = results.Figure{Name: "short", Unit: "ms a job", What: "Many short jobs"}
	sandboxJob     = results.Figure{Name: "sandbox", Unit: "ms a job", What: "Short jobs with file transfer"}
	chainNode      = results.Figure{Name: "chain", Unit: "ms a node", What: "A chain of jobs"}
	wideNode       = results.Figure{Name: "wide", Unit: "ms a node", What: "A wide workflow"}
	submitTime     = results.Figure{Name: "queue/submit", Unit: "µs a job", What: "Submitting a large cluster"}
	listTime       = results.Figure{Name: "queue/list", Unit: "µs a job", What: "Listing it"}
	removeTime     = results.Figure{Name: "queue/remove", Unit: "µs a job", What: "Removing it"}
	queuedMemory   = results.Figure{Name: "queue/memory", Unit: "bytes a job", What: "Memory for a queued job", Growth: true}
	fillTime       = results.Figure{Name: "running/start", Unit: "ms a job", What: "Filling empty slots"}
	runningMemory  = results.Figure{Name: "running/memory", Unit: "kB a job", What: "Memory for a running job", Growth: true}
	bigFile        = results.Figure{Name: "files/big", Unit: "ms", What: "A large file there and back"}
	smallFiles     = results.Figure{Name: "files/small", Unit: "ms", What: "Many small files there and back"}
)

// A scale multiplies amounts of work.
type scale float64

func (s scale) of(e event) int { return max(e.least, int(math.Round(float64(s)*float64(e.count)))) }

// rest returns a pause that lets a pool settle. A small run is not worth a long one.
func (s scale) rest(usual time.Duration) time.Duration {
	return time.Duration(float64(usual) * min(float64(s), 1))
}

func describeEvents() string {
	var text strings.Builder
	for _, e := range events {
		fmt.Fprintf(&text, "  %-10s %7d %s\n", e.name, e.count, e.about)
	}
	return text.String()
}

func chooseEvents(names []string) (chosen []event, _ error) {
	if len(names) == 0 {
		return events, nil
	}
	for i, name := range names {
		at := slices.IndexFunc(events, func(e event) bool { return e.name == name })
		if at < 0 {
			return nil, fmt.Errorf("there is no event %q. These are the events:\n%s", name, describeEvents())
		}
		if !slices.Contains(names[:i], name) {
			chosen = append(chosen, events[at])
		}
	}
	return chosen, nil
}

func outputName(job int) string { return fmt.Sprint("out.", job) }

// checkOutputs makes sure that each job has left its own number in its own file.
func checkOutputs(dir string, jobs int) error {
	for job := range jobs {
		text, err := os.ReadFile(filepath.Join(dir, outputName(job)))
		if err != nil {
			return err
		}
		if string(text) != fmt.Sprintln(job) {
			return fmt.Errorf("job %d printed %q", job, text)
		}
	}
	return nil
}
