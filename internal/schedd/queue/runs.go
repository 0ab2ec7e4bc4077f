package queue

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Run is what is stored of a job's current run. It lasts until the processes are known to be gone,
// so a job that is held, removed or even idle again may still have one. With no Worker there is none.
type Run struct {
	Worker       string
	Started      bool // the log has its event 001
	Disconnected bool // the log has an event 022 that nothing has answered
	Logged       bool // the log already has its end
}

type run struct {
	Run
	attempt attempt
	worker  *worker
	stalled bool
}

func (q *Queue) restoreRun(j *Job, stored Run) *run {
	r := &run{Run: stored, attempt: attempt{j.ID(), int32(job.Of(j).Int("JobRunCount"))}, worker: q.worker(stored.Worker)}
	q.runs[j.ID()], r.worker.runs[j.ID()] = r, r
	return r
}

func (q *Queue) start(now time.Time, w *worker, c *claim, idle *Job) {
	change, slot := idle.edit(now), job.Of(c.slot)
	change.status = job.Running
	for _, counter := range []string{"JobRunCount", "NumJobMatches", "NumShadowStarts"} {
		change.count(counter, 1)
	}
	if earlier := change.was.Int("JobCurrentStartDate"); earlier != 0 {
		change.Int("JobLastStartDate", earlier)
	} else {
		change.Int("JobStartDate", now.Unix())
	}
	for _, date := range []string{"JobCurrentStartDate", "LastMatchTime", "ShadowBday"} {
		change.Int(date, now.Unix())
	}
	change.Int("CurrentHosts", 1)
	change.Text("RemoteHost", slot.Text("Name"))
	change.Int("RemoteSlotID", slot.Int("SlotID"))
	change.Text("StartdIpAddr", slot.Text("MyAddress"))
	change.Int("CpusProvisioned", slot.Int("Cpus"))
	change.Int("MemoryProvisioned", slot.Int("Memory"))
	change.Int("DiskProvisioned", slot.Int("Disk"))
	change.Int("MachineAttrCpus0", slot.Int("Cpus"))
	change.Int("MachineAttrSlotWeight0", slot.Int("SlotWeight"))
	j := change.done()

	r := q.restoreRun(j, Run{Worker: w.name})
	w.busy[r.attempt] = c
	q.save(now, j)
	start := &wire.Start{Claim: c.id, Run: r.attempt.message(), Own: string(j.Differences())}
	if c.cluster != j.Cluster {
		c.cluster, start.Cluster = j.Cluster, string(j.Cluster.Packed)
	}
	q.send(w, &wire.Order{Order: &wire.Order_Start{Start: start}})
}

// orderStop has a run asked to end, since its job now has the given status.
func (q *Queue) orderStop(r *run, status job.Status) {
	q.send(r.worker, &wire.Order{Order: &wire.Order_Stop{Stop: &wire.Stop{Run: r.attempt.message(), Status: int32(status)}}})
}

// orderKill has a run killed that the queue no longer knows.
func (q *Queue) orderKill(w *worker, unwanted attempt) {
	q.send(w, &wire.Order{Order: &wire.Order_Stop{Stop: &wire.Stop{Run: unwanted.message(), Now: true}}})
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
	if !r.Logged {
		q.log(now, j, executing(change.was, started.Scratch))
	}
	q.save(now, change.done())
}

func (q *Queue) measured(now time.Time, r *run, usage *wire.Usage) {
	j := q.find(r.attempt.job)
	change := j.edit(now)
	change.use(usage)
	if peak := usage.GetPeakMemoryKb(); mebibytes(peak) > mebibytes(change.was.Int("ResidentSetSize")) && !r.Logged {
		q.log(now, j, eventlog.ImageSize{ImageKB: peak, MemoryMB: mebibytes(peak), ResidentKB: peak})
	}
	q.save(now, change.done())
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
			q.displace(cluster, j)
			// A copy, since the line of its kind may still hold the original.
			q.place(cluster, RestoreJob(j.Cluster, int(j.proc), j.Status, j.Entered, j.Own))
		}
	}
}

// Running returns the job of a run that a startd has, unless the run is over or is being stopped.
func (q *Queue) Running(startd string, id *wire.RunId) *Job {
	if w := q.workers[startd]; w != nil && w.find(id) != nil {
		if j := q.find(attemptOf(id).job); j.Status == job.Running {
			return j
		}
	}
	return nil
}

func mebibytes(kb int64) int64 { return (kb + 1023) / 1024 }

