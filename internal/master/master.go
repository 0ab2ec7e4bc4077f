// Package master starts a machine's daemons, starts again any that ends, and stops them in order.
//
//	master.go       its own life, and its socket
//	child.go        one daemon's; roster.go, which of them run; metrics.go, the same for Prometheus
//	orders.go       condor_on, condor_off and condor_restart
//	check.go        whether a configuration will do
//	reconfigure.go  a new one, for all the daemons or none
//	binary.go       a new program
//
// Only the master reads the configuration's files. It hands each daemon a copy of what it last accepted.
package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// predecessorPatience covers a master that is just leaving.
const predecessorPatience = 3 * time.Second

// ErrRunning says that the directories have a master.
var ErrRunning = errors.New("a master is already running")

// A Succession is what a master that restarts leaves to the next.
type Succession struct {
	Resumed   bool `json:"-"` // the master that leaves it, or has inherited it, is not the first
	Program   string
	Installed string   // where a new version would appear
	Socket    *os.File `json:"-"` // on which tools wait in line meanwhile; nil on Windows
	On, Off   []string // the roles of DAEMON_LIST that stay so, whatever START_DAEMONS says
}

func (*Succession) Error() string { return "to restart" }

type master struct {
	wire.UnimplementedMasterServer
	wire.UnimplementedAdminServer
	env      daemon.Env
	logger   *slog.Logger
	reaper   *process.Reaper
	binary   binary
	settings atomic.Pointer[settings]
	retuned  chan struct{} // has a token when those have been read again
	end      context.CancelCauseFunc
	stopped  chan struct{}

	mu       sync.Mutex
	sessions map[int]bool // of the daemons that are alive
	scanner  process.Scanner

	changing        sync.Mutex // the configuration; it is taken before the roster
	accepted, first plan

	roster        sync.Mutex
	children      map[string]*child
	wanted        map[string]bool
	negotiatorOff bool
	starterAsked  bool // for, which a schedd does only once
	leaving       *departure
}

