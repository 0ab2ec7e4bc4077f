package batch

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/slurm"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// recordPatience is how long a file that a node has written may take to be seen here.
const recordPatience = time.Minute

// evidence is what is known of a run. Slurm was asked before the directory was read.
type evidence struct {
	id       string      // that the schedd has
	listed   []slurm.Job // with the run's name
	claimant string
	claimed  time.Time
	record   *record
	dir      runDir
	words    string // of the log
}

// own returns the Slurm job that is the run, or nil if Slurm has none.
func (e evidence) own() (own *slurm.Job) {
	rank := func(j *slurm.Job) int {
		switch {
		case j == nil:
			return 0
		case j.State.Ended():
			return 1
		case j.ID != e.id:
			return 2
		}
		return 3
	}
	for i := range e.listed {
		if j := &e.listed[i]; (e.claimant == "" || j.ID == e.claimant) && rank(j) > rank(own) {
			own = j
		}
	}
	return own
}

func (e evidence) sighting(now time.Time) backend.Sighting {
	own := e.own()
	seen := backend.Sighting{Phase: backend.Over, ID: e.claimant, Started: e.claimed}
	if own == nil && e.claimant == "" {
		return backend.Sighting{}
	}
	if own != nil {
		seen.ID, seen.Host = own.ID, own.Nodes
	}
	switch {
	case own == nil && e.record == nil && e.claimant != e.id: // a late copy, which may have come since Slurm was asked
		seen.Phase = backend.Running
	case own == nil || own.State.Ended():
		if seen.End = e.end(now, own); seen.End == nil {
			seen.Phase, seen.Reason = backend.Waiting, "it has ended, and its record is not yet to be seen in "+string(e.dir)
		}
	case own.State.Started():
		seen.Phase, seen.Started = backend.Running, cmp.Or(e.claimed, own.Start)
	default:
		seen.Phase, seen.Reason = backend.Waiting, own.Reason
	}
	return seen
}

// end returns nil while the record may yet appear.
func (e evidence) end(now time.Time, own *slurm.Job) *wire.Finished {
	end := &wire.Finished{}
	fail := func(code job.HoldCode, format string, args ...any) *wire.Finished {
		end.Failure = &wire.Failure{Code: int32(code), Reason: fmt.Sprintf(format, args...) + e.words}
		return end
	}
	if e.record != nil {
		end.Usage = e.record.usage
	}
	switch r := e.record; {
	case own != nil && own.State != slurm.Completed && own.State != slurm.Failed:
		codes := map[slurm.State]job.HoldCode{slurm.Timeout: job.HoldExecuteDuration, slurm.OutOfMemory: job.HoldOutOfResources}
		return fail(codes[own.State], "Slurm ended its job %s as %s", own.ID, own.State)
	case r == nil && own == nil:
		return fail(0, "Slurm has forgotten its job %s, which began and left no record of its end", e.claimant)
	case r == nil && own.ExitCode == unclaimed && e.claimant == "" && e.words == "", r == nil && own.Signal != 0:
		return fail(0, "Slurm's job %s failed (%s) without a record in %s, which %s must be able to write (see GRIDMANAGER_WORK_DIR)", own.ID, own.Reason, e.dir, own.Nodes)
	case r == nil && now.Sub(own.End) < recordPatience:
		return nil
	case r == nil:
		return fail(0, "Slurm's job %s exited with status %d and left no record in %s, which %s must be able to write (see GRIDMANAGER_WORK_DIR)", own.ID, own.ExitCode, e.dir, own.Nodes)
	case r.how == "interrupted":
		return fail(0, "Slurm told its job %s to end", e.claimant)
	case r.how == "failed":
		what := map[job.HoldCode]string{
			job.HoldBadDirectory: "enter the job's directory", job.HoldCannotOpenIn: "read the job's input",
			job.HoldCannotOpenOut: "write the job's output or error", job.HoldCannotExecute: "find the job's executable, or may not run it",
		}
		return fail(job.HoldCode(r.code), "on its node, Slurm's job %s cannot %s", e.claimant, what[job.HoldCode(r.code)])
	}
	end.Exit = &wire.Exit{BySignal: e.record.how == "signal", Code: e.record.code, UnixTime: e.record.at.Unix()}
	return end
}
