// Package schedd is the daemon that keeps the queue: the edge around package queue.
//
//	writer.go     the one goroutine that runs commands; turn.go, those that share a commit
//	followup.go   what the queue wants done beside it: judging, routed copies, materializing, the starter
//	outbox.go     what leaves after a commit: events and history records; mail.go, mail
//	submit.go     new jobs, and drives.go, a check of their paths; act.go, changes to them
//	query.go      lists of jobs; listing.go, how those are sent; pages.go, a page at a time
//	register.go   what is read past the writer; overview.go, counts of batches, and news of changes
//	busy.go       turning tools away when there are too many
//	workers.go    startds' connections; inbox.go, their reports
//	transfers.go  their jobs' files; sign.go, those in S3
//	grid.go       users' gridmanagers
//	spool.go      files that it keeps for jobs; also upload.go and checkpoints.go; expected.go and stage.go, inputs that come late
//	attach.go     tools, and the nodes of a parallel job, that reach into a run
//	runcall.go    the other way: runs' streams, and chirp.go; pacer.go bounds both
//	explain.go    the facts for `kuntur why`; prospects.go, the warning for a submit that cannot run
//	workflows.go  what DAGMan needs; dependants.go, the nodes that go with it; listeners.go, events for other programs
//	door.go       the port, and the relay; proxy.go, the manager's ads for this machine's users
//	flock.go      the other pools that have invited it; flock_record.go, on disk; flock_calls.go, for `kuntur flock`
//	host.go       the tie to each; allowance.go, its limits; outlook.go, a job's prospects there
//	settings.go   its knobs, and their change; metrics.go, what Prometheus gets
//	demand.go     the connection to the manager; advertise.go, its ads; commands.go, what it obeys
package schedd

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/schedd/keeper"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/schedd/throttle"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type schedd struct {
	wire.UnimplementedQueueServer
	wire.UnimplementedClaimsServer
	wire.UnimplementedWorkflowsServer
	wire.UnimplementedSpoolServer

	env    daemon.Env
	store  *store.Store
	logs   *logwriter.Writer
	writer *writer
	files  *delegate.Files
	uplink *daemon.Uplink
	door   *door
	flock  *flock
	spool  *keeper.Keeper

	overseer *overseer

	uploads, downloads *throttle.Gate
	scripts, sweeps    *throttle.Gate
	reception          *reception
	settings           atomic.Pointer[settings]

	recount        chan struct{} // has a token when the ads are wanted afresh
	checkpointing  jobLocks
	prospects      prospects
	lastCluster    atomic.Int64
	lastConnection atomic.Int64
	lastCall       atomic.Int64 // when a tool last called, in Unix nanoseconds
	submitting     atomic.Int64 // how many submits are under way
}

func rules() map[string]access.Rule {
	read, write, startd := access.Needs(access.Read), access.Needs(access.Write), access.Needs(access.AdvertiseStartd).OrForeign()
	admin := access.Needs(access.Administrator)
	return map[string]access.Rule{
		wire.Queue_Describe_FullMethodName: read, wire.Queue_Jobs_FullMethodName: read, wire.Queue_History_FullMethodName: read,
		wire.Queue_Totals_FullMethodName: read, wire.Queue_Watch_FullMethodName: read, wire.Manager_Slots_FullMethodName: read,
		wire.Explainer_Explain_FullMethodName: read, wire.Admin_Ads_FullMethodName: read, wire.Events_Listen_FullMethodName: read,
		wire.Overview_Batches_FullMethodName: read, wire.Overview_Samples_FullMethodName: read, wire.Overview_Changes_FullMethodName: read,
		wire.Queue_Submit_FullMethodName: write, wire.Queue_Act_FullMethodName: write, wire.Spool_Fetch_FullMethodName: write,
		wire.Spool_Stage_FullMethodName: write, wire.Attach_Open_FullMethodName: write, wire.Attach_Answer_FullMethodName: startd,
		wire.Attach_Mirror_FullMethodName: startd, wire.Attach_Chirp_FullMethodName: startd, wire.Attach_Reach_FullMethodName: access.Needs(access.AdvertiseStartd),
		wire.Flock_List_FullMethodName: read, wire.Flock_Accept_FullMethodName: admin, wire.Flock_Leave_FullMethodName: admin,
		wire.Workflows_Follow_FullMethodName: write, wire.Workflows_Turn_FullMethodName: write,
		wire.Claims_Work_FullMethodName: startd, wire.Claims_Transfer_FullMethodName: startd, wire.Claims_Sign_FullMethodName: startd,
	}
}

