// Package master starts a machine's daemons, starts again any that ends, and stops them in order.
package master

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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

type master struct {
	wire.UnimplementedMasterServer
	dirs    layout.Dirs
	logger  *slog.Logger
	reaper  *process.Reaper
	stop    context.CancelCauseFunc
	stopped chan struct{}

	mu       sync.Mutex
	sessions map[int]bool // of the daemons that are alive
	scanner  process.Scanner

	reconfiguring sync.Mutex
	children      []*child
	stopping      bool
}

// Run supervises the daemons until the context ends or it is told to stop. It calls ready once they all serve.
func Run(ctx context.Context, cfg *config.Config, ready func() error) error {
	names, err := check(cfg)
	if err != nil {
		return err
	}
	m := &master{dirs: layout.Of(cfg), stopped: make(chan struct{}), sessions: map[int]bool{}}
	if err := m.dirs.Create(layout.Shared(cfg)); err != nil {
		return err
	}
	lock, err := process.Lock(ctx, m.dirs.LockFile(layout.Master), predecessorPatience)
	if errors.Is(err, process.ErrLocked) {
		return fmt.Errorf("%w for %s; stop it with `kuntur down`", ErrRunning, m.dirs.Lock)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	file, err := m.openLog(layout.Master)
	if err != nil {
		return err
	}
	log := daemon.NewLogFile(file)
	defer log.Close()
	if err := log.Rotate(cfg, "MASTER", file.Name()); err != nil {
		return err
	}
	m.logger = daemon.NewLogger(log)
	for _, warning := range Warnings(cfg) {
		m.logger.Warn(warning.Error())
	}
	return m.serve(ctx, names, ready)
}

func (m *master) serve(ctx context.Context, names []string, ready func() error) error {
	ctx, m.stop = context.WithCancelCause(ctx)
	defer m.stop(nil)
	if err := process.AdoptOrphans(); err != nil {
		return err
	}
	m.reaper = process.NewReaper()
	listener, err := wire.Listen(m.dirs.Socket(layout.Master))
	if err != nil {
		return err
	}
	server := wire.NewServer(nil, onlySelf)
	wire.RegisterMasterServer(server, m)
	// Before any daemon starts: one that inherited nohup's deafness to the signal would pass it on to jobs.
	hangUp := make(chan os.Signal, 1)
	signal.Notify(hangUp, syscall.SIGHUP)
	m.spareEarlierChildren()
	for _, name := range names {
		m.children = append(m.children, m.supervise(name))
	}
	m.reconfiguring.Lock() // until the daemons have answered their start
	go func() { m.stop(server.Serve(listener)) }()
	go m.reconfigureOn(ctx, hangUp)
	err = awaitReady(ctx, m.children)
	m.reconfiguring.Unlock()
	if err == nil && ctx.Err() == nil {
		err = ready()
	}
	if err == nil {
		m.logger.Info("serving", "daemons", names, "pid", os.Getpid())
		<-ctx.Done()
	}
	m.logger.Info("stopping", "why", errors.Join(err, context.Cause(ctx)))
	m.reconfiguring.Lock()
	m.stopping = true
	m.reconfiguring.Unlock()
	for _, c := range m.children {
		c.stop()
	}
	close(m.stopped)
	// The answer to Stop is let out, but no client gets to keep the master alive.
	defer time.AfterFunc(time.Second, server.Stop).Stop()
	server.GracefulStop()
	if errors.Is(context.Cause(ctx), wire.ErrRevoked) {
		return errors.New(status.Convert(wire.ErrRevoked).Message())
	}
	return err
}

func awaitReady(ctx context.Context, children []*child) error {
	for _, c := range children {
		select {
		case err := <-c.started:
			if err != nil {
				return err
			}
		case <-ctx.Done():
		}
	}
	return nil
}

// Stop ends the daemons and the master.
func (m *master) Stop(ctx context.Context, _ *wire.Empty) (*wire.Empty, error) {
	m.stop(errors.New("told to stop"))
	select {
	case <-m.stopped:
		return &wire.Empty{}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// StartStarter adds the daemon that runs local jobs, unless it is there.
func (m *master) StartStarter(context.Context, *wire.Empty) (*wire.Empty, error) {
	m.reconfiguring.Lock()
	defer m.reconfiguring.Unlock()
	if !m.stopping && m.children[0].name != layout.Starter {
		m.children = slices.Insert(m.children, 0, m.supervise(layout.Starter)) // to be stopped before its schedd
	}
	return &wire.Empty{}, nil
}

// Reconfigure has the daemons read again who may do what. A configuration that is broken changes nothing.
func (m *master) Reconfigure(ctx context.Context, _ *wire.Empty) (*wire.Empty, error) {
	m.reconfiguring.Lock()
	defer m.reconfiguring.Unlock()
	_, err := daemon.ReloadPolicy(m.reaper, config.Options{Subsystem: "MASTER"})
	for _, c := range m.children {
		if err == nil {
			err = c.reconfigure(ctx)
		}
	}
	if err != nil {
		m.logger.Error("the configuration is refused, and the old one stays", "error", err)
		return nil, status.Errorf(codes.FailedPrecondition, "the configuration is refused, and the old one stays:\n%v", err)
	}
	return &wire.Empty{}, nil
}

func (m *master) reconfigureOn(ctx context.Context, hangUp <-chan os.Signal) {
	for range hangUp {
		_, _ = m.Reconfigure(ctx, nil) // it has logged the error
	}
}

func onlySelf(ctx context.Context, _ string) (context.Context, func(), error) {
	if wire.ProofOf(ctx).UID != os.Getuid() {
		return nil, nil, status.Errorf(codes.PermissionDenied, "only the user who started this pool (uid %d) may do that", os.Getuid())
	}
	return ctx, func() {}, nil
}

func (m *master) openLog(name string) (*os.File, error) {
	return os.OpenFile(m.dirs.LogFile(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}
