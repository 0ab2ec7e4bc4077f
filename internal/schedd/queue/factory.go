package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Factory is a cluster whose jobs enter the queue a few at a time, by max_materialize or max_idle.
// They were all checked at the submit, and wait on disk.
type Factory struct {
	Cluster     *Cluster
	Next, Total int // the procs from Next on are latent
	Paused      bool
	Edits       job.Packed // of the whole cluster, for the jobs to come
	Counts      job.Counts // of its jobs in the queue, for readers
	Closed      bool       // it has left the queue
}

// priorityStep is among a factory's edits: what condor_prio has added, to whichever priority each job has.
const priorityStep = "JobMaterializePrioStep"

// IsFactory reports whether a cluster asks for late materialization.
func (c *Cluster) IsFactory() bool {
	return c.has("JobMaterializeLimit") || c.has("JobMaterializeMaxIdle")
}

// Job returns the factory in the form of a job, whose proc is -1.
func (f Factory) Job() *Job {
	var state job.Changes
	state.Int("JobMaterializeNextProcId", int64(f.Next))
	if f.Counts.Total() > 0 {
		f.describeCounts(&state)
	}
	if f.Paused {
		state.Int("JobMaterializePaused", 1)
	}
	return RestoreJob(f.Cluster, job.AllProcs, job.Idle, f.Cluster.queued, f.Edits.With(&state))
}

// Open adds a factory that is already stored.
func (q *Queue) Open(f Factory) {
	cluster := q.members(f.Cluster)
	cluster.factory, q.factories[cluster.ID], q.hungry[cluster.ID] = &f, cluster, cluster
}

// A Want asks for the latent jobs of a cluster.
type Want struct {
	Cluster     *Cluster
	From, Count int
}

// Wants returns what the factories have room for. Each is to be answered with [Queue.Materialize].
func (q *Queue) Wants() (wants []Want) {
	room := commandJobs
	for _, id := range slices.Sorted(maps.Keys(q.hungry)) {
		cluster := q.hungry[id]
		if count := min(cluster.appetite(), max(min(room, commandBytes/(len(cluster.factory.Edits)+1)), 1)); count > 0 {
			wants, room = append(wants, Want{cluster.Cluster, cluster.factory.Next, count}), room-count
		} else {
			delete(q.hungry, id)
		}
	}
	return wants
}

func (m *members) appetite() int {
	f := m.factory
	if f == nil || f.Paused || f.Next == f.Total {
		return 0
	}
	has, room := job.Of(f.Job()), int64(f.Total-f.Next)
	if limit := has.Int("JobMaterializeLimit"); limit > 0 {
		room = min(room, limit-int64(m.counts.Total()))
	}
	if most, limited := has.Value("JobMaterializeMaxIdle").AsInt(); limited {
		room = min(room, max(most, 0)-int64(m.counts[job.Idle]+m.counts[job.Held]))
	}
	return int(room)
}

// Materialize brings latent jobs into the queue.
func (q *Queue) Materialize(now time.Time, want Want, latent []*Job) {
	cluster := q.clusters[want.Cluster.ID]
	f := *cluster.factory
	f.Next += len(latent)
	q.saveFactory(cluster, f)
	edits, step := f.Edits.Filter(func(name string) bool { return name != priorityStep }).Changes(), job.Of(f.Edits).Int(priorityStep)
	for _, stored := range latent {
		j := RestoreJob(cluster.Cluster, int(stored.proc), stored.Status, now.Unix(), stored.Own.With(edits))
		if step != 0 {
			j = j.with(stepped(j, "JobPrio", step))
		}
		q.Enter(Record{Job: j})
		q.log(now, j, q.site.submitted(j))
		q.record(Record{Job: j})
	}
}

func (q *Queue) saveFactory(cluster *members, f Factory) {
	if q.effects.Factories == nil {
		q.effects.Factories = map[int]Factory{}
	}
	cluster.factory, q.effects.Factories[cluster.ID], q.hungry[cluster.ID] = &f, f, cluster
}

// closeFactory is called for a cluster that has no jobs. It reports whether none will come either.
func (q *Queue) closeFactory(now time.Time, cluster *members) bool {
	f := *cluster.factory
	if f.Next < f.Total {
		return false
	}
	completion := eventlog.ClusterComplete
	if int64(f.Total) < job.Of(f.Cluster).Int("TotalSubmitProcs") {
		completion = eventlog.ClusterIncomplete
	}
	q.log(now, f.Job(), eventlog.ClusterRemove{Jobs: f.Next, Items: f.Next, Completion: completion})
	f.Closed = true
	delete(q.factories, cluster.ID)
	q.saveFactory(cluster, f)
	return true
}

// Factories returns those whose clusters a selection names whole. Its constraint is left to the reader.
func (q *Queue) Factories(s Selection) (factories []Factory) {
	for _, id := range slices.Sorted(maps.Keys(q.factories)) {
		if cluster := q.factories[id]; s.namesWhole(cluster.Cluster) {
			factories = append(factories, *cluster.factory)
			factories[len(factories)-1].Counts = cluster.counts
		}
	}
	return factories
}

// Made returns how many jobs each factory has made.
func (q *Queue) Made() map[int]int {
	made := make(map[int]int, len(q.factories))
	for id, cluster := range q.factories {
		made[id] = cluster.factory.Next
	}
	return made
}

// PicksFactory reports whether a constraint holds for a cluster as such, whatever a job's state or number.
func (s Selection) PicksFactory(now time.Time, f Factory) bool {
	return s.Admits(now, layered{f.Edits, f.Cluster})
}

type layered [2]classad.Scope

func (l layered) Lookup(name classad.Name) *classad.Expr {
	if expr := l[0].Lookup(name); expr != nil {
		return expr
	}
	return l[1].Lookup(name)
}

// ActOnFactory applies an action to the jobs that a cluster has yet to get, and reports whether there was anything to do.
func (q *Queue) ActOnFactory(now time.Time, id int, action Action) bool {
	cluster := q.clusters[id]
	if cluster == nil || cluster.factory.Next == cluster.factory.Total {
		return false
	}
	switch f := *cluster.factory; {
	case action.verb == wire.Verb_HOLD && !f.Paused:
		f.Paused = true
		q.log(now, f.Job(), eventlog.FactoryPaused{Reason: action.reason, PauseCode: 1, HoldCode: int(job.HoldByUser)})
		q.saveFactory(cluster, f)
	case action.verb == wire.Verb_RELEASE && f.Paused:
		f.Paused = false
		q.log(now, f.Job(), eventlog.FactoryResumed{Reason: action.reason})
		q.saveFactory(cluster, f)
	case action.verb == wire.Verb_REMOVE:
		f.Total = f.Next
		q.saveFactory(cluster, f)
		q.dropIfEmpty(now, cluster)
	case action.verb == wire.Verb_EDIT && len(f.Edits)+len(action.set) < job.MaxAdBytes/4:
		changes := action.set.Changes()
		if _, anew := action.set.Text("JobPrio"); anew {
			changes.Delete(priorityStep)
		}
		f.Edits = f.Edits.With(changes)
		q.saveFactory(cluster, f)
	case action.verb == wire.Verb_ADD_PRIORITY:
		f.Edits = f.Edits.With(stepped(f.Edits, priorityStep, action.subcode).Changes())
		q.saveFactory(cluster, f)
	default:
		return false
	}
	return true
}
