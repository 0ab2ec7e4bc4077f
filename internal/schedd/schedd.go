// Package schedd is the daemon that keeps the queue: the edge around package queue.
//
//	writer.go    the one goroutine that runs commands and commits them
//	submit.go    tools' requests; also query.go and act.go
//	workers.go   startds' connections
//	demand.go    the connection to the manager
package schedd

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type schedd struct {
	wire.UnimplementedQueueServer
	wire.UnimplementedClaimsServer

	env          daemon.Env
	site         queue.Site
	self         delegate.Account
	store        *store.Store
	logs         *logwriter.Writer
	writer       *writer
	lastCluster  atomic.Int64
	lastCall     atomic.Int64 // when a tool last called, in Unix nanoseconds
	submitting   atomic.Int64 // how many submits are under way
	maxPerSubmit int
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
	files := delegate.NewFiles(process.NewReaper())
	defer files.Close()
	if err := s.load(ctx, files); err != nil {
		return err
	}
	server := wire.NewServer(func(caller wire.Identity, method string) error {
		s.lastCall.Store(time.Now().UnixNano())
		return wire.OnlySelf(caller, method)
	})
	wire.RegisterQueueServer(server, s)
	wire.RegisterClaimsServer(server, s)
	context.AfterFunc(ctx, server.Stop)
	group.Go(func() error { return s.writer.run(ctx) })
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error { return s.requestSlots(ctx) })
	group.Go(func() error { return s.leaveWhenIdle(ctx) })
	env.Ready()
	return group.Wait()
}

func configure(env daemon.Env) (*schedd, error) {
	s := &schedd{env: env, self: delegate.Self()}
	s.lastCall.Store(time.Now().UnixNano())
	s.site = queue.Site{
		Name:    layout.DaemonName(env.Config.Get("SCHEDD_NAME"), s.self.Name, env.Host()),
		Address: env.Address(layout.Schedd), UIDDomain: env.Config.Get("UID_DOMAIN"),
	}
	interval, err := env.Config.Seconds("PERIODIC_EXPR_INTERVAL")
	if err != nil {
		return nil, err
	}
	s.site.PolicyInterval = max(interval, time.Second)
	limit, err := env.Config.Int("MAX_JOBS_PER_SUBMISSION")
	s.maxPerSubmit = int(limit)
	return s, err
}

func (s *schedd) load(ctx context.Context, files *delegate.Files) error {
	q, began, jobs := queue.New(s.site), time.Now(), 0
	last, err := s.store.Load(func(record queue.Record) { q.Enter(began, record); jobs++ })
	if err != nil {
		return err
	}
	s.lastCluster.Store(int64(last))
	q.Reloaded(time.Now())
	s.env.Logger.Info("queue loaded", "jobs", jobs, "took", time.Since(began))

	s.writer = newWriter(q, s.store, s.env.Logger)
	s.logs = logwriter.New(ctx, logwriter.Edges{
		Append: func(ctx context.Context, _ string, request *wire.AppendLog) (*wire.TaskReply, error) {
			return files.Do(ctx, s.self, &wire.Task{Task: &wire.Task_AppendLog{AppendLog: request}})
		},
		Load: s.store.Events, Delivered: s.writer.delivered, Logger: s.env.Logger,
	})
	s.writer.logs = s.logs
	err = s.store.Undelivered(func(entry logwriter.Entry, mark *wire.LogMark) {
		s.writer.lastEntry = entry.ID
		s.logs.Recover(entry, mark)
	})
	if err != nil {
		return fmt.Errorf("load undelivered events: %w", err)
	}
	return nil
}

// caller returns the Owner that a call acts as. A personal pool admits only its own user.
func (s *schedd) caller(context.Context) string { return s.self.Name }

// leaveWhenIdle ends a pool that was started on demand, once nothing has been queued or asked for long.
func (s *schedd) leaveWhenIdle(ctx context.Context) error {
	patience, err := s.env.Config.Seconds("ON_DEMAND_IDLE_TIME")
	if err != nil {
		return err
	}
	patience = max(patience, time.Second)
	for wait := patience; wire.Pause(ctx, wait); {
		var busy time.Time
		if err := s.writer.do(ctx, func(t *turn) { busy = t.lastBusy() }); err != nil {
			return err
		}
		if wait = patience - min(time.Since(busy), time.Since(time.Unix(0, s.lastCall.Load()))); wait > 0 {
			continue
		}
		wait = patience
		if _, err := os.Stat(s.env.Dirs.OnDemand()); err == nil && s.logs.Idle() && s.submitting.Load() == 0 {
			return daemon.ErrIdle
		}
	}
	return nil
}
