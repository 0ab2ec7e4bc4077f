// Package startd is the daemon that runs jobs on one machine: the edge around packages slots and claims.
//
// The machine:
//
//	settings.go    what the configuration says, at the start and later; knobs.go, how it is read; check.go, a dry run
//	describe.go    its ad; logon.go, the jobs that it cannot run as their owners on Windows
//	provision.go   its slots; inventory.go, its custom resources; slotads.go, what the configuration adds to their ads
//	sense.go       the readings in them; cron.go and cronrun.go, what the site's programs add
//	abilities.go   the runtimes that it has proved; selftests.go, when they are tested; trial.go, where
//	drain.go       emptying it; transient.go, leaving when idle or at a deadline
//	hibernate.go   the edge around package sleep; sleepiness.go, whether it may sleep; means.go, how it does
//	advertise.go   the connection to the manager
//	link.go        the connection to one schedd; calls.go, a run's own calls over that
//	starter.go     the same daemon, for the jobs that run on an access point
//	chronicle.go   its record of runs; who.go and metrics.go, what it tells of them meanwhile
//	chores.go      small tasks for the delegates
//
// One run of a job:
//
//	run.go         from its scratch directory to its result; checkpoint.go, the starts in between
//	supervise.go   what may happen to it meanwhile; stall.go, when it is stuck
//	govern.go      what the machine's policy does to it; rules.go, the knobs of that
//	runner.go      the account that it runs under
//	launch.go      what it is started with; also assigned.go, affinity.go and wrapper.go
//	limits.go      what it may use, and why it is held for using more; meter.go, what it does use
//	files.go       how its files come and go; mirror.go, its output, streamed
//	urls.go        those that have URLs; plugins.go, the programs that transfer them; porter.go, how one is run
//	jvm.go         the Java universe
//	node.go        the parallel universe; rsh.go, how one node reaches another
//	contained.go   its container; berth.go, how one is started; runtimes.go, the self-tests of what starts it
//	attach.go      tools that reach into it; also shell.go
//	chirp.go       what it asks of the schedd; delayed.go, the updates that wait
//
// It only dials out. One lock guards the machine, the links and their books; no I/O happens under it.
package startd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/cache"
	"github.com/kuntur-htc/kuntur/internal/startd/cgroup"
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
	fixtures
	tuning       atomic.Pointer[tuning]
	facts        job.Packed   // of this startd, for its machine's ad
	diskKB       atomic.Int64 // that its ad has
	env          daemon.Env
	ctx          context.Context           // outlasts the order to stop, for what stopping itself needs
	leaving      <-chan struct{}           // closed at that order
	forewarned   atomic.Pointer[time.Time] // when Slurm last gave notice of it
	uplink       *daemon.Uplink
	files        *delegate.Files
	launchers    *delegate.Launchers
	cgroups      *cgroup.Set // nil if jobs are sampled
	tracker      *tracking.Tracker
	scratch      *scratch.Dirs
	cache        *cache.Cache // nil if there is none
	running      sync.WaitGroup
	catalogue    atomic.Pointer[catalogue]
	catalogued   chan struct{} // closed when every plug-in has answered, or failed to
	panel        panel
	chirpProgram string
	cores        coreLedger
	recent       recentRuns
	recording    chan struct{} // has a token while a run is being recorded
	// Runs that had stalled take their slots back one at a time, or each could wait for the others.
	resuming chan struct{}

	// The manager should hear of the slots at once, or else when it suits.
	urgent, routine chan struct{}
	redescribe      chan struct{}

	mu        sync.Mutex
	machine   *slots.Machine
	links     map[string]*link // by schedd
	slotUsers map[int]*loan    // by user id
	gov       governor
	senses    senses
	cron      crontab
	lastGrant uint64
	grace     time.Duration // the most that any job gets to end
	stopping  bool
	changed   chan struct{} // closed, and replaced, when a book has changed while someone waits for that
}

// Run serves until the context ends, and then stops its jobs.
func Run(ctx context.Context, env daemon.Env) error {
	settings, err := configure(env, false, takeStock(ctx, env))
	if err != nil {
		return err
	}
	return serve(ctx, env, settings, func(s *startd) error {
		return s.withinTenure(ctx, func(ctx context.Context) error {
			return s.uplink.Run(ctx, func(session context.Context, manager wire.ManagerClient) error {
				return s.afterManager(ctx, s.advertise(session, manager))
			})
		})
	})
}