// Run serves until the context ends.
func Run(ctx context.Context, env daemon.Env) error {
	s, err := configure(env)
	if err != nil {
		return err
	}
	if s.store, err = store.Open(env.Dirs.Queue()); err != nil {
		return err
	}
	defer s.store.Close()
	// Listening comes before loading, so that tools wait in line rather than try again.
	listener, err := wire.Listen(env.Dirs.Socket(layout.Schedd))
	if err != nil {
		return err
	}
	defer listener.Close()

	group, ctx := errgroup.WithContext(ctx)
	defer s.files.Close()
	if err := s.load(ctx); err != nil {
		return err
	}
	s.flock = &flock{schedd: s, ctx: ctx}
	admit := env.Guard.Admitting(rules())
	server := wire.NewServer(env.Keeper, func(ctx context.Context, method string) (context.Context, func(), error) {
		s.lastCall.Store(time.Now().UnixNano())
		return admit(ctx, method)
	}, append(s.reception.options(), wire.Hosts{Find: s.flock.find})...)
	wire.RegisterQueueServer(server, s)
	wire.RegisterClaimsServer(server, s)
	wire.RegisterWorkflowsServer(server, s)
	wire.RegisterEventsServer(server, eventService{schedd: s})
	wire.RegisterExplainerServer(server, explainer{schedd: s})
	wire.RegisterOverviewServer(server, s.overseer)
	wire.RegisterSpoolServer(server, s)
	wire.RegisterFlockServer(server, s.flock)
	wire.RegisterAccessServer(server, env.Guard)
	wire.RegisterManagerServer(server, slotsProxy{uplink: s.uplink})
	wire.RegisterAdminServer(server, adsProxy{uplink: s.uplink})
	wire.RegisterAttachServer(server, &switchboard{schedd: s})
	s.followReconfiguration(ctx)
	s.obey()
	env.OnScrape(s.measure)
	context.AfterFunc(ctx, server.Stop)
	if s.door, err = openDoor(ctx, env, server); err != nil {
		return err
	}
	if err := s.flock.resume(); err != nil {
		return err
	}
	s.uplink.Lost = func(error) { s.managerLost(ctx) }
	group.Go(func() error { return s.writer.run(ctx) })
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error { return s.uplink.Run(ctx, s.demand) })
	group.Go(func() error { return s.leaveWhenIdle(ctx) })
	group.Go(func() error { return s.keepStarter(ctx) })
	go s.removeOrphans(ctx)
	go s.keepPosted(ctx)
	if !env.Shared { // a personal pool is usually started for a job that is about to come
		s.files.Expect(env.Self)
	}
	env.Ready()
	return group.Wait()
}

func configure(env daemon.Env) (*schedd, error) {
	first, err := readSettings(env)
	s := &schedd{
		env: env, files: delegate.NewFiles(env.Reaper), uplink: daemon.NewUplink(env), recount: make(chan struct{}, 1),
		uploads: throttle.New(0), downloads: throttle.New(0), scripts: throttle.New(0), sweeps: throttle.New(1), reception: newReception(env.Logger),
	}
	s.use(first)
	s.lastCall.Store(time.Now().UnixNano())
	return s, err
}

func (s *schedd) load(ctx context.Context) error {
	q, began, jobs := queue.New(s.inForce().site), time.Now(), 0
	last, err := s.store.Load(func(record queue.Record) { q.Enter(record); jobs++ })
	if err == nil {
		err = s.store.Factories(q.Open)
	}
	if err != nil {
		return err
	}
	s.lastCluster.Store(int64(last))
	s.env.Logger.Info("queue loaded", "jobs", jobs, "took", time.Since(began))

	s.writer = newWriter(q, s.store, s.env.Logger)
	s.overseer = s.newOverseer(ctx)
	q.Reloaded(time.Now()) // only now, since what it changes is not committed
	s.writer.nextCluster = func() int { return int(s.lastCluster.Add(1)) }
	s.writer.removed = func(j *queue.Job) { s.removeDependants(ctx, j) }
	s.openGrid(ctx)
	if err := s.openSpool(ctx); err != nil {
		return err
	}
	return s.openOutbox(ctx)
}

// caller returns the Owner that a call acts as, or "" for a user of another domain.
func (s *schedd) caller(ctx context.Context) string { return access.CallerOf(ctx).Owner }

// accountOf returns the account in whose name an owner's files are read and written.
func (s *schedd) accountOf(owner string) (account.Account, error) {
	if !s.env.Shared {
		return s.env.Self, nil
	}
	user, err := s.env.Accounts.ByName(owner)
	if err == nil && user.System(s.inForce().firstUserUID) {
		err = fmt.Errorf("a shared pool runs no jobs of %s, a system account (its uid is %d); submit as an ordinary user", owner, user.UID)
	}
	return user, err
}

// leaveWhenIdle ends a pool that was started on demand, once nothing has been queued or asked for long.
func (s *schedd) leaveWhenIdle(ctx context.Context) error {
	for wait := s.inForce().idleTime; flow.Pause(ctx, wait); {
		wait = s.inForce().idleTime
		var busy time.Time
		if s.writer.do(ctx, func(t *turn) { busy = t.lastBusy() }) != nil {
			continue
		}
		if idle := min(time.Since(busy), time.Since(time.Unix(0, s.lastCall.Load()))); idle < wait {
			wait -= idle
		} else if _, err := os.Stat(s.env.Dirs.OnDemand()); err == nil && s.logs.Idle() && s.submitting.Load() == 0 {
			return daemon.ErrIdle
		}
	}
	return nil
}
