package queue

import (
	"encoding/base64"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// HearGrid takes a report from a user's gridmanager, which that user may be steering. One about a run that is over is dropped.
func (q *Queue) HearGrid(now time.Time, owner string, report *wire.GridReport) {
	if health := report.GetHealth(); health != nil {
		q.setHealth(now, q.grid.outlets[outletID{owner, grid.Resource(health.Resource)}], clipped(health.Trouble))
		return
	}
	id := job.FromKey(report.Job)
	r, j := q.grid.worker.runs[id], q.find(id)
	if r == nil || j.Cluster.Owner != owner || job.Of(j).Text(runKey) != report.Key {
		return
	}
	switch outcome := job.Of(j).Text(runOutcome); {
	case outcome == "" && report.GetProgress() != nil:
		q.progressed(now, r, report.GetProgress())
	case outcome == "" && report.GetOutcome() != nil:
		q.conclude(now, r, report.GetOutcome())
	case outcome != "" && report.GetProgress() != nil: // it cannot be cleared
		change := j.edit(now)
		change.note("GridWaitReason", report.GetProgress().Reason)
		q.save(now, change.finish())
	case outcome != "" && report.GetCleared():
		end := &wire.Finished{}
		encoded, _ := base64.StdEncoding.DecodeString(outcome) // the queue wrote it
		_ = proto.Unmarshal(encoded, end)
		q.endRun(now, r, end)
	}
}

func (q *Queue) progressed(now time.Time, r *run, news *wire.GridProgress) {
	j := q.find(r.attempt.job)
	change := j.edit(now)
	resource := change.was.Text(runResource)
	if id := clipped(news.Id); id != "" && id != change.was.Text(runID) {
		change.Text(runID, id)
		change.Text("GridJobId", resource+" "+id)
		if change.was.Text(runID) == "" && !r.Logged {
			q.log(now, j, eventlog.GridSubmit{Resource: resource, JobID: resource + " " + id})
		}
	}
	change.note("GridJobStatus", news.Status)
	change.note("GridWaitReason", news.Reason)
	change.note("GridRemoteHost", news.Host)
	q.save(now, change.finish())
	if news.Started != 0 {
		q.startedOnGrid(now, r, time.Unix(news.Started, 0))
	} else if grid.Resource(resource).Type() == grid.Condor {
		q.evictedOnGrid(now, r)
	}
	q.noteHealth(now, r)
}

func (q *Queue) startedOnGrid(now time.Time, r *run, since time.Time) {
	if !r.awaitsResource() {
		return
	}
	r.Started = true
	q.grid.byRun[r].started++
	j := q.find(r.attempt.job)
	// The resource has a clock of its own.
	since = time.Unix(max(min(since.Unix(), now.Unix()), j.Entered), 0)
	change := j.edit(since)
	change.begin()
	change.count("NumJobStarts", 1)
	change.Int("JobCurrentStartExecutingDate", since.Unix())
	q.log(now, j, eventlog.Execute{Host: change.was.Text(runResource)})
	q.save(now, change.finish())
}

// evictedOnGrid makes a job idle again while its run goes on, and waits in another pool for a machine.
func (q *Queue) evictedOnGrid(now time.Time, r *run) {
	j := q.find(r.attempt.job)
	if !r.Started || r.Vacating || j.Status != job.Running {
		return
	}
	r.Started = false
	q.grid.byRun[r].started--
	change, event := j.edit(now), evicted(j.at(now), &wire.Finished{})
	change.leaveSlot(nil)
	change.status, event.Reason = job.Idle, change.was.Text("GridWaitReason")
	after := change.finish()
	q.log(now, after, event)
	q.save(now, after)
}

// conclude keeps a run's outcome while the gridmanager clears up, so that neither can be lost in a crash.
func (q *Queue) conclude(now time.Time, r *run, end *wire.Finished) {
	const mostLeftBehind = 40
	kept := &wire.Finished{Stopped: end.Stopped, Interruption: clipped(end.Interruption), Usage: end.Usage}
	for _, name := range end.LeftBehind[:min(len(end.LeftBehind), mostLeftBehind)] {
		kept.LeftBehind = append(kept.LeftBehind, clipped(name))
	}
	if f := end.Failure; f != nil {
		kept.Failure = &wire.Failure{Code: f.Code, Subcode: f.Subcode, Reason: clipped(f.Reason)}
	}
	if exit := end.Exit; exit != nil {
		kept.Exit = &wire.Exit{BySignal: exit.BySignal, Code: exit.Code, UnixTime: min(max(exit.UnixTime, 0), now.Unix())}
		if exit.UnixTime <= 0 {
			kept.Exit.UnixTime = now.Unix()
		}
		q.startedOnGrid(now, r, now)
	}
	kept.Run = r.attempt.message() // so that it is never empty
	encoded, _ := proto.Marshal(kept)
	change := q.find(r.attempt.job).edit(now)
	change.Delete("GridWaitReason")
	change.Text(runOutcome, base64.StdEncoding.EncodeToString(encoded))
	j := change.finish()
	q.save(now, j)
	q.tellGrid(r, j, false)
}

func (q *Queue) setHealth(now time.Time, l *outlet, trouble string) {
	if l == nil {
		return
	}
	if l.trouble == "" {
		l.downSince = now
	}
	l.trouble = trouble
	for _, id := range sortedIDs(q.grid.worker.runs) {
		if r := q.runs[id]; q.grid.byRun[r] == l {
			q.noteHealth(now, r)
		}
	}
}

// noteHealth brings a job's ad and log up to date with its resource.
func (q *Queue) noteHealth(now time.Time, r *run) {
	j, l := q.find(r.attempt.job), q.grid.byRun[r]
	known := job.Of(j).Text("GridResourceUnavailableReason")
	if known == l.trouble {
		return
	}
	change, event := j.edit(now), eventlog.Body(eventlog.GridResourceUp{Resource: string(l.resource)})
	change.note("GridResourceUnavailableReason", l.trouble)
	if l.trouble == "" {
		change.Delete("GridResourceUnavailableTime")
	} else {
		change.Int("GridResourceUnavailableTime", l.downSince.Unix())
		event = eventlog.GridResourceDown{Resource: string(l.resource)}
	}
	if !r.Logged && (known == "" || l.trouble == "") { // an outage whose cause changes is still one
		q.log(now, j, event)
	}
	q.save(now, change.finish())
}

// SetGridTrouble says why none of a user's resources can be reached.
func (q *Queue) SetGridTrouble(now time.Time, owner, trouble string) {
	for id, l := range q.grid.outlets {
		if id.owner == owner {
			q.setHealth(now, l, clipped(trouble))
		}
	}
}

// GridAds returns an ad for each resource that a user has jobs for, by a name of its own.
func (q *Queue) GridAds() map[string]job.Packed {
	waiting, ads := map[outletID]int{}, map[string]job.Packed{}
	for id := range q.grid.outlets {
		waiting[id] = 0
	}
	unopened := map[string]int{} // by owner
	for _, k := range q.grid.byID {
		id := outletFor(k.first())
		if _, known := waiting[id]; !known {
			if unopened[id.owner]++; unopened[id.owner] > mostResources {
				continue
			}
		}
		waiting[id] += k.idle
	}
	for id, wanted := range waiting {
		var ad job.Changes
		l := q.grid.outlets[id]
		if l == nil {
			l = &outlet{}
		}
		name := string(id.resource[:min(len(id.resource), 256)])
		ad.Text("MyType", grid.AdType)
		ad.Text("Name", name)
		ad.Text("HashName", name+"#"+id.owner)
		ad.Text("Owner", id.owner)
		ad.Int("NumJobs", int64(l.runs+wanted))
		ad.Int("JobLimit", int64(q.site.gridLimit(id.resource)))
		ad.Int("SubmitsAllowed", int64(l.runs))
		ad.Int("SubmitsWanted", int64(wanted))
		ad.Int("RunningJobs", int64(l.started))
		ad.Int("IdleJobs", int64(l.runs-l.started+wanted))
		if l.trouble != "" {
			ad.Int("GridResourceUnavailableTime", l.downSince.Unix())
			ad.Text("GridResourceUnavailableReason", l.trouble[:min(len(l.trouble), 256)])
		}
		ads[grid.AdType+" "+id.owner+" "+name] = ad.Packed()
	}
	return ads
}

// asThrottled returns an idle grid job with the limit that keeps it waiting, if one does.
func (d *Dossier) asThrottled(j *Job) *Job {
	if d.runs[j.ID()] != nil {
		return j
	}
	var limit job.Changes
	limit.Int("GridJobLimit", int64(d.site.gridLimit(outletFor(j).resource)))
	return j.with(limit.Packed())
}
