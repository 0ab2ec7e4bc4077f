package queue

import (
	"cmp"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Unlogged returns the jobs of a selection whose state is ahead of their events, with the state that those tell of.
// A start is logged once the program runs, and a hold or a removal once it has stopped.
func (q *Queue) Unlogged(s Selection) map[job.ID]job.Status {
	logged := map[job.ID]job.Status{}
	for id, r := range q.runs {
		if !s.Covers(id) || r.Logged {
			continue
		}
		if j := q.find(id); !r.Started {
			logged[id] = job.Idle
		} else if j != nil && (j.Status == job.Held || j.Status == job.Removed) {
			logged[id] = job.Running
		}
	}
	q.unloggedRouted(s, logged)
	return logged
}

// Expects reports whether a factory has yet to make a job that an id names.
func (q *Queue) Expects(id job.ID) bool {
	cluster := q.factories[id.Cluster]
	if cluster == nil {
		return false
	}
	f := cluster.factory
	return f.Next < f.Total && (id.Proc == job.AllProcs || id.Proc >= f.Next && id.Proc < f.Total)
}

// Recap makes up a job's events from its ad: its submit, and what brought it to a state. That is its own, unless
// [Queue.Unlogged] has another.
func (s Site) Recap(j *Job, state job.Status) []eventlog.Event {
	has := job.Of(j)
	at := func(attribute string, body eventlog.Body) eventlog.Event {
		return j.event(time.Unix(cmp.Or(has.Int(attribute), has.Int("QDate")), 0), body)
	}
	events := []eventlog.Event{at("QDate", s.submitted(j))}
	started := at("JobCurrentStartDate", eventlog.Execute{Host: has.Text("StartdIpAddr"), SlotName: cmp.Or(has.Text("RemoteHost"), has.Text("LastRemoteHost"))})
	var last eventlog.Body
	switch before := job.Status(has.Int("LastJobStatus")); {
	case state == job.Completed || state == job.Removed && before == job.Completed:
		if has.Int("JobCurrentStartDate") > 0 {
			events = append(events, started)
		}
		return append(events, at("CompletionDate", completion(has)))
	case state == job.Removed || state == job.Held:
		last = putIn(state, has)
	case state == job.Suspended:
		last = eventlog.Suspended{}
	case state.Active():
		return append(events, started)
	case j.Status != job.Idle: // a run is about to start
		return events
	case before == job.Held:
		last = putIn(job.Idle, has)
	case before.Active():
		last = eventlog.Evicted{}
	default:
		return events
	}
	return append(events, at("EnteredCurrentStatus", last))
}

func completion(has job.Attributes) eventlog.Terminated {
	usage := func(prefix string) eventlog.Usage {
		return eventlog.Usage{User: job.Seconds(has.Int(prefix + "RemoteUserCpu")), System: job.Seconds(has.Int(prefix + "RemoteSysCpu"))}
	}
	end := eventlog.Terminated{
		BySignal: has.Bool("ExitBySignal", false), Code: int(has.Int("ExitCode")), RunUsage: usage(""), TotalUsage: usage("Cumulative"),
		TotalBytesSent: has.Int("BytesSent"), TotalBytesReceived: has.Int("BytesRecvd"),
	}
	if end.BySignal {
		end.Code = int(has.Int("ExitSignal"))
	}
	return end
}
