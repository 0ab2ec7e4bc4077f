package queue

import (
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// vacate has a run end and its job go back to the queue. The job counts as running until then.
func (q *Queue) vacate(now time.Time, j *Job, action Action) wire.ActionResult {
	r := q.runs[j.ID()]
	if r == nil || !j.Status.Active() { // a routed job is active without a run
		return wire.ActionResult_WRONG_STATUS
	}
	r.Vacating, r.Abruptly = true, r.Abruptly || action.verb == wire.Verb_VACATE_FAST
	change := j.edit(now)
	change.explainVacate(action.code, action.subcode, action.reason)
	after := change.done()
	q.stop(now, r, after)
	q.save(now, after)
	return wire.ActionResult_DONE
}

// suspend changes the job's state at once. The log hears of it when the startd has done it.
func (q *Queue) suspend(now time.Time, j *Job, to job.Status) wire.ActionResult {
	r, wanted := q.runs[j.ID()], to == job.Suspended
	switch {
	case !j.Status.Active() || r.Vacating || r.onGrid():
		return wire.ActionResult_WRONG_STATUS
	case suspendedByMachine(j) && !wanted && !r.AlsoByUser:
		return wire.ActionResult_KEPT_SUSPENDED
	case suspendedByUser(r, j) == wanted:
		return wire.ActionResult_ALREADY_DONE
	}
	change := j.edit(now)
	if suspendedByMachine(j) {
		r.AlsoByUser = wanted
	} else {
		change.status = to
	}
	q.orderFreeze(r, wanted)
	q.save(now, change.done())
	return wire.ActionResult_DONE
}

func suspendedByMachine(j *Job) bool { return job.Of(j).Text("MachineSuspendReason") != "" }

func suspendedByUser(r *run, j *Job) bool {
	return j.Status == job.Suspended && (r.AlsoByUser || !suspendedByMachine(j))
}

// heedMachine makes a job suspended for as long as either its machine or its user wants that.
func (q *Queue) heedMachine(now time.Time, r *run, reason string) {
	j := q.find(r.attempt.job)
	if !j.Status.Active() || suspendedByMachine(j) == (reason != "") {
		return
	}
	change, byUser := j.edit(now), suspendedByUser(r, j)
	r.AlsoByUser = byUser && reason != ""
	change.note("MachineSuspendReason", reason)
	if reason != "" {
		change.status = job.Suspended
	} else if !byUser {
		change.status = job.Running
	}
	q.save(now, change.done())
}

func (q *Queue) orderFreeze(r *run, frozen bool) {
	for _, n := range r.gang.live() {
		q.orderFreeze(&n.run, frozen)
	}
	q.send(r.worker, &wire.Order{Order: &wire.Order_Freeze{Freeze: &wire.Freeze{Run: r.attempt.message(), Frozen: frozen}}})
}

func (q *Queue) frozen(now time.Time, r *run, report *wire.Freeze) {
	q.heedMachine(now, r, report.ByMachine)
	if r.Frozen == report.Frozen {
		return
	}
	j := q.find(r.attempt.job)
	change, event := j.edit(now), eventlog.Body(eventlog.Unsuspended{})
	if r.Frozen = report.Frozen; r.Frozen {
		change.count("TotalSuspensions", 1)
		change.Int("LastSuspensionTime", now.Unix())
		event = eventlog.Suspended{Processes: int(report.Processes)}
	} else {
		change.endSuspension()
	}
	if !r.Logged {
		q.log(now, j, event)
	}
	q.save(now, change.done())
}

func (e *edit) endSuspension() {
	if since := e.was.Int("LastSuspensionTime"); since != 0 {
		lasted := max(e.was.Now.Unix()-since, 0)
		e.count("CumulativeSuspensionTime", lasted)
		e.count("UncommittedSuspensionTime", lasted)
		e.Int("LastSuspensionTime", 0)
	}
}

// orderUpdate gives a run its job's ad as it now is.
func (q *Queue) orderUpdate(r *run, j *Job) {
	if r.gang != nil {
		q.updateNodes(r, j)
	} else {
		q.sendAd(r, j.expanded())
	}
}

func (q *Queue) sendAd(r *run, j *Job) {
	q.send(r.worker, &wire.Order{Order: &wire.Order_Update{Update: &wire.Update{Run: r.attempt.message(), Own: q.ownFor(r.worker, j)}}})
}

// orderStop has a run asked to end, for the reason that its job's state gives.
func (q *Queue) orderStop(r *run, j *Job) {
	for _, n := range r.gang.live() {
		n.Abruptly = r.Abruptly
		q.orderStop(&n.run, j)
	}
	stop := &wire.Stop{Run: r.attempt.message(), Status: int32(j.Status), Now: r.Abruptly}
	if j.Status.Active() {
		stop.Status = int32(job.Idle)
	}
	if j.Status == job.Removed && !job.Of(j).Bool("WantGracefulRemoval", !q.site.Policy.AbruptRemoval) {
		stop.Now = true
	}
	q.send(r.worker, &wire.Order{Order: &wire.Order_Stop{Stop: stop}})
}

// orderKill has a run killed that the queue no longer knows.
func (q *Queue) orderKill(w *worker, unwanted attempt) {
	q.send(w, &wire.Order{Order: &wire.Order_Stop{Stop: &wire.Stop{Run: unwanted.message(), Now: true}}})
}

// stops is the runs that JOB_STOP_DELAY keeps waiting. Owners take turns.
type stops struct {
	byOwner map[string][]*run
	turns   []string
	left    int       // how many may still go in this batch
	renews  time.Time // when the next begins
}

// stop orders a run to end, as soon as the site's pace allows. J is the state that its job is about to be saved in.
func (q *Queue) stop(now time.Time, r *run, j *Job) {
	s, owner := &q.stops, j.Cluster.Owner
	if q.site.Policy.StopDelay <= 0 || r.onGrid() || job.Of(j).Int("JobUniverse") == job.Scheduler || len(s.turns) == 0 && q.mayStop(now) {
		q.orderStop(r, j)
		return
	}
	if len(s.byOwner[owner]) == 0 {
		s.turns = append(s.turns, owner)
	}
	if !r.awaitsStop {
		r.awaitsStop, s.byOwner[owner] = true, append(s.byOwner[owner], r)
	}
}

func (q *Queue) mayStop(now time.Time) bool {
	s := &q.stops
	if !now.Before(s.renews) {
		s.left, s.renews = q.site.Policy.StopCount, now.Add(q.site.Policy.StopDelay)
	}
	s.left--
	return s.left >= 0
}

func (q *Queue) stopDue(now time.Time) {
	for s := &q.stops; len(s.turns) > 0; {
		owner := s.turns[0]
		line := s.byOwner[owner]
		for len(line) > 0 && q.runs[line[0].attempt.job] != line[0] {
			line = line[1:] // it has ended by itself
		}
		s.byOwner[owner] = line
		if len(line) > 0 {
			if !q.mayStop(now) {
				return
			}
			line[0].awaitsStop = false
			q.orderStop(line[0], q.find(line[0].attempt.job))
			line = line[1:]
		}
		s.turns = s.turns[1:]
		if len(line) > 0 {
			s.turns, s.byOwner[owner] = append(s.turns, owner), line
		} else {
			delete(s.byOwner, owner)
		}
	}
}

func (s *stops) next() time.Time {
	if len(s.turns) == 0 {
		return time.Time{}
	}
	return s.renews
}
