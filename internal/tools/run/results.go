package run

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// A summary is the last object that --json prints.
type summary struct {
	Clusters       []int       `json:"clusters"`
	Total          int         `json:"total"` // of jobs, or of a DAG's nodes
	Succeeded      int         `json:"succeeded"`
	Failures       []jobResult `json:"failures"`
	ElapsedSeconds float64     `json:"elapsed_seconds"`
	Usage          *usage      `json:"usage,omitempty"`
	RescueFile     string      `json:"rescue_file,omitempty"`
}

type jobResult struct {
	Job   string   `json:"job,omitempty"`
	Node  string   `json:"node,omitempty"`
	Items []string `json:"items,omitempty"`
	*ending
}

// A sweptJob is printed for each job of a sweep, as it ends.
type sweptJob struct {
	jobResult
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

// An ending is how a job came to rest.
type ending struct {
	State    string `json:"state"` // completed, held or removed; a DAG's node has failed
	ExitCode *int   `json:"exit_code,omitempty"`
	Signal   int    `json:"signal,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

func exited(bySignal bool, code int) *ending {
	if bySignal {
		return &ending{State: "completed", Signal: code}
	}
	return &ending{State: "completed", ExitCode: &code}
}

func endingOf(has job.Attributes) *ending {
	switch status := job.Status(has.Int("JobStatus")); {
	case status == job.Held:
		return &ending{State: "held", Reason: has.Text("HoldReason")}
	case status == job.Removed:
		return &ending{State: "removed", Reason: has.Text("RemoveReason")}
	case has.Int("ExitSignal") != 0:
		return exited(true, int(has.Int("ExitSignal")))
	}
	return exited(false, int(has.Int("ExitCode")))
}

func elapsed(began time.Time) time.Duration { return time.Since(began).Round(10 * time.Millisecond) }

func (b *batch) summary(result outcome) summary {
	s := summary{
		Clusters: []int{}, Total: b.total, Succeeded: b.total - len(result.failed) - result.unstarted - result.dropped, Failures: []jobResult{},
		ElapsedSeconds: elapsed(b.began).Seconds(), Usage: result.usage,
	}
	for _, cluster := range b.clusters {
		s.Clusters = append(s.Clusters, cluster.Cluster)
	}
	for _, ad := range result.failed {
		failure := jobResult{Job: idOf(ad).String(), ending: endingOf(job.Of(ad))}
		if b.sweep != nil {
			failure.Items = b.sweep.Items.At(idOf(ad).Proc)
		}
		s.Failures = append(s.Failures, failure)
	}
	return s
}
