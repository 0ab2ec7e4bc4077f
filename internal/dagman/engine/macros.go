package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// arguments fills in each word of a script's line that is a macro as a whole.
func (e *Engine) arguments(id dag.ID, when dag.When) []string {
	argv := slices.Clone(e.DAG.Nodes[id].Scripts[when].Argv)
	for i, word := range argv[1:] {
		if !strings.HasPrefix(word, "$") {
			continue
		}
		value := e.macro(id, strings.ToUpper(word[1:]))
		if value == nil && when == dag.Post {
			value = e.nodes[id].macro(strings.ToUpper(word[1:]))
		}
		if value != nil {
			argv[i+1] = fmt.Sprint(value)
		}
	}
	return argv
}

func (e *Engine) macro(id dag.ID, name string) any {
	switch name {
	case "NODE", "JOB":
		return e.DAG.Nodes[id].Name
	case "RETRY":
		return e.nodes[id].try
	case "MAX_RETRIES":
		return e.DAG.Nodes[id].Retries
	case "DAGID":
		return e.Self
	case "DAG_STATUS":
		return int(e.Status())
	case "NODE_COUNT":
		return e.counts.Total
	case "QUEUED_COUNT":
		return e.counts.Nodes[Queued]
	case "DONE_COUNT":
		return e.counts.Nodes[Done]
	case "FAILED_COUNT":
		return e.counts.Nodes[Failed]
	case "FUTILE_COUNT":
		return e.counts.Nodes[Futile]
	}
	return nil
}

func (a *attempt) macro(name string) any {
	switch name {
	case "RETURN":
		return a.result.Status
	case "PRE_SCRIPT_RETURN":
		return a.pre
	case "SUCCESS":
		return map[bool]string{true: "True", false: "False"}[a.result.Status == 0]
	case "CLUSTERID":
		if a.cluster == 0 && a.result.Status != 0 {
			return -1
		}
		return a.cluster
	case "JOBID":
		if a.cluster == 0 && a.result.Status != 0 {
			return "-1.-1"
		}
		return a.lastJob()
	case "JOB_COUNT":
		return len(a.procs)
	case "JOB_ABORT_COUNT", "EXIT_CODES", "EXIT_CODE_COUNTS", "EXIT_CODE_LIST":
		return a.exitCodes(name)
	}
	return nil
}

func (a *attempt) exitCodes(name string) any {
	counts, removed, words := map[int32]int{}, 0, []string(nil)
	for _, p := range a.procs {
		if p.status == job.Removed {
			removed, words = removed+1, append(words, "")
		} else {
			counts[p.code], words = counts[p.code]+1, append(words, fmt.Sprint(p.code))
		}
	}
	if name == "JOB_ABORT_COUNT" {
		return removed
	}
	if name != "EXIT_CODE_LIST" {
		words = nil
		for _, code := range slices.Sorted(maps.Keys(counts)) {
			if words = append(words, fmt.Sprint(code)); name == "EXIT_CODE_COUNTS" {
				words[len(words)-1] += fmt.Sprint(":", counts[code])
			}
		}
	}
	return strings.Join(words, ",")
}
