package web

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/sweep"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// states has the name of each JobStatus, from 1.
var states = []string{"idle", "running", "removed", "completed", "held", "transferring_output", "suspended"}

// summarized is what a summary is made from.
const summarized = `ClusterId ProcId Owner JobStatus JobUniverse Cmd Arguments Args QDate EnteredCurrentStatus JobCurrentStartDate
	RemoteHost LastRemoteHost ExitCode ExitSignal HoldReason RemoveReason DAGManJobId DAGNodeName`

type summary struct {
	ID          string          `json:"id"`
	Owner       string          `json:"owner"`
	State       string          `json:"state"`
	Command     string          `json:"command"`
	SubmittedAt moment          `json:"submitted_at"`
	EnteredAt   moment          `json:"entered_at"`
	StartedAt   moment          `json:"started_at,omitzero"`
	Machine     string          `json:"machine,omitempty"`
	ExitCode    *int64          `json:"exit_code,omitempty"`
	ExitSignal  int64           `json:"exit_signal,omitzero"`
	Reason      string          `json:"reason,omitempty"`
	RunsDAG     bool            `json:"runs_dag,omitzero"`
	DAG         string          `json:"dag,omitempty"`
	Node        string          `json:"node,omitempty"`
	Ad          json.RawMessage `json:"ad,omitempty"`
}

func summaryOf(ad *classad.Ad) summary {
	has := job.Of(ad)
	status := min(max(job.Status(has.Int("JobStatus")), job.Idle), job.Suspended)
	s := summary{
		ID: has.ID().String(), Owner: has.Text("Owner"), State: states[status-job.Idle],
		Command:     commandOf(has),
		SubmittedAt: moment(has.Int("QDate")), EnteredAt: moment(has.Int("EnteredCurrentStatus")), StartedAt: moment(has.Int("JobCurrentStartDate")),
		Machine: shorten(cmp.Or(has.Text("RemoteHost"), has.Text("LastRemoteHost"))), Node: shorten(has.Text("DAGNodeName")),
	}
	_, s.RunsDAG = dagman.OptionsOf(ad)
	if parent := has.Int("DAGManJobId"); parent > 0 {
		s.DAG = job.ID{Cluster: int(parent)}.String()
	}
	switch status {
	case job.Held:
		s.Reason = shorten(has.Text("HoldReason"))
	case job.Removed:
		s.Reason = shorten(has.Text("RemoveReason"))
	}
	if s.ExitSignal = has.Int("ExitSignal"); s.ExitSignal == 0 {
		if code, known := has.Value("ExitCode").AsInt(); known {
			s.ExitCode = &code
		}
	}
	return s
}

func commandOf(has job.Attributes) string {
	words, _ := has.Arguments() // with bad quotes, the job is held and says so
	words = sweep.AsTyped(slices.Insert(words, 0, has.Text("Cmd")))
	for i, word := range words {
		words[i] = why.Quote(shorten(word))
	}
	return shorten(strings.Join(words, " "))
}

func getJobs(ctx context.Context, r *request) (any, error)    { return r.listJobs(ctx, r.pool.Jobs) }
func getHistory(ctx context.Context, r *request) (any, error) { return r.listJobs(ctx, r.pool.History) }

func (r *request) listJobs(ctx context.Context, list func(context.Context, pool.Query) iter.Seq2[*classad.Ad, error]) (any, error) {
	const mostBytes = 16 << 20
	query, shown := r.jobQuery(), r.list("attributes")
	whole := slices.Contains(shown, "*")
	if r.mistake != nil {
		return nil, r.mistake
	} else if !whole {
		query.Attributes = append(strings.Fields(summarized), shown...)
	}
	page, size := struct {
		Jobs []summary `json:"jobs"`
		Next string    `json:"next,omitempty"`
	}{Jobs: []summary{}}, 0
	for ad, err := range list(ctx, query) {
		if err != nil {
			return nil, err
		} else if len(page.Jobs) == query.Limit-1 || size > mostBytes {
			page.Next = page.Jobs[len(page.Jobs)-1].ID
			break
		}
		s := summaryOf(ad)
		if whole {
			s.Ad = adJSON(ad)
		} else if len(shown) > 0 {
			s.Ad = adJSON(only(ad, shown))
		}
		page.Jobs, size = append(page.Jobs, s), size+len(s.Ad)+len(s.Command)
	}
	return page, nil
}

// jobQuery asks for one job more than the page takes, to know whether there is another page.
func (r *request) jobQuery() pool.Query {
	query := pool.Query{Limit: r.limit() + 1, Page: &wire.Page{Status: int32(r.choice("state", states...) + 1), Batch: int64(r.number("batch", 0, 1, math.MaxInt32))}}
	query.IDs, query.Owners, query.Constraint = r.ids(r.list("ids")...), r.owners(), r.constraint(r.query.Get("constraint"))
	if query.IDs != nil && query.Owners != nil { // a selection would take the jobs of either
		r.refuse("ids and owner do not go together; a constraint on Owner does")
	}
	if after := r.query.Get("after"); after != "" {
		id := r.ids(after)[0]
		if query.Page.After = id.Key(); id.Proc == job.AllProcs {
			r.refuse("after takes the `next` of the page before, and not %q", after)
		}
	}
	return query
}

func only(ad *classad.Ad, names []string) *classad.Ad {
	part := classad.NewAd()
	for _, name := range names {
		if expr := ad.Get(name); expr != nil {
			part.Set(name, expr)
		}
	}
	return part
}
