package queue

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A parallel cluster is one job, with a part for each proc. Proc 0 is its lead, which waits in line, has the run, is
// judged by policy and has the events. The other procs are its companions: they describe their nodes, and follow its state.

// IsCompanion reports whether a job is a later part of a parallel job.
func (j *Job) IsCompanion() bool { return j.Cluster.parallel && j.proc > 0 }

// IsParallel reports whether all of a cluster is one job.
func (c *Cluster) IsParallel() bool { return c.parallel }

func (q *Queue) leadOf(j *Job) *Job { return q.clusters[j.Cluster.ID].jobs[0] }

// leadID returns the id under which a job's runs are kept: its lead's, or else its own.
func (q *Queue) leadID(id job.ID) job.ID {
	if q.clusters[id.Cluster].parallel {
		id.Proc = 0
	}
	return id
}

func (q *Queue) companionsOf(lead *Job) []*Job {
	if !lead.Cluster.parallel {
		return nil
	}
	return q.clusters[lead.Cluster.ID].jobs[1:]
}

// dedicate gives a parallel cluster the attribute by which the classic policy of a dedicated machine knows its jobs.
func (s Site) dedicate(raw job.Packed) job.Packed {
	if job.Of(raw).Int("JobUniverse") != job.Parallel {
		return raw
	}
	var change job.Changes
	change.Text("Scheduler", "DedicatedScheduler@"+s.Name)
	return raw.With(&change)
}

// checkPart reports why a job cannot be in its cluster, if either is parallel.
func (a *Admission) checkPart(j *Job) error {
	if !j.Cluster.parallel && !overrides(j.Own, "JobUniverse") {
		return nil
	}
	has := job.Of(j)
	if a.jobs == 0 {
		a.leadStatus = j.Status
	}
	switch a.nodes += has.Nodes(); {
	case (has.Int("JobUniverse") == job.Parallel) != j.Cluster.parallel:
		return errors.New("a parallel job is a whole cluster, which can hold no job of another universe; submit them apart")
	case !j.Cluster.parallel:
	case j.Cluster.IsFactory():
		return errors.New("the parts of a parallel job start together, so max_materialize and max_idle cannot apply")
	case j.Status != a.leadStatus:
		return errors.New("the parts of a parallel job start together, so all or none must be held")
	case a.nodes > job.MaxNodes || has.Int("MinHosts") > job.MaxNodes:
		return fmt.Errorf("a parallel job may have at most %d nodes", job.MaxNodes)
	}
	return nil
}

// followed lists what a companion has as its lead has it.
var followed = strings.Fields(`HoldReason HoldReasonCode HoldReasonSubCode NumHolds ReleaseReason RemoveReason ExitCode ExitSignal ExitBySignal
	CompletionDate JobStartDate JobCurrentStartDate ShadowBday JobRunCount NumJobStarts RemoteWallClockTime RemoteSpoolDir`)

// following returns a companion in its lead's state.
func (j *Job) following(now time.Time, lead *Job) *Job {
	change := j.edit(now)
	change.status = lead.Status
	for _, name := range followed {
		if expr := lead.Lookup(classad.NameOf(name)); expr != nil {
			change.Expr(name, expr)
		} else {
			change.Delete(name)
		}
	}
	if !lead.Status.Active() {
		change.retire("RemoteHost")
		change.Delete("CurrentHosts")
	}
	return change.done()
}

func (q *Queue) replaceCompanion(j *Job) {
	cluster := q.clusters[j.Cluster.ID]
	q.displace(cluster, cluster.jobs[j.proc])
	q.place(cluster, j)
	q.record(Record{Job: j})
}

// savedPart brings the rest of a parallel job into line with a part that has changed.
func (q *Queue) savedPart(now time.Time, j *Job) {
	lead := q.leadOf(j)
	r, companions := q.runs[lead.ID()], q.companionsOf(lead)
	if r != nil {
		q.gangs.changed[lead.ID()] = r
	}
	switch {
	case j != lead && r != nil:
		r.Edited = true
		q.updateNodes(r, j)
	case j != lead && lead.kind != nil:
		q.renew(lead)
	case len(companions) > 0 && companions[0].Status != lead.Status:
		for _, companion := range companions {
			q.replaceCompanion(companion.following(now, lead))
		}
	}
}

// actOnCompanion applies an action to the whole job, unless it changes only attributes.
func (q *Queue) actOnCompanion(now time.Time, picked *Job, by Selection, action Action) (_ wire.ActionResult, done bool) {
	j := q.find(picked.ID())
	switch {
	case action.verb == wire.Verb_EDIT || action.verb == wire.Verb_ADD_PRIORITY:
		return 0, false
	case j == nil:
		return wire.ActionResult_DONE, action.verb == wire.Verb_REMOVE || action.verb == wire.Verb_FORCE_REMOVE
	case j.Status != picked.Status && leadsTo(action.verb, picked.Status, j.Status): // the same request has reached its lead
		return wire.ActionResult_DONE, true
	case j != picked && !by.Picks(now, j):
		return wire.ActionResult_NOT_FOUND, true
	}
	return q.Act(now, q.leadOf(j), Selection{}, action), true
}

// leadsTo reports whether a change of status is what an action asks for.
func leadsTo(verb wire.Verb, from, to job.Status) bool {
	switch verb {
	case wire.Verb_HOLD:
		return to == job.Held
	case wire.Verb_RELEASE:
		return from == job.Held && !to.Ended()
	case wire.Verb_REMOVE:
		return to == job.Removed
	case wire.Verb_SUSPEND:
		return to == job.Suspended
	case wire.Verb_CONTINUE:
		return from == job.Suspended && to == job.Running
	}
	return from.Active() && to == job.Idle
}

// A part is the nodes of a waiting job that no machine can tell apart, and that have consecutive numbers.
type part struct {
	signature job.Packed
	nodes     int
}

// partsOf describes a parallel job for matching.
func partsOf(jobs []*Job, signature func(*Job) job.Packed) (parts []part) {
	for _, j := range jobs {
		next := part{signature(j), job.Of(j).Nodes()}
		if last := len(parts) - 1; last >= 0 && parts[last].signature == next.signature {
			parts[last].nodes += next.nodes
		} else {
			parts = append(parts, next)
		}
	}
	return parts
}

// shape returns an attribute that is equal for jobs whose parts are.
func shape(parts []part, grouped bool) job.Packed {
	if parts == nil {
		return ""
	}
	var change job.Changes
	change.Text("ParallelShape", fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, parts, grouped))))
	return change.Packed()
}

func partMessages(parts []part) (messages []*wire.Part) {
	for _, p := range parts {
		messages = append(messages, &wire.Part{Ad: string(p.signature), Nodes: int64(p.nodes)})
	}
	return messages
}

// WholeParts describes the parts of a parallel job to a reader that does not know which attributes matter.
func WholeParts(jobs []*Job) []*wire.Part {
	return partMessages(partsOf(jobs, func(j *Job) job.Packed { return j.Cluster.Packed().With(j.Own.Changes()) }))
}

// describeParts is [WholeParts] for the dossier's cluster, with only what matters to machines.
func (d *Dossier) describeParts() []*wire.Part {
	return partMessages(partsOf(d.parts, func(j *Job) job.Packed { return d.memo.of(j, d.significant) }))
}
