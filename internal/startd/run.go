package startd

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A run is one try of a job. It has a goroutine, and no thread or process of the system's.
type run struct {
	*claims.Run
	link    *link
	schedd  *wire.ScheddAddress
	as      runner
	setup   setup
	history history
	door    door

	container *containment // nil unless the job runs in one

	node *node    // nil unless the job is parallel
	java *javaRun // nil unless it is of that universe

	// Stopping ends asked, and then, after the grace, forced. It ends wanted too, if the result is of no more use.
	asked, forced, wanted context.Context
	ask, force, unwant    context.CancelFunc
	stopped               atomic.Pointer[claims.Stop] // the first order to

	latest    atomic.Pointer[classad.Ad] // the job's ad, with any edits
	described *classad.Ad                // as its sandbox has it
	frozen    atomic.Pointer[freeze]     // or nil
	steered   chan struct{}              // has a token when either may have changed

	meter   atomic.Pointer[meter] // of its latest start, or nil
	tenancy tenancy               // under the startd's lock
}

func newRun(l *link, ordered *claims.Run) *run {
	r := &run{Run: ordered, link: l, schedd: l.schedd, described: ordered.Job, node: newNode(ordered.ID), steered: make(chan struct{}, 1)}
	r.latest.Store(r.Job)
	r.forced, r.force = context.WithCancel(context.Background())
	r.wanted, r.unwant = context.WithCancel(r.forced)
	r.asked, r.ask = context.WithCancel(r.wanted)
	return r
}

// end asks the job to end, and kills it after a grace.
func (r *run) end(order claims.Stop, grace time.Duration) {
	r.stopped.CompareAndSwap(nil, &order)
	if r.ask(); order.Status != 0 && order.Status != job.Idle {
		r.unwant()
	}
	timer := time.AfterFunc(grace, r.force)
	context.AfterFunc(r.forced, func() { timer.Stop() })
}

// execute takes the job from an empty scratch directory to its result.
func (r *run) execute() *wire.Finished {
	defer r.force()
	r.link.panel.lastRun.Store(int64(now().Up))
	r.link.panel.runs.Add(1)
	defer r.link.panel.runs.Add(-1)
	finished := &wire.Finished{Usage: &wire.Usage{}}
	defer countRun(finished)
	defer r.record(r.link.tuned().chronicle, time.Now(), finished)
	switch err := r.inScratch(finished); {
	case r.asked.Err() != nil && (err != nil || finished.Failure != nil):
		order := r.stopped.Load()
		finished.Stopped, finished.Failure, finished.Interruption, finished.VacateCode = true, cmp.Or(order.Failure, r.history.unsaved), order.Why, int32(order.Code)
	case err != nil:
		// The fault is this machine's, so the job goes back to the queue, though not so fast as to spin.
		r.link.env.Logger.Error("a run failed", "job", job.FromKey(r.ID.Job), "error", err)
		finished.Stopped, finished.Failure, finished.ClaimEnded = true, nil, true
		finished.Interruption = fmt.Sprintf("Error from %s: %v", job.Of(r.Slot).Text("Name"), err)
		flow.Signal(r.link.redescribe)
		flow.Pause(r.asked, time.Second)
	case finished.Failure != nil:
		finished.Failure.Reason = holdReason(job.Of(r.Slot).Text("Name"), finished)
	}
	return finished
}

