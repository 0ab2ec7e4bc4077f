package startd

import (
	"context"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A run is one try of a job. It has a goroutine, and no thread or process of the system's.
type run struct {
	link    *link
	id      *wire.RunId
	job     *classad.Ad
	slot    *classad.Ad
	lease   time.Duration
	offered time.Duration // when the schedd was offered the slot for it
	grace   time.Duration // that it gets to end by itself

	// Stopping ends asked, and then, after the grace, forced.
	asked, forced context.Context
	ask, force    context.CancelFunc
	becomes       atomic.Int32 // the status that the job was stopped for, if the schedd said

	// Under the startd's lock.
	claim    *claim         // nil once it has finished
	reported []*wire.Report // what a new connection must hear again
	why      string         // it was stopped, if the schedd does not know
}

func newRun(l *link, c *claim, id *wire.RunId, ad *classad.Ad) *run {
	r := &run{link: l, id: id, job: ad, slot: c.Ad, claim: c, lease: job.Lease(ad), offered: c.offered, grace: vacateTime(ad, c.Ad)}
	r.forced, r.force = context.WithCancel(context.Background())
	r.asked, r.ask = context.WithCancel(r.forced)
	return r
}

// stop asks the job to end, and kills it after a grace. It is called with the lock held.
func (r *run) stop(why string, grace time.Duration) {
	if r.asked.Err() == nil {
		r.why = why
	}
	r.ask()
	timer := time.AfterFunc(grace, r.force)
	context.AfterFunc(r.forced, func() { timer.Stop() })
}

// tell reports something that must not be lost. It is called with the lock held.
func (r *run) tell(report *wire.Report) {
	r.reported = append(r.reported, report)
	r.link.report(report)
}

func (r *run) locked(do func()) {
	r.link.mu.Lock()
	defer r.link.mu.Unlock()
	do()
}

// execute takes the job from an empty scratch directory to its result.
func (r *run) execute() *wire.Finished {
	defer r.force()
	finished := &wire.Finished{Usage: &wire.Usage{}}
	dir, err := r.link.scratch.Make()
	if err == nil {
		defer r.link.scratch.Remove(dir)
		err = r.executeIn(dir, finished)
	}
	switch {
	case r.asked.Err() != nil && (err != nil || finished.Failure != nil):
		finished.Exit, finished.Failure = nil, nil
		r.locked(func() { finished.Interruption = r.why })
	case err != nil:
		// The fault is this machine's, so the job goes back to the queue, though not so fast as to spin.
		r.link.env.Logger.Error("a run failed", "job", job.FromKey(r.id.Job), "error", err)
		finished.Exit, finished.Interruption = nil, err.Error()
		wire.Pause(r.asked, time.Second)
		r.locked(func() { r.claim.Recalled = true })
	case finished.Failure != nil:
		finished.Failure.Reason = holdReason(job.Of(r.slot).Text("Name"), finished)
	}
	return finished
}

// executeIn fills in the result. An error means that the run was stopped, or that the fault is not the job's.
func (r *run) executeIn(dir string, finished *wire.Finished) error {
	s := r.link.startd
	stage, launch, failure := s.prepare(r.job, r.slot, dir)
	if finished.Failure = failure; failure != nil {
		return nil
	}
	staged, err := s.files.Do(r.asked, s.self, &wire.Task{Task: &wire.Task_Stage{Stage: stage}})
	finished.Usage.BytesIn = staged.GetStaged().GetBytes()
	if finished.Failure = staged.GetFailure(); err != nil || finished.Failure != nil {
		return err
	}
	if err := r.process(dir, launch, finished); err != nil || finished.Failure != nil || stage.Plan == nil {
		return err
	}
	collected, err := s.files.Do(r.asked, s.self, &wire.Task{Task: &wire.Task_Collect{
		Collect: &wire.Collect{Scratch: dir, Plan: stage.Plan, Staged: staged.Staged},
	}})
	finished.Usage.BytesOut, finished.Usage.DiskKb = collected.GetUsage().GetBytesOut(), collected.GetUsage().GetDiskKb()
	finished.LeftBehind, finished.Failure = collected.GetLeftBehind(), collected.GetFailure()
	return err
}

// process runs the job's program until nothing is left of it.
func (r *run) process(dir string, launch *wire.Launch, finished *wire.Finished) error {
	if err := r.asked.Err(); err != nil {
		return err
	}
	tree := r.link.tracker.Begin(dir)
	defer func() { tree.End(r.asked.Err() != nil) }()
	launched, err := r.link.launchers.Launch(r.asked, r.link.self, launch)
	if err != nil {
		return err
	}
	// HTCondor counts a program that cannot be executed as a start, and policies that limit starts rely on it.
	if finished.Failure = launched.Failure; launched.Failure == nil || launched.Failure.Code == int32(job.HoldCannotExecute) {
		started := &wire.Started{Run: r.id, UnixTime: time.Now().Unix(), Scratch: dir}
		r.locked(func() { r.tell(&wire.Report{Report: &wire.Report_Started{Started: started}}) })
	}
	if launched.Failure != nil {
		return nil
	}
	tree.Launched(launched.Pid)
	stopped := r.await(launched, tree)

	exit, seen := launched.Wait(), tree.Usage()
	usage := finished.Usage
	usage.UserMicros, usage.SystemMicros = max(exit.User, seen.CPU-exit.System).Microseconds(), exit.System.Microseconds()
	if usage.PeakMemoryKb = seen.PeakKB; exit.PeakKB > launched.InheritedKB {
		usage.PeakMemoryKb = max(exit.PeakKB, seen.PeakKB)
	}
	if stopped {
		return r.asked.Err()
	}
	finished.Exit = &wire.Exit{BySignal: exit.BySignal, Code: int32(exit.Code), UnixTime: time.Now().Unix()}
	return nil
}

// await returns when the first process has ended, and reports whether it was made to.
func (r *run) await(launched delegate.Launched, tree *tracking.Tree) (stopped bool) {
	// Usage is reported soon, and then ever less often, since each report is a commit for the schedd.
	const longestSilence = 5 * time.Minute
	silence := r.link.polling + r.link.polling/4
	for ; r.asked.Err() == nil; silence = min(2*silence, longestSilence, max(r.link.update, r.link.polling)) {
		select {
		case <-launched.Done():
			return false
		case <-r.asked.Done():
		case <-time.After(silence):
			seen := tree.Usage()
			measured := &wire.Measured{Run: r.id, Usage: &wire.Usage{UserMicros: seen.CPU.Microseconds(), PeakMemoryKb: seen.PeakKB}}
			r.locked(func() { r.link.report(&wire.Report{Report: &wire.Report_Measured{Measured: measured}}) })
		}
	}
	launched.Signal(killSignal(job.Of(r.job), job.Status(r.becomes.Load())))
	select {
	case <-launched.Done():
	case <-r.forced.Done():
		launched.Kill()
	}
	return true
}

// holdReason puts the root cause first: a job that failed has often not written its outputs for that reason.
func holdReason(slot string, finished *wire.Finished) string {
	reason := finished.Failure.Reason
	switch exit := finished.Exit; {
	case exit.GetBySignal():
		return fmt.Sprintf("The job was killed by signal %d (%v) on %s, and then %s", exit.Code, syscall.Signal(exit.Code), slot, reason)
	case exit.GetCode() != 0:
		return fmt.Sprintf("The job exited with status %d on %s, and then %s", exit.Code, slot, reason)
	}
	return fmt.Sprintf("Error from %s: %s", slot, reason)
}
