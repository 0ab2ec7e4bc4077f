// Package startd is the daemon that runs jobs on one machine: the edge around package slots.
//
//	describe.go    the machine's ad
//	advertise.go   the connection to the manager
//	link.go        the connection to one schedd, and its claims
//	run.go         one run of a job, from its scratch directory to its result
//	launch.go      what a job is started with
//
// It only dials out. One lock guards the machine, the links and what they hold; no I/O happens under it.
package startd

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/scratch"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// shutdownGrace is the most that a job gets to end by itself when the startd stops.
	shutdownGrace = 5 * time.Second
	// farewell is how long a stopping startd then waits for its schedds to commit the results.
	farewell = 2 * time.Second
)

type startd struct {
	settings
	env        daemon.Env
	ctx        context.Context // outlasts the order to stop, for what stopping itself needs
	self       delegate.Account
	files      *delegate.Files
	launchers  *delegate.Launchers
	tracker    *tracking.Tracker
	scratch    *scratch.Dirs
	running    sync.WaitGroup
	redescribe chan struct{}

	mu        sync.Mutex
	machine   *slots.Machine
	links     map[string]*link // by schedd
	lastGrant uint64
	stopping  bool
	// The manager should hear of the slots at once, or else when it suits.
	urgent, routine chan struct{}
	acknowledged    chan struct{}
}

// Run serves until the context ends, and then stops its jobs.
func Run(ctx context.Context, env daemon.Env) error {
	settings, err := configure(env)
	if err != nil {
		return err
	}
	work, quit := context.WithCancel(context.WithoutCancel(ctx))
	defer quit()
	reaper, signal := process.NewReaper(), func() chan struct{} { return make(chan struct{}, 1) }
	s := &startd{
		settings: settings, env: env, ctx: work, self: delegate.Self(), links: map[string]*link{},
		files: delegate.NewFiles(reaper), launchers: delegate.NewLaunchers(reaper),
		urgent: signal(), routine: signal(), redescribe: signal(), acknowledged: signal(),
	}
	if s.tracker, err = tracking.New(env.Dirs.RunLedger(), env.Dirs.Execute, s.polling, env.Logger); err != nil {
		return err
	}
	s.scratch = scratch.New(work, env.Dirs.Execute, s.emptyScratch, func() { wire.Signal(s.redescribe) })
	if err := s.scratch.RemoveLeftovers(); err != nil {
		return err
	}
	if s.machine, err = slots.New(time.Now(), s.name, s.describe(time.Now())); err != nil {
		return err
	}
	go s.keepDescribed(ctx)
	err = s.advertise(ctx)
	s.shutDown(errors.Is(context.Cause(ctx), daemon.ErrOrphaned))
	return err
}

func (s *startd) emptyScratch(ctx context.Context, dir string) error {
	reply, err := s.files.Do(ctx, s.self, &wire.Task{Task: &wire.Task_Empty{Empty: dir}})
	if err == nil && reply.Failure != nil {
		return errors.New(reply.Failure.Reason)
	}
	return err
}

func (s *startd) keepDescribed(ctx context.Context) {
	ticker := time.NewTicker(s.update)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-s.redescribe:
		}
		ad := s.describe(time.Now())
		s.mu.Lock()
		if err := s.machine.Describe(ad); err != nil {
			s.env.Logger.Error("the machine's ad is out of date", "error", err)
		}
		for _, l := range s.links {
			l.report(&wire.Report{Report: &wire.Report_Machine{Machine: string(s.machine.Ad())}})
		}
		s.mu.Unlock()
		wire.Signal(s.urgent)
	}
}

func (s *startd) shutDown(orphaned bool) {
	grace := shutdownGrace
	if orphaned {
		grace = 0 // a successor may be waiting
	}
	s.mu.Lock()
	s.stopping = true
	for _, l := range s.links {
		for _, r := range l.runs {
			r.stop("The execute machine's startd was stopped", grace)
		}
	}
	s.mu.Unlock()
	s.running.Wait()
	s.tracker.Sweep()

	ctx, cancel := context.WithTimeout(s.ctx, farewell)
	defer cancel()
	s.scratch.Settle(ctx)
	for s.awaitsAcknowledgement() && ctx.Err() == nil {
		select {
		case <-s.acknowledged:
		case <-ctx.Done():
		}
	}
}

func (s *startd) awaitsAcknowledgement() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		if len(l.runs) > 0 && l.reports != nil {
			return true
		}
	}
	return false
}
