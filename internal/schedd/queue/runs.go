package queue

import (
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Run is what is stored of a job's current run. It lasts until the processes are known to be gone,
// so a job that is held, removed or even idle again may still have one. With no Worker there is none.
type Run struct {
	Worker       string
	Started      bool   // the log has its event 001
	Disconnected bool   // the log has an event 022 that nothing has answered
	Logged       bool   // the log already has its end
	Frozen       bool   // the log has an event 010 that nothing has answered
	Vacating     bool   // it is to end, and its job to run again
	Abruptly     bool   // with no grace
	ByPolicy     bool   // it is to end for a verdict, and the log then has no eviction
	Edited       bool   // its job has been, since it began
	AlsoByUser   bool   // its machine has suspended it, and so has its user
	Roster       string // the nodes of a parallel job, as an encoded [wire.Roster]
}

type run struct {
	Run
	attempt    attempt
	worker     *worker
	stalled    bool
	awaitsStop bool  // in [stops]
	gang       *gang // for a parallel job
}

func (q *Queue) restoreRun(j *Job, stored Run) *run {
	r := &run{Run: stored, attempt: attempt{job: j.ID(), number: int32(job.Of(j).Int("JobRunCount"))}, worker: q.worker(stored.Worker)}
	q.runs[j.ID()], r.worker.runs[j.ID()] = r, r
	if stored.Worker == wire.Starter {
		q.locals.count(j, 1)
	}
	return r
}

// start reports false if it had to hold the job instead.
func (q *Queue) start(now time.Time, w *worker, c *claim, idle *Job) bool {
	if idle.traits&policy.Substitutes != 0 {
		match := policy.Match{Job: idle.Whole(), Slot: c.slot, Now: now, Foreign: w.name != wire.LocalStartd && w.name != wire.Starter}
		values, err := match.Substitute()
		if err != nil {
			q.hold(now, idle, Action{code: job.HoldUnspecified, reason: err.Error()})
			return false
		}
		idle = idle.with(values)
	}
	change := idle.edit(now)
	change.begin()
	change.Int("CurrentHosts", 1)
	if w.name == wire.Starter {
		change.Text("RemoteHost", q.site.Name)
		change.Text("StartdIpAddr", q.site.address())
	} else {
		change.takeSlot(c.slot, q.site.Policy)
		change.noteTerms(c)
		change.noteCharge(c)
		q.enterPool(change, w)
	}
	j := change.finish()

	r := q.restoreRun(j, Run{Worker: w.name})
	w.busy[r.attempt] = c
	q.save(now, j)
	if j.traits&policy.Substitutes != 0 {
		j = j.expanded()
	}
	q.orderStart(w, c, r.attempt, j)
	return true
}

func (e *edit) begin() {
	e.status = job.Running
	for _, counter := range []string{"JobRunCount", "NumJobMatches", "NumShadowStarts"} {
		e.count(counter, 1)
	}
	if earlier := e.was.Int("JobCurrentStartDate"); earlier != 0 {
		e.Int("JobLastStartDate", earlier)
	} else {
		e.Int("JobStartDate", e.was.Now.Unix())
	}
	for _, date := range []string{"JobCurrentStartDate", "LastMatchTime", "ShadowBday"} {
		e.Int(date, e.was.Now.Unix())
	}
}

func (q *Queue) orderStart(w *worker, c *claim, run attempt, j *Job) {
	start := &wire.Start{Claim: c.id, Run: run.message(), Own: q.ownFor(w, j)}
	if c.cluster != j.Cluster {
		c.cluster, start.Cluster = j.Cluster, q.texts.of(j.Cluster)
	}
	q.send(w, &wire.Order{Order: &wire.Order_Start{Start: start}})
}

// texts holds the whole ads of some clusters whose jobs are starting.
type texts [16]struct {
	cluster *Cluster
	ad      string
}

func (t *texts) of(cluster *Cluster) string {
	place := &t[cluster.ID%len(t)]
	if place.cluster != cluster {
		place.cluster, place.ad = cluster, string(cluster.Packed())
	}
	return place.ad
}

// takeSlot notes where a job runs, and what it or the site wants remembered of the machine.
func (e *edit) takeSlot(ad classad.Scope, site *policy.Site) {
	slot := job.Attributes{My: ad, Target: e.before, Now: e.was.Now, MaxSteps: e.was.MaxSteps}
	e.describeSlot(slot)
	names := slices.AppendSeq(slices.Clip(site.MachineAttrs), job.NamesIn(e.was.Text("JobMachineAttrs")))
	kept := min(max(site.MachineAttrsKept, e.was.Int("JobMachineAttrsHistoryLength")), max(mostRemembered/int64(max(len(names), 1)), 1))
	for i, name := range names {
		if job.IsName(name) && !slices.ContainsFunc(names[:i], func(earlier string) bool { return strings.EqualFold(earlier, name) }) {
			e.remember("MachineAttr"+name, kept, slot.Value(name))
		}
	}
	e.remember("LastMatchName", e.was.Int("LastMatchListLength"), slot.Value("Name"))
}

// describeSlot notes the slot of a run, or of one node, and its resources.
func (e *edit) describeSlot(slot job.Attributes) {
	e.Text("RemoteHost", slot.Text("Name"))
	e.Int("RemoteSlotID", slot.Int("SlotID"))
	e.Text("StartdIpAddr", slot.Text("MyAddress"))
	e.Int("CpusProvisioned", slot.Int("Cpus"))
	e.Int("MemoryProvisioned", slot.Int("Memory"))
	e.Int("DiskProvisioned", slot.Int("Disk"))
	e.takeCustom(slot.My)
}

// These bound what a job remembers of machines, all of which is written anew at each start.
const (
	longestRecord  = 64  // runs
	mostRemembered = 512 // values
)

// remember puts a value first in a numbered series.
func (e *edit) remember(series string, kept int64, value classad.Value) {
	for i := range min(kept, longestRecord) {
		name := series + number(i)
		if text := value.String(); len(text) < job.MaxReason {
			e.Raw(name, text)
		}
		if i+1 == kept || e.before.Lookup(classad.NameOf(name)) == nil {
			return
		}
		value = e.was.Value(name)
	}
}

func (q *Queue) started(now time.Time, r *run, started *wire.Started) {
	if r.Started {
		return
	}
	r.Started = true
	j := q.find(r.attempt.job)
	change := j.edit(now)
	change.count("NumJobStarts", 1)
	change.Int("JobCurrentStartExecutingDate", started.UnixTime)
	if r.gang != nil && !r.Logged {
		q.log(now, j, eventlog.Execute{Host: "MPI_job"})
	} else if !r.Logged {
		q.log(now, j, executing(change.was, started.Scratch))
	}
	q.save(now, change.finish())
}

func (q *Queue) measured(now time.Time, r *run, usage *wire.Usage) {
	j := q.find(r.attempt.job)
	change := j.edit(now)
	change.use(usage)
	if peak := usage.GetPeakMemoryKb(); mebibytes(peak) > mebibytes(change.was.Int("ResidentSetSize")) && !r.Logged {
		q.log(now, j, eventlog.ImageSize{ImageKB: peak, MemoryMB: mebibytes(peak), ResidentKB: peak})
	}
	q.save(now, change.finish())
}

func (q *Queue) stalled(now time.Time, r *run, reason string) {
	q.setStalled(r, reason != "")
	change := q.find(r.attempt.job).edit(now)
	if reason == "" {
		change.Delete("StalledReason")
	} else {
		change.Text("StalledReason", reason)
	}
	q.save(now, change.done())
}

func (q *Queue) setStalled(r *run, stalled bool) {
	if r.stalled == stalled {
		return
	}
	cluster := q.clusters[r.attempt.job.Cluster]
	was := cluster.stalled > 0
	if r.stalled = stalled; stalled {
		cluster.stalled++
	} else {
		cluster.stalled--
	}
	if was == (cluster.stalled > 0) {
		return
	}
	for _, j := range cluster.jobs {
		if j != nil && j.Status == job.Idle {
			q.renew(j)
		}
	}
}

func mebibytes(kb int64) int64 { return (kb + 1023) / 1024 }
