package queue

import (
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// An edit gathers changes to a job. Reading from it gives the values from before.
type edit struct {
	job.Changes
	before *Job
	was    job.Attributes
	status job.Status
}

// spareEdits have room for changes, of which a run needs several kilobytes.
var spareEdits = sync.Pool{New: func() any { return new(edit) }}

func (j *Job) edit(now time.Time) *edit {
	e := spareEdits.Get().(*edit)
	e.before, e.was, e.status = j, j.at(now), j.Status
	return e
}

// count adds to a counter.
func (e *edit) count(name string, more int64) { e.Int(name, e.was.Int(name)+more) }

// sum adds to a total that HTCondor keeps as a real number.
func (e *edit) sum(name string, more float64) { e.Real(name, e.was.Real(name)+more) }

// countReason adds to a counter, and to its tally by reason.
func (e *edit) countReason(counter string, code job.HoldCode) {
	e.count(counter, 1)
	byReason, _ := e.was.Value(counter + "ByReason").AsAd()
	byReason = byReason.Clone()
	byReason.SetValue(code.String(), classad.Int(job.Of(byReason).Int(code.String())+1))
	e.Raw(counter+"ByReason", byReason.String())
}

// clipped cuts a reason to the length that an ad may hold.
func clipped(text string) string { return text[:min(len(text), job.MaxReason)] }

// note sets an attribute, or removes it for no text.
func (e *edit) note(name, text string) {
	if text == "" {
		e.Delete(name)
	} else {
		e.Text(name, clipped(text))
	}
}

// unset makes an attribute undefined, hiding the cluster's if there is one.
func (e *edit) unset(name string) {
	if e.before.Cluster.has(name) {
		e.Raw(name, "undefined")
	} else {
		e.Delete(name)
	}
}

// retire moves an attribute to the one with "Last" before its name.
func (e *edit) retire(name string) {
	if value := e.was.Value(name); !value.IsUndefined() {
		e.Expr("Last"+name, classad.Literal(value))
		e.unset(name)
	}
}

// done returns the job's new state.
func (e *edit) done() *Job {
	before := e.before
	after := &Job{Cluster: before.Cluster, proc: before.proc, Status: e.status, Entered: before.Entered}
	if after.Status != before.Status {
		after.Entered = e.was.Now.Unix()
		e.Int("LastJobStatus", int64(before.Status))
	}
	after.Own = before.Own.With(&e.Changes)
	if after.Status.Active() || before.Status.Active() {
		after.index = after.Own.Index()
	}
	return after
}

// finish is done for an edit that is not used again.
func (e *edit) finish() *Job {
	after := e.done()
	e.Reset()
	*e = edit{Changes: e.Changes}
	spareEdits.Put(e)
	return after
}
