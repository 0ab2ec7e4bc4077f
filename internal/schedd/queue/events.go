package queue

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An Event is something that happened to a job. Package scribe decides who hears of it.
type Event struct {
	eventlog.Event
	Job  *Job
	Slot classad.Scope // for the start of a run, if its claim is known
}

func (q *Queue) log(now time.Time, j *Job, body eventlog.Body) {
	event := Event{Event: j.event(now, body), Job: j}
	if r := q.runs[j.ID()]; r != nil && body.Type() == eventlog.TypeExecute {
		if c := r.worker.busy[r.attempt]; c != nil {
			event.Slot = c.slot
		}
	}
	if j.isCopy() {
		q.overhear(j, body)
	}
	if q.effects.Events == nil {
		q.effects.Events = make([]Event, 0, q.lastTaken)
	}
	q.effects.Events = append(q.effects.Events, event)
}

// putIn returns the event of a hold, a removal or a release, and nil for any other state.
func putIn(state job.Status, has job.Attributes) eventlog.Body {
	switch state {
	case job.Held:
		return eventlog.Held{Reason: has.Text("HoldReason"), Code: int(has.Int("HoldReasonCode")), Subcode: int(has.Int("HoldReasonSubCode"))}
	case job.Removed:
		return eventlog.Aborted{Reason: has.Text("RemoveReason")}
	case job.Idle:
		return eventlog.Released{Reason: has.Text("ReleaseReason")}
	}
	return nil
}

// These build the events of a run from the job as it was while running.

func executing(running job.Attributes, scratch string) eventlog.Execute {
	return eventlog.Execute{
		Host: running.Text("StartdIpAddr"), SlotName: running.Text("RemoteHost"),
		Properties: withCustomProperties([]eventlog.Property{
			{Name: "CondorScratchDir", Value: classad.String(scratch).String()},
			{Name: "Cpus", Value: number(running.Int("CpusProvisioned"))},
			{Name: "Disk", Value: number(running.Int("DiskProvisioned"))},
			{Name: "Memory", Value: number(running.Int("MemoryProvisioned"))},
		}, running),
	}
}

func evicted(running job.Attributes, end *wire.Finished) eventlog.Evicted {
	return eventlog.Evicted{
		Reason: cmp.Or(end.Failure.GetReason(), end.Interruption), Usage: cpuTime(end.Usage),
		BytesSent: end.Usage.GetBytesOut(), BytesReceived: end.Usage.GetBytesIn(), Resources: resources(running, end),
	}
}

func terminated(running, completed job.Attributes, end *wire.Finished) eventlog.Terminated {
	seconds := func(name string) time.Duration { return time.Duration(completed.Int(name)) * time.Second }
	return eventlog.Terminated{
		BySignal: end.Exit.BySignal, Code: int(end.Exit.Code), Ended: time.Unix(end.Exit.UnixTime, 0),
		RunUsage:     cpuTime(end.Usage),
		TotalUsage:   eventlog.Usage{User: seconds("CumulativeRemoteUserCpu"), System: seconds("CumulativeRemoteSysCpu")},
		RunBytesSent: end.Usage.GetBytesOut(), RunBytesReceived: end.Usage.GetBytesIn(),
		TotalBytesSent: completed.Int("BytesSent"), TotalBytesReceived: completed.Int("BytesRecvd"),
		Resources: resources(running, end),
	}
}

// errorFrom returns how a machine begins the reason for a fault of its own.
func errorFrom(running job.Attributes) string {
	return "Error from " + running.Text("RemoteHost") + ": "
}

func remoteError(running job.Attributes, failure *wire.Failure) eventlog.RemoteError {
	return eventlog.RemoteError{
		Daemon: "starter", Host: running.Text("RemoteHost"), Message: strings.TrimPrefix(failure.Reason, errorFrom(running)), // as its first line says
		Code: int(failure.Code), Subcode: int(failure.Subcode),
	}
}

func cpuTime(usage *wire.Usage) eventlog.Usage {
	return eventlog.Usage{
		User:   time.Duration(usage.GetUserMicros()) * time.Microsecond,
		System: time.Duration(usage.GetSystemMicros()) * time.Microsecond,
	}
}

func resources(running job.Attributes, end *wire.Finished) []eventlog.Resource {
	if running.Int("JobUniverse") == grid.Universe {
		return nil
	}
	row := func(name, label, used string) eventlog.Resource {
		return eventlog.Resource{
			Name: name + label, Usage: used,
			Request: number(running.Int("Request" + name)), Allocated: number(running.Int(name + "Provisioned")),
		}
	}
	known := func(n int64) string {
		if n == 0 {
			return ""
		}
		return number(n)
	}
	cores, wall := "0", wallSeconds(running)
	if used := coresUsed(running, end.Usage); used > 0 {
		cores = strconv.FormatFloat(used, 'f', 2, 64)
	}
	rows := []eventlog.Resource{
		row("Cpus", "", cores),
		row("Disk", " (KB)", known(end.Usage.GetDiskKb())),
		row("Memory", " (MB)", number(mebibytes(end.Usage.GetPeakMemoryKb()))),
	}
	if rows = withCustomRows(rows, running); end.Exit != nil {
		executed := max(end.Exit.UnixTime-running.Int("JobCurrentStartExecutingDate"), 0)
		rows = append(rows, eventlog.Resource{Name: "TimeExecute (s)", Usage: number(executed)})
	}
	return append(rows, eventlog.Resource{Name: "TimeSlotBusy (s)", Usage: number(wall)})
}

func number(n int64) string { return strconv.FormatInt(n, 10) }