// serve runs jobs for as long as findWork lasts.
func serve(ctx context.Context, env daemon.Env, settings settings, findWork func(*startd) error) (err error) {
	work, quit := context.WithCancel(context.WithoutCancel(ctx))
	defer quit()
	signal := func() chan struct{} { return make(chan struct{}, 1) }
	s := &startd{
		fixtures: settings.fixtures, env: env, ctx: work, uplink: daemon.NewUplink(env), links: map[string]*link{}, slotUsers: map[int]*loan{},
		files: delegate.NewFiles(env.Reaper), launchers: delegate.NewLaunchers(env.Reaper), grace: math.MaxInt64,
		urgent: signal(), routine: signal(), redescribe: signal(), resuming: signal(), recording: signal(),
		cores: coreLedger{cores: process.Cores(), jobs: map[int32]int{}},
	}
	s.tuning.Store(&settings.tuning)
	s.leaving = ctx.Done()
	s.launchers.RunScriptsBy(settings.scripts)
	s.facts = job.Packed(fmt.Sprintf("DaemonStartTime = %d\n", time.Now().Unix()))
	s.warnOfAffinity()
	s.openCgroups()
	defer s.closeCgroups()
	if err := s.takeOver(); err != nil {
		return err
	}
	s.expectJobs() // a personal pool is usually started for one
	s.findPlugins()
	defer func() { quit(); <-s.catalogued; s.endSelfTests() }() // a program that is being tried needs the cgroups
	if err := s.serveChirp(); err != nil {
		return err
	}
	s.startSelfTests() // their containers mount that socket
	gauge := diskGauge{s.freeDiskKB()}
	ad := s.describe(gauge.unclaimedKB)
	if s.machine, err = slots.New(time.Now(), s.name, ad, settings.layout...); err != nil {
		return err
	}
	if err := s.machine.Configure(ad, settings.layout, settings.copied); err != nil {
		return err
	}
	defer s.takeCharge(settings.owner, ad)()
	env.Handle(wire.VerbHistory, access.Read, s.tellHistory)
	env.Handle(wire.VerbWho, access.Read, s.who)
	env.OnScrape(s.measure)
	s.followConfiguration()
	go s.keepDescribed(ctx, gauge)
	// A tool that follows `kuntur up` should see the slots, but a startd must start without its manager too.
	time.AfterFunc(time.Second, env.Ready)
	err = findWork(s)
	s.shutDown(err != nil && !errors.Is(err, daemon.ErrIdle) || daemon.Hurried(ctx))
	return err
}

// takeOver clears away what an earlier startd left: first its processes, so that its jobs may run again.
func (s *startd) takeOver() (err error) {
	env := s.env
	if err := s.checkRunners(); err != nil {
		return err
	}
	if s.tracker, err = tracking.New(env.Dirs.RunLedger(), env.Dirs.Execute, s.tuned().polling, env.Logger); err != nil {
		return err
	}
	s.scratch = scratch.New(s.ctx, env.Dirs.Execute, s.emptyScratch, func() { flow.Signal(s.redescribe) })
	s.scratch.Furnishes = !lendsUsers(env)
	if err := s.scratch.RemoveLeftovers(); err != nil {
		return err
	}
	// Where many users' jobs share the daemon's account, nothing could keep them out of each other's cached files.
	if s.cacheBytes <= 0 || !lendsUsers(env) && !s.personal() {
		return nil
	}
	s.cache, err = cache.Open(env.Dirs.Cache(), s.cacheBytes)
	return err
}

// await returns when a condition on the guarded state holds, or the context has ended.
func (s *startd) await(ctx context.Context, holds func() bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !holds() && ctx.Err() == nil {
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	return ctx.Err()
}

func (s *startd) shutDown(atOnce bool) {
	s.mu.Lock()
	if s.stopping, s.grace = true, shutdownGrace; atOnce {
		s.grace = 0
	}
	for _, l := range s.links {
		l.book.Close("The execute machine's startd was stopped")
		l.act()
	}
	s.mu.Unlock()
	s.endSelfTests()
	s.running.Wait()
	s.tracker.Sweep()

	ctx, cancel := context.WithTimeout(s.ctx, farewell)
	defer cancel()
	s.scratch.Settle(ctx)
	_ = s.await(ctx, func() bool { // a result that is not acknowledged in time means a rerun
		for _, l := range s.links {
			if l.claims != nil && !l.book.Empty() {
				return false
			}
		}
		return true
	})
}