// endRun records how a run ended. If a user got in first, the job stays as they left it, whatever the run did.
func (q *Queue) endRun(now time.Time, r *run, end *wire.Finished) {
	q.setStalled(r, false)
	before := q.find(r.attempt.job)
	delete(q.runs, r.attempt.job)
	delete(r.worker.runs, r.attempt.job)
	change := before.edit(now)
	change.leaveSlot(end.Usage)
	change.exit(end.Exit)
	switch {
	case before.Status != job.Running:
		change.Int("LastVacateTime", now.Unix())
	case end.Failure != nil:
		change.hold(job.HoldCode(end.Failure.Code), int64(end.Failure.Subcode), end.Failure.Reason)
	case end.Exit != nil && !end.Stopped:
		change.complete(end.LeftBehind)
	default:
		change.status = job.Idle
		change.Int("LastVacateTime", now.Unix())
		change.Text("VacateReason", end.Interruption)
	}
	after := change.done()
	if !r.Logged {
		q.logEnd(now, r, before, after, end)
	}
	q.save(now, after)
}

func (q *Queue) logEnd(now time.Time, r *run, before, after *Job, end *wire.Finished) {
	if after.Log() == "" {
		return
	}
	switch after.Status {
	case job.Completed:
		q.log(now, after, terminated(before.at(now), after.at(now), end))
	case job.Idle:
		if r.Started && !r.Disconnected { // event 024 has said it otherwise
			q.log(now, after, evicted(before.at(now), end))
		}
	default:
		if before.Status == job.Running {
			q.log(now, after, remoteError(before.at(now), end.Failure))
		}
		q.log(now, after, evicted(before.at(now), end))
		q.announce(now, after)
	}
}

func (e *edit) use(usage *wire.Usage) {
	if usage == nil {
		return
	}
	e.Real("RemoteUserCpu", wholeSeconds(usage.UserMicros))
	e.Real("RemoteSysCpu", wholeSeconds(usage.SystemMicros))
	if usage.PeakMemoryKb > 0 {
		e.Int("ResidentSetSize", usage.PeakMemoryKb)
		e.Int("ImageSize", max(usage.PeakMemoryKb, e.was.Int("ImageSize")))
		e.Raw("MemoryUsage", "((ResidentSetSize + 1023) / 1024)")
	}
	if usage.DiskKb > 0 {
		e.Int("DiskUsage", usage.DiskKb)
	}
}

func wholeSeconds(micros int64) float64 { return float64(micros / 1e6) }

// wallSeconds returns how long the current run has lasted.
func wallSeconds(running job.Attributes) int64 {
	return max(running.Now.Unix()-running.Int("JobCurrentStartDate"), 0)
}

// coresUsed returns how many cores the current run has kept busy, on average.
func coresUsed(running job.Attributes, usage *wire.Usage) float64 {
	busy := float64(usage.GetUserMicros()+usage.GetSystemMicros()) / 1e6
	return math.Round(100*busy/float64(max(wallSeconds(running), 1))) / 100
}

func (e *edit) leaveSlot(usage *wire.Usage) {
	wall := float64(wallSeconds(e.was))
	e.use(usage)
	e.sum("RemoteWallClockTime", wall)
	e.Real("LastRemoteWallClockTime", wall)
	e.sum("CumulativeSlotTime", wall*e.was.Real("MachineAttrSlotWeight0"))
	e.sum("CumulativeRemoteUserCpu", wholeSeconds(usage.GetUserMicros()))
	e.sum("CumulativeRemoteSysCpu", wholeSeconds(usage.GetSystemMicros()))
	e.sum("BytesRecvd", float64(usage.GetBytesIn()))
	e.sum("BytesSent", float64(usage.GetBytesOut()))
	e.Real("CpusUsage", coresUsed(e.was, usage))
	e.retire("RemoteHost")
	for _, name := range []string{"CurrentHosts", "RemoteSlotID", "StartdIpAddr", "ShadowBday", "StalledReason"} {
		e.Delete(name)
	}
}

func (e *edit) exit(exit *wire.Exit) {
	if exit == nil {
		return
	}
	set, unset := "ExitCode", "ExitSignal"
	if exit.BySignal {
		set, unset = unset, set
	}
	if exit.BySignal {
		e.Text("ExitReason", fmt.Sprintf("died on signal %d (%v)", exit.Code, syscall.Signal(exit.Code)))
	} else {
		e.Delete("ExitReason")
	}
	e.Bool("ExitBySignal", exit.BySignal)
	e.Int(set, int64(exit.Code))
	e.unset(unset)
}

func (e *edit) complete(leftBehind []string) {
	wall := wallSeconds(e.was)
	e.status = job.Completed
	e.Int("CompletionDate", e.was.Now.Unix())
	e.count("NumJobCompletions", 1)
	e.count("CommittedTime", wall)
	e.sum("CommittedSlotTime", float64(wall)*e.was.Real("MachineAttrSlotWeight0"))
	if len(leftBehind) > 0 {
		e.Text("OutputLeftBehind", strings.Join(leftBehind, ","))
	}
}
