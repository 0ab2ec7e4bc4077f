// Package manager is the daemon that knows the whole pool: HTCondor's collector and negotiator in one.
//
//	machines.go    startds' streams, and queries of their slots
//	schedds.go     schedds' streams
//	matching.go    the edge around package negotiator
//
// It stores nothing. A machine or a schedd is in the pool for as long as its stream is open, and no
// running job depends on the manager.
package manager

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type manager struct {
	wire.UnimplementedManagerServer
	logger *slog.Logger
	wake   chan struct{} // something has changed that may allow a match

	mu          sync.Mutex
	machines    map[string]*machine
	schedds     map[string]*schedd
	significant match.Names // the job attributes that any machine has mentioned
	lastGrant   uint64
}

// Run serves until the context ends.
func Run(ctx context.Context, env daemon.Env) error {
	listener, err := wire.Listen(env.Dirs.Socket(layout.Manager))
	if err != nil {
		return err
	}
	m := &manager{
		logger: env.Logger, wake: make(chan struct{}, 1), machines: map[string]*machine{}, schedds: map[string]*schedd{},
		significant: match.Names{},
		// Ids go on from the time, so that no grant of an earlier manager's is taken for one of these.
		lastGrant: uint64(time.Now().UnixMicro()),
	}
	server := wire.NewServer(wire.OnlySelf)
	wire.RegisterManagerServer(server, m)
	context.AfterFunc(ctx, server.Stop)
	go m.keepMatching(ctx)
	env.Ready()
	return server.Serve(listener)
}

// converse sends a stream's mail while passing what it receives to hear, until either fails or it is ended.
func converse[In, Out any](ctx context.Context, end context.CancelCauseFunc, stream interface {
	Recv() (*In, error)
	Send(*Out) error
}, mail *wire.Mailbox[*Out], hear func(*In) error) error {
	go func() { end(mail.Drain(ctx, wire.OneByOne(stream.Send))) }()
	go func() {
		for {
			message, err := stream.Recv()
			if err == nil {
				err = hear(message)
			}
			if err != nil {
				end(err)
				return
			}
		}
	}()
	<-ctx.Done()
	return context.Cause(ctx)
}