// Run supervises the daemons until the context ends or it is told to stop. It calls ready once they all serve.
// If it is told to restart, the error is a [*Succession].
func Run(ctx context.Context, cfg *config.Config, inherited Succession, ready func() error) error {
	accepted, problems := survey(cfg)
	if err := problems.Err(); err != nil {
		return err
	}
	dirs := layout.Of(cfg)
	if err := dirs.Create(layout.Shared(cfg)); err != nil {
		return err
	}
	lock, err := process.Lock(ctx, dirs.LockFile(layout.Master), predecessorPatience)
	if errors.Is(err, process.ErrLocked) {
		return fmt.Errorf("%w for %s; stop it with `kuntur down`", ErrRunning, dirs.Lock)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	file, err := daemon.OpenLog(dirs.LogFile(layout.Master))
	if err != nil {
		return err
	}
	log := daemon.NewLogFile(file)
	defer log.Close()
	if err := process.AdoptOrphans(); err != nil {
		return err
	}
	m := &master{
		reaper: process.NewReaper(), logger: log.Logger(), retuned: make(chan struct{}, 1), stopped: make(chan struct{}), sessions: map[int]bool{},
		accepted: accepted, first: maps.Clone(accepted), children: map[string]*child{}, wanted: map[string]bool{},
	}
	if err := m.open(accepted[layout.Master], log, inherited.Installed); err != nil {
		return err
	}
	listener, err := listen(dirs.Socket(layout.Master), inherited.Socket)
	if err != nil {
		return err
	}
	return m.serve(ctx, listener, inherited, ready)
}

func (m *master) open(cfg *config.Config, log *daemon.LogFile, installed string) (err error) {
	if m.env, err = daemon.Open(layout.Master, cfg, log, m.reaper); err != nil {
		return err
	}
	if m.binary, err = findBinary(m.env.Dirs); err != nil {
		return err
	}
	m.binary.installed = cmp.Or(installed, m.binary.installed)
	apply, err := m.retune(cfg)
	apply()
	m.env.OnReconfigure(m.retune)
	m.env.Handle(wire.VerbOn, access.Administrator, m.on)
	m.env.Handle(wire.VerbOff, access.Administrator, m.off)
	m.env.Handle(wire.VerbRestart, access.Administrator, m.restart)
	m.env.Handle(wire.VerbReconfigure, access.Administrator, m.reconfigure)
	m.env.Handle(wire.VerbReadiness, access.Read, m.tellReadiness)
	m.env.OnScrape(m.measure)
	for _, warning := range Warnings(cfg) {
		m.logger.Warn(warning.Error())
	}
	return err
}

func listen(path string, inherited *os.File) (net.Listener, error) {
	if inherited != nil {
		defer inherited.Close()
		if listener, err := net.FileListener(inherited); err == nil && listener.Addr().String() == path {
			return listener, nil
		} else if err == nil {
			listener.Close() // RUN has changed
		}
	}
	return wire.Listen(path)
}

func (m *master) serve(ctx context.Context, listener net.Listener, inherited Succession, ready func() error) error {
	ctx, m.end = context.WithCancelCause(ctx)
	defer m.end(nil)
	server := wire.NewServer(nil, m.admit())
	wire.RegisterMasterServer(server, m)
	wire.RegisterAdminServer(server, m)
	// Before any daemon starts: one that inherited nohup's deafness to the signal would pass it on to jobs.
	hangUp := make(chan os.Signal, 1)
	signal.Notify(hangUp, syscall.SIGHUP)
	m.spareEarlierChildren()
	first := m.begin(inherited)
	go func() { m.end(server.Serve(listener)) }()
	go m.reconfigureOn(ctx, hangUp)
	go m.watchBinary(ctx)
	connect := sync.OnceFunc(func() {
		go func() { m.end(daemon.NewUplink(m.env).Run(ctx, nil)) }()
	})
	err := awaitReady(ctx, first, connect)
	if inherited.Resumed {
		err = nil // nobody is there to hear of it, and with no master nobody could mend it from afar
	}
	if err == nil {
		connect()
	}
	if err == nil && ctx.Err() == nil {
		err = ready()
	}
	if err == nil {
		m.logger.Info("serving", "daemons", m.env.Config.Get("DAEMON_LIST"), "pid", os.Getpid())
		<-ctx.Done()
	}
	cause, manner := context.Cause(ctx), daemon.Prompt
	m.logger.Info("stopping", "why", errors.Join(err, cause))
	if errors.Is(cause, wire.ErrRevoked) {
		manner, err = daemon.Fast, errors.New(status.Convert(wire.ErrRevoked).Message())
	}
	m.change(func() { m.leaving = &departure{} })
	<-m.halt(stopOrder, way{manner: manner})
	close(m.stopped)
	if next, ok := errors.AsType[*Succession](cause); ok {
		next.Resumed, err = inherited.Resumed, nil
		if socket, ok := listener.(*net.UnixListener); ok {
			next.Socket, err = socket.File()
		}
		err = cmp.Or(err, error(next))
	}
	// The answer to Stop is let out, but no client gets to keep the master alive.
	defer time.AfterFunc(time.Second, server.Stop).Stop()
	server.GracefulStop()
	return err
}

// awaitReady returns when the first daemons serve. It calls connect before it waits for any but the manager.
func awaitReady(ctx context.Context, children []*child, connect func()) error {
	for _, c := range slices.Backward(children) {
		if c.name != layout.Manager {
			connect()
		}
		select {
		case err := <-c.started:
			if err != nil {
				return err
			}
		case <-c.ended:
		case <-ctx.Done():
		}
	}
	return nil
}

func (m *master) admit() wire.Admit {
	guarded := m.env.Guard.Admitting(map[string]access.Rule{wire.Admin_Send_FullMethodName: access.Needs(access.Read)})
	return func(ctx context.Context, method string) (context.Context, func(), error) {
		switch {
		case method == wire.Admin_Send_FullMethodName:
			return guarded(ctx, method)
		case wire.ProofOf(ctx).UID != os.Getuid():
			return nil, nil, status.Errorf(codes.PermissionDenied, "only the user who started this pool (uid %d) may do that", os.Getuid())
		}
		return ctx, func() {}, nil
	}
}

// Stop ends the daemons and the master.
func (m *master) Stop(ctx context.Context, _ *wire.Empty) (*wire.Empty, error) {
	m.end(errors.New("told to stop"))
	select {
	case <-m.stopped:
		return &wire.Empty{}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// StartStarter adds the daemon that runs local jobs, unless it is there.
func (m *master) StartStarter(context.Context, *wire.Empty) (*wire.Empty, error) {
	m.change(func() {
		m.starterAsked = true
		m.wanted[layout.Starter] = m.wanted[layout.Starter] || m.wanted[layout.Schedd]
	})
	return &wire.Empty{}, nil
}

// Send carries a tool's command to one of this machine's daemons, with no need of the manager.
func (m *master) Send(dispatch *wire.Dispatch, stream grpc.ServerStreamingServer[wire.Answers]) error {
	ctx, command := stream.Context(), dispatch.Command
	if command == nil {
		return status.Error(codes.InvalidArgument, "there is no command")
	}
	command.Sender = m.env.Guard.Vouch(access.CallerOf(ctx), true)
	if dispatch.Daemon == layout.Master {
		return stream.Send(&wire.Answers{Answers: []*wire.Answer{m.env.Obey(ctx, command)}})
	}
	line, err := m.lineTo(dispatch.Daemon)
	if err != nil {
		return err
	}
	answer, err := line.Ask(ctx, command)
	if err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	return stream.Send(&wire.Answers{Answers: []*wire.Answer{answer}})
}
