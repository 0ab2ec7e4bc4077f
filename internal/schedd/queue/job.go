package queue

import (
	"path/filepath"
	"strings"
	"time"
	"unique"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
)

// A Cluster is what the jobs of one cluster share. It never changes: an edit goes into each job.
type Cluster struct {
	ID    int
	Owner string
	job.Lean

	parallel bool
	traits   policy.Traits
	user     string // Owner@UID_DOMAIN
	schedd   string // that it was submitted to
	queued   int64  // QDate
}

// RestoreCluster rebuilds a cluster from what was stored of it. Schedd is the name it was submitted to.
func RestoreCluster(packed job.Packed, schedd string) (*Cluster, error) {
	ad, err := packed.Lean()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Lean: ad, traits: policy.TraitsOf(packed), schedd: unique.Make(schedd).Value()}
	has := job.Of(c)
	c.ID, c.Owner, c.user = int(has.Int("ClusterId")), has.Text("Owner"), has.Text("User")
	c.parallel, c.queued = has.Int("JobUniverse") == job.Parallel, has.Int("QDate")
	return c, nil
}

func (c *Cluster) has(name string) bool { return c.Lookup(classad.NameOf(name)) != nil }

// A Job is one state of one job. As a [classad.Scope] it is the job's whole ad.
type Job struct {
	Cluster *Cluster
	Own     job.Packed // how it differs from the cluster, apart from the fields below
	index   *job.Index // of Own, or nil
	Entered int64      // EnteredCurrentStatus
	proc    int32
	Status  job.Status

	// The queue alone uses these, which readers therefore never see change.
	traits   policy.Traits
	marks    marks
	kind     *kind // while it waits for a slot
	priority int64
}

type marks uint8

const (
	summoned marks = 1 << iota // its docket has it among the fresh
	timed                      // or for a round
	waiting                    // for an alarm
	boarding                   // for a route, and not for a machine
)

// RestoreJob rebuilds a job from what was stored of it.
func RestoreJob(cluster *Cluster, proc int, status job.Status, entered int64, own job.Packed) *Job {
	return &Job{Cluster: cluster, proc: int32(proc), Status: status, Entered: entered, Own: own}
}

// ID returns the job's id.
func (j *Job) ID() job.ID { return job.ID{Cluster: j.Cluster.ID, Proc: int(j.proc)} }

var (
	procID      = classad.NameOf("ProcId")
	jobStatus   = classad.NameOf("JobStatus")
	entered     = classad.NameOf("EnteredCurrentStatus")
	globalJobID = classad.NameOf("GlobalJobId")
	userLog     = classad.NameOf("UserLog")
)

// Lookup returns an attribute.
func (j *Job) Lookup(name classad.Name) *classad.Expr {
	switch name {
	case procID:
		return classad.Literal(classad.Int(int64(j.proc)))
	case jobStatus:
		return classad.Literal(classad.Int(int64(j.Status)))
	case entered:
		return classad.Literal(classad.Int(j.Entered))
	case globalJobID:
		return classad.Literal(classad.String(j.globalID()))
	}
	if expr := j.index.Lookup(j.Own, name); expr != nil {
		return expr
	}
	return j.Cluster.Lookup(name)
}

func (j *Job) globalID() string {
	return j.Cluster.schedd + "#" + j.ID().String() + "#" + number(j.Cluster.queued)
}

// Differences returns all that sets the job apart from its cluster's ad.
func (j *Job) Differences() job.Packed { return j.fields(nil) + j.Own }

// with returns a copy of the job that has some attributes set.
func (j *Job) with(set job.Packed) *Job {
	return RestoreJob(j.Cluster, int(j.proc), j.Status, j.Entered, j.Own.With(set.Changes()))
}

// Whole returns the job's ad, parsed, for the caller to keep.
func (j *Job) Whole() *classad.Ad {
	ad, _ := j.Differences().Unpack(j.Cluster.Ad()) // it was checked when it was admitted
	return ad
}

// findTraits is for a job that the queue has not placed, and for readers, who may not use the field.
func (j *Job) findTraits() policy.Traits { return j.Cluster.traits | policy.TraitsOf(j.Own) }

// expanded returns the job as its latest run has it, with each $$() filled in.
func (j *Job) expanded() *Job {
	if j.findTraits()&policy.Substitutes == 0 {
		return j
	}
	change, ad := j.edit(time.Time{}), j.Whole()
	for name, text := range j.Own.All() {
		name, isResult := strings.CutPrefix(name, job.ExpandedPrefix)
		if _, wanted := job.Substitutable(name, ad.Get(name)); isResult && wanted && Editable(name) {
			change.Raw(name, text)
		}
	}
	return change.done()
}

// fields packs the attributes that are kept as fields: those in the set, or all for a nil one.
func (j *Job) fields(wanted map[classad.Name]bool) job.Packed {
	var fields job.Changes
	if wanted == nil {
		fields.Grow(5)
	}
	if wanted == nil || wanted[procID] {
		fields.Int("ProcId", int64(j.proc))
	}
	if wanted == nil || wanted[jobStatus] {
		fields.Int("JobStatus", int64(j.Status))
	}
	if wanted == nil || wanted[entered] {
		fields.Int("EnteredCurrentStatus", j.Entered)
	}
	if wanted == nil || wanted[globalJobID] {
		fields.Text("GlobalJobId", j.globalID())
	}
	return fields.Packed()
}

// Log returns the path of the job's event log, or "".
func (j *Job) Log() string {
	path, _ := classad.Env(job.Of(j)).Attr(userLog).AsString()
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return paths.Within(job.Of(j).Text("Iwd"), path)
}

// WithLogTrouble returns the job as a query shows it, given why its log is not getting its events, or "".
func (j *Job) WithLogTrouble(why string) *Job {
	if why == "" {
		return j
	}
	change := j.edit(time.Time{})
	change.Text("UserLogError", why)
	return change.done()
}

func (j *Job) at(now time.Time) job.Attributes { return job.Of(j).At(now) }

func (j *Job) event(now time.Time, body eventlog.Body) eventlog.Event {
	return eventlog.Event{Cluster: j.Cluster.ID, Proc: int(j.proc), Time: now, Body: body}
}
