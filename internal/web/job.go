package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
)

// find reads the queue first, so that a job on its way to the history is in either.
func (r *request) find(ctx context.Context, id job.ID) (ad *classad.Ad, inQueue bool, _ error) {
	if r.mistake != nil {
		return nil, false, r.mistake
	}
	query := pool.Query{Selection: pool.Selection{IDs: []job.ID{id}}}
	for ad, err := range r.pool.Jobs(ctx, query) {
		return ad, true, err
	}
	for ad, err := range r.pool.History(ctx, query) {
		return ad, false, err
	}
	return nil, false, notFound.errorf("job %v is neither in the queue nor in the history", id).so(fmt.Sprintf("see `kuntur why %v`", id))
}

func getJob(ctx context.Context, r *request) (any, error) {
	id := r.job()
	ad, inQueue, err := r.find(ctx, id)
	if err != nil {
		return nil, err
	}
	detail := struct {
		Job      summary     `json:"job"`
		InQueue  bool        `json:"in_queue"`
		Batch    int64       `json:"batch,omitzero"`
		Timeline []happening `json:"timeline"`
		Usage    []usage     `json:"usage"`
	}{Job: summaryOf(ad), InQueue: inQueue, Usage: usageOf(job.Of(ad), time.Now())}
	detail.Job.Ad, detail.Timeline = adJSON(ad), timelineOf(job.Of(ad), detail.Job)
	if batch, err := r.batchWith(ctx, id.Cluster, false); err == nil { // or it is no longer listed
		detail.Batch = batch.Id
	}
	return detail, nil
}

type happening struct {
	At     moment `json:"happened_at"`
	What   string `json:"what"`
	Detail string `json:"detail,omitempty"`
}

func timelineOf(has job.Attributes, s summary) []happening {
	line := []happening{{At: s.SubmittedAt, What: "submitted"}}
	add := func(at moment, what, detail string) {
		if at > 0 {
			line = append(line, happening{at, what, shorten(detail)})
		}
	}
	runs, where := has.Int("JobRunCount"), s.Machine
	if runs > 1 {
		add(moment(has.Int("JobStartDate")), "started", "its first run")
		where = fmt.Sprintf("run %d, on %s", runs, cmp.Or(where, "the access point"))
	}
	status, evicted := job.Status(has.Int("JobStatus")), moment(has.Int("LastVacateTime"))
	latestWasEvicted := evicted >= s.StartedAt && !status.Active() && !has.HadCompleted()
	if !latestWasEvicted {
		add(evicted, "evicted", has.Text("VacateReason"))
	}
	add(s.StartedAt, "started", where)
	if executing := moment(has.Int("JobCurrentStartExecutingDate")); executing > s.StartedAt {
		add(executing, "executing", "")
	}
	if latestWasEvicted && (status == job.Idle || evicted != s.EnteredAt) {
		add(evicted, "evicted", has.Text("VacateReason"))
	}
	switch {
	case status == job.Idle && job.Status(has.Int("LastJobStatus")) == job.Held:
		add(s.EnteredAt, "released", has.Text("ReleaseReason"))
	case status == job.Completed && s.ExitSignal != 0:
		add(s.EnteredAt, s.State, fmt.Sprint("killed by signal ", s.ExitSignal))
	case status == job.Completed && s.ExitCode != nil:
		add(s.EnteredAt, s.State, fmt.Sprint("exit status ", *s.ExitCode))
	case status != job.Idle && status != job.Running:
		add(s.EnteredAt, s.State, s.Reason)
	}
	slices.SortStableFunc(line, func(a, b happening) int { return cmp.Compare(a.At, b.At) })
	return line
}

type usage struct {
	Resource  string  `json:"resource"`
	Unit      string  `json:"unit"`
	Requested *amount `json:"requested,omitempty"`
	Used      *amount `json:"used,omitempty"`
}

func usageOf(has job.Attributes, now time.Time) []usage {
	const kibibytes = 1.0 / 1024
	began, active := has.Int("JobCurrentStartDate"), job.Status(has.Int("JobStatus")).Active()
	value := func(name string, scale float64) *amount {
		if v := has.Value(name); v.Kind() != classad.IntKind && v.Kind() != classad.RealKind {
			return nil
		}
		return new(amount(has.Real(name) * scale))
	}
	used := func(name string, scale float64) *amount {
		if began == 0 { // until then, what the ad has is an estimate
			return nil
		}
		return value(name, scale)
	}
	cores, seconds := used("CpusUsage", 1), used("LastRemoteWallClockTime", 1)
	if active && began > 0 {
		seconds, cores = new(amount(max(now.Unix()-began, 0))), nil
		if busy := has.Real("RemoteUserCpu") + has.Real("RemoteSysCpu"); busy > 0 {
			cores = new(amount(busy) / max(*seconds, 1))
		}
	}
	list := []usage{
		{"cpus", "cores", value("RequestCpus", 1), cores},
		{"memory", "MiB", value("RequestMemory", 1), used("MemoryUsage", 1)},
		{"disk", "MiB", value("RequestDisk", kibibytes), used("DiskUsage", kibibytes)},
	}
	if has.Real("RequestGPUs") > 0 {
		list = append(list, usage{"gpus", "devices", value("RequestGPUs", 1), used("GPUsAverageUsage", 1)})
	}
	return append(list, usage{"time", "seconds", cmp.Or(value("AllowedExecuteDuration", 1), value("AllowedJobDuration", 1)), seconds})
}

func getWhy(ctx context.Context, r *request) (any, error) {
	id, node := r.id(), r.query.Get("node")
	if r.mistake != nil {
		return nil, r.mistake
	} else if node == "" {
		answer, err := ask.NewAsker(r.pool).Ask(ctx, id)
		if err == nil && answer.Total == 0 {
			return nil, notFound.errorf("%s", answer.Groups[0].Summary).so(answer.Groups[0].Remedy)
		}
		return answer, err
	}
	if _, err := r.findDAG(ctx, r.job()); err != nil {
		return nil, err
	}
	answer, err := ask.NewAsker(r.pool).AskOf(ctx, r.job(), node)
	if err != nil && ctx.Err() == nil && failureOf(err).Kind == failed {
		return nil, notFound.errorf("%v", err)
	}
	return answer, err
}
