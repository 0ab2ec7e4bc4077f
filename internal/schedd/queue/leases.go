package queue

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A run outlives its connection for as long as its job's lease. The startd counts from the last moment that
// it knows the connection was alive, and the queue from the first that it knows it was not. So the startd
// has killed a run before the queue gives its job to another.

// Disconnect ends a startd's connection.
func (q *Queue) Disconnect(now time.Time, startd string) {
	q.lose(now, q.workers[startd], "The connection to the execute machine closed")
}

// Reloaded starts the leases of the runs that [Queue.Enter] brought back.
func (q *Queue) Reloaded(now time.Time) {
	for _, name := range slices.Sorted(maps.Keys(q.workers)) {
		q.lose(now, q.workers[name], "The schedd restarted")
	}
}

func (q *Queue) lose(now time.Time, w *worker, why string) {
	w.machine, w.busy, w.roots, w.lost = nil, nil, nil, now
	q.absent[w.name] = w
	delete(q.effects.Orders, w.name)
	q.dropParked(w)
	for _, id := range sortedIDs(w.runs) {
		r := w.runs[id]
		if r.stalled || job.Of(q.find(id)).Text("StalledReason") != "" {
			q.stalled(now, r, "") // it is said again, if it still holds
		}
		q.disconnected(now, r, q.find(id).at(now), why)
	}
	q.loseNodes(now, w, why)
	q.expire(now, w)
	q.kinds.urgent = true // the manager must ask the startd to call back
}

// reconcile compares the runs on record with those that a startd says it has.
func (q *Queue) reconcile(now time.Time, w *worker, held []*wire.HeldRun) {
	for _, id := range sortedIDs(w.runs) {
		r, j := w.runs[id], q.find(id)
		if _, alive := w.busy[r.attempt]; !alive {
			// Either the order never arrived, or this is a new startd, which has killed what the old one left.
			q.abandon(now, r, q.whyGone(w))
			continue
		}
		if r.Disconnected {
			q.reconnected(now, r, j.at(now))
		}
		if r.Edited {
			q.orderUpdate(r, j)
		}
		if !j.Status.Active() || r.Vacating {
			q.stop(now, r, j)
		} else if mayBeFrozen(j) {
			q.orderFreeze(r, suspendedByUser(r, j))
		}
	}
	q.reconcileNodes(now, w)
	for _, h := range held {
		if w.find(h.Run) == nil && w.nodes[attemptOf(h.Run)] == nil {
			q.orderKill(w, attemptOf(h.Run))
		}
	}
	q.kinds.urgent = true
}

// disconnected logs that a run is out of reach, if the log has its start and does not say so yet.
// Where is the ad that names the machine: its job's, or a node's.
func (q *Queue) disconnected(now time.Time, r *run, where job.Attributes, why string) {
	if !r.Started || r.Disconnected || r.Logged {
		return
	}
	r.Disconnected = true
	j := q.find(r.attempt.job)
	q.log(now, j, eventlog.Disconnected{Reason: why, StartdName: where.Text("RemoteHost"), StartdAddr: where.Text("StartdIpAddr")})
	q.save(now, j)
}

// reconnected answers that event.
func (q *Queue) reconnected(now time.Time, r *run, where job.Attributes) {
	r.Disconnected = false
	j := q.find(r.attempt.job)
	if address := where.Text("StartdIpAddr"); !r.Logged {
		q.log(now, j, eventlog.Reconnected{StartdName: where.Text("RemoteHost"), StartdAddr: address, StarterAddr: address})
	}
	q.save(now, j)
}

// mayBeFrozen reports whether a running job's last change was to suspend or continue it, which its startd may not have heard.
func mayBeFrozen(j *Job) bool {
	return j.Status == job.Suspended || job.Status(job.Of(j).Int("LastJobStatus")) == job.Suspended
}

func (q *Queue) abandon(now time.Time, r *run, why string) {
	if j := q.find(r.attempt.job); r.Disconnected && !r.Logged {
		q.log(now, j, eventlog.ReconnectFailed{Reason: why, StartdName: j.at(now).Text("RemoteHost")})
	}
	q.endRun(now, r, &wire.Finished{Interruption: why, VacateCode: int32(job.VacateLost)})
}

// Bury gives up the runs of startds whose processes are known to have ended, without waiting for their leases.
// One that is connected is not dead, whatever anyone says.
func (q *Queue) Bury(now time.Time, startds []string) {
	const why = "The execute machine was a pilot, and its allocation has ended"
	for _, startd := range startds {
		w := q.absent[startd]
		if w == nil {
			continue
		}
		for _, id := range sortedIDs(w.runs) {
			q.abandon(now, w.runs[id], why)
		}
		for _, n := range w.sortedNodes() {
			q.abandonNode(now, n, why)
		}
		q.expire(now, w)
		q.kinds.urgent = true
	}
}

func (q *Queue) expireLeases(now time.Time) {
	for _, name := range q.awaited() {
		if w := q.workers[name]; !now.Before(w.expiry) {
			q.expire(now, w)
		}
	}
}

// expire gives up a lost worker's runs whose leases have ended, and notes when the next one does.
func (q *Queue) expire(now time.Time, w *worker) {
	w.expiry = q.expireNodes(now, w)
	for _, id := range sortedIDs(w.runs) {
		lease := job.Lease(q.find(id))
		if ends := w.lost.Add(lease); !now.Before(ends) {
			q.abandon(now, w.runs[id], leaseEnded(lease))
		} else {
			w.expiry = sooner(w.expiry, ends)
		}
	}
	if len(w.runs)+len(w.nodes) == 0 {
		delete(q.workers, w.name)
		delete(q.absent, w.name)
		q.shares.stale[w.name] = true
	}
}

func leaseEnded(lease time.Duration) string {
	return fmt.Sprintf("Job disconnected too long: JobLeaseDuration (%.0f seconds) expired", lease.Seconds())
}

func (q *Queue) nextExpiry() (first time.Time) {
	for _, w := range q.absent {
		first = sooner(first, w.expiry)
	}
	return first
}

// awaited returns the startds that have runs on record and no connection.
func (q *Queue) awaited() []string { return slices.Sorted(maps.Keys(q.absent)) }