// inScratch fills in the result. An error means that the run was stopped, or that the fault is not the job's.
func (r *run) inScratch(finished *wire.Finished) error {
	s := r.link.startd
	as, dir, remove, err := s.newScratch(r.User, r.Claim, isLocal(r.schedd))
	if err != nil {
		return err
	}
	defer remove()
	r.as = as
	if r.container, err = r.contain(finished); err != nil || finished.Failure != nil {
		return err
	}
	defer r.container.leave()
	if r.setup, finished.Failure = s.prepare(r.container.adapt(r.Job), r.Slot, as, dir); finished.Failure != nil {
		return nil
	}
	if finished.Failure, err = r.inJVM(); err != nil || finished.Failure != nil {
		return err
	}
	r.container.placeImage()
	cores, unpin := s.cores.pin(s.tuned().affinity, r.Job, r.Slot)
	defer unpin()
	r.setup.launch.Cores = cores
	staged, err := r.fetch(r.stage())
	finished.Usage.BytesIn = staged.GetStaged().GetBytes()
	if finished.Failure = staged.GetFailure(); err != nil || finished.Failure != nil {
		return err
	}
	if finished.Failure = r.awaitDeferral(); finished.Failure != nil {
		return nil
	}
	if err := r.awaitOthers(); err != nil {
		return err
	}
	defer r.openDoor(dir)()
	if err := r.carryOn(dir, staged.Staged, finished); err != nil || finished.Failure != nil || r.setup.stage.Plan == nil {
		return err
	}
	r.endMirrors(true)
	collected, err := r.deliver(r.collect(staged.Staged))
	finished.Usage.BytesOut += collected.GetUsage().GetBytesOut()
	finished.Usage.DiskKb = max(finished.Usage.DiskKb, collected.GetUsage().GetDiskKb())
	finished.Outputs = collected.GetNames()
	finished.LeftBehind, finished.Failure = collected.GetLeftBehind(), collected.GetFailure()
	return err
}

// runOnce runs the program, and tells its own faults from those of what stands around it.
func (r *run) runOnce(dir string, finished *wire.Finished) error {
	if err := r.armLauncher(); err != nil {
		return err
	}
	if err := r.process(dir, finished); err != nil {
		return err
	}
	if err := r.wrapperFault(dir, finished); err != nil {
		return err
	}
	return r.judgeJava(finished)
}

// process runs the job's program until nothing is left of it.
func (r *run) process(dir string, finished *wire.Finished) error {
	if err := r.asked.Err(); err != nil {
		return err
	}
	m := r.link.newMeter(r, r.as.Account, dir)
	end := sync.OnceFunc(func() { r.container.close(); m.end(r.asked.Err() != nil) })
	defer end()
	if err := r.container.open(m, end, finished); err != nil || finished.Failure != nil {
		return err
	}
	watch := r.watch("Its directory, executable or standard streams do not respond")
	task := &wire.Task_Launch{}
	launched, err := r.link.launchers.Launch(r.asked, r.as.Account, delegate.Call{Task: &wire.Task{Task: task}, Ready: func() { task.Launch = r.container.enter(r.launch()) }}, m.enclosure())
	if watch.end() {
		r.link.update(func() { r.link.book.Resumed(r.Run) }) // it is running already, so it cannot wait for room
	}
	if err != nil {
		return err
	}
	// HTCondor counts a program that cannot be executed as a start, and policies that limit starts rely on it.
	if finished.Failure = launched.Failure; launched.Failure == nil || launched.Failure.Code == int32(job.HoldCannotExecute) {
		r.link.update(func() { r.link.book.Started(now(), r.Run, dir) })
	}
	if launched.Failure != nil {
		return nil
	}
	r.setup.stage.JobAd, r.setup.stage.MachineAd = nil, nil
	m.Launched(launched.Pid)
	dismissed := r.admit(launched, m)
	r.container.announce()
	stopped := r.await(launched, m)
	interactive := dismissed()

	end()
	if overrun := m.settle(launched, finished.Usage); overrun != nil && !stopped {
		finished.Failure = overrun
		return nil
	}
	exit := launched.Wait()
	if interactive {
		exit.BySignal, exit.Code = false, 0
	}
	finished.Exit = &wire.Exit{BySignal: exit.BySignal, Code: int32(exit.Code), UnixTime: time.Now().Unix()}
	if stopped {
		return r.asked.Err()
	}
	return r.container.conclude(finished)
}

// holdReason puts the root cause first: a job that failed has often not written its outputs for that reason.
func holdReason(slot string, finished *wire.Finished) string {
	reason := finished.Failure.Reason
	switch exit := finished.Exit; {
	case exit.GetException() != nil:
		return fmt.Sprintf("The job was ended by an uncaught %s on %s, and then %s", exit.Exception.Name, slot, reason)
	case exit.GetBySignal():
		return fmt.Sprintf("The job was killed by signal %d (%v) on %s, and then %s", exit.Code, syscall.Signal(exit.Code), slot, reason)
	case exit.GetCode() != 0:
		return fmt.Sprintf("The job exited with status %d on %s, and then %s", exit.Code, slot, reason)
	}
	return fmt.Sprintf("Error from %s: %s", slot, reason)
}
