// Package master starts a machine's daemons, starts again any that ends, and stops them in order.
package master

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// predecessorPatience covers a master that is just leaving.
const predecessorPatience = 3 * time.Second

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
}

// Run supervises the daemons until the context ends or it is told to stop. It calls ready once they all serve.
func Run(ctx context.Context, cfg *config.Config, ready func() error) error {
	if err := cfg.Check().Err(); err != nil {
		return err
	}
	names, err := daemonsOf(cfg.List("DAEMON_LIST"))
	if err != nil {
		return err
	}
	m := &master{dirs: layout.Of(cfg), stopped: make(chan struct{}), sessions: map[int]bool{}}
	if err := m.dirs.Create(); err != nil {
		return err
	}
	lock, err := process.Lock(ctx, m.dirs.LockFile(layout.Master), predecessorPatience)
	if errors.Is(err, process.ErrLocked) {
		return fmt.Errorf("a master is already running for %s; stop it with `kuntur down`", m.dirs.Lock)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	log, err := m.openLog(layout.Master)
	if err != nil {
		return err
	}
	defer log.Close()
	m.logger = daemon.NewLogger(log)
	for _, warning := range cfg.Warnings() {
		m.logger.Warn(warning.Error())
	}
	return m.serve(ctx, names, ready)
}

// daemonsOf returns the daemons that play the listed roles, in the order in which they are stopped:
// the startd first, so that the schedd hears how its jobs ended.
func daemonsOf(roles []string) ([]string, error) {
	var wanted []string
	for _, role := range roles {
		switch strings.ToUpper(role) {
		case "MASTER", "SHARED_PORT":
		case "COLLECTOR", "NEGOTIATOR":
			wanted = append(wanted, layout.Manager)
		case "SCHEDD":
			wanted = append(wanted, layout.Schedd)
		case "STARTD":
			wanted = append(wanted, layout.Startd)
		default:
			return nil, fmt.Errorf("DAEMON_LIST names %s, which Kuntur does not have; it has MASTER, COLLECTOR, NEGOTIATOR, SCHEDD and STARTD", role)
		}
	}
	all := []string{layout.Startd, layout.Schedd, layout.Manager}
	return slices.DeleteFunc(all, func(name string) bool { return !slices.Contains(wanted, name) }), nil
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
	server := wire.NewServer(wire.OnlySelf)
	wire.RegisterMasterServer(server, m)
	go func() { m.stop(server.Serve(listener)) }()

	var children []*child
	for _, name := range names {
		children = append(children, m.supervise(name))
	}
	if err = awaitReady(ctx, children); err == nil {
		err = ready()
	}
	if err == nil {
		m.logger.Info("serving", "daemons", names, "pid", os.Getpid())
		<-ctx.Done()
	}
	m.logger.Info("stopping", "why", errors.Join(err, context.Cause(ctx)))
	for _, c := range children {
		c.stop()
	}
	close(m.stopped)
	// The answer to Stop is let out, but no client gets to keep the master alive.
	defer time.AfterFunc(time.Second, server.Stop).Stop()
	server.GracefulStop()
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
func (m *master) Stop(ctx context.Context, _ *wire.StopRequest) (*wire.StopReply, error) {
	m.stop(errors.New("told to stop"))
	select {
	case <-m.stopped:
		return &wire.StopReply{}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (m *master) openLog(name string) (*os.File, error) {
	return os.OpenFile(m.dirs.LogFile(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
}
