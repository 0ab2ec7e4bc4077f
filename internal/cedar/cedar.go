// Package cedar serves HTCondor's wire protocol to stock tools and bindings. It is only a translation: each command becomes calls of
// the daemon's own services, made inside the process in the caller's name, so the same rules admit and refuse them. Start at [Beside].
//
//	cedar.go      a connection, from its first byte to its end; quota.go bounds their number
//	commands.go   the commands that are served; literals.go, the ads in which clients ask
//	handshake.go  how a client says what it wants, and gets a key
//	fs.go         how one on this machine proves who it is; token.go, how one with a token does
//	jobs.go       queries of the queue; also groups.go, history.go and, for all queries, listing.go
//	collector.go  those of the pool's ads; config.go, of a daemon's configuration
//	act.go        holding, releasing and removing
//	qmgmt.go      a transaction on the queue; submit.go, factory.go, program.go, edit.go and getters.go have its calls
//	spool.go      files that come after a submit; retrieve.go, those that go back
//	unserved.go   the names of the other commands
//
// Package stream has the messages, and package files the dialogue of a transfer.
// No security session outlasts its connection, so a restart confuses no client.
package cedar

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// What a peer gets until it has proved who it is.
	strangerTime, strangerBytes = 10 * time.Second, 64 << 10
	// How many may be at that stage, in all and from one address. Others are hung up on.
	maxStrangers, strangersFromOne = 1024, 256
	// A command may hold much memory, so a user has only so many under way. Others wait, but less long than their clients would.
	commandsOfOne, turnPatience = 32, 15 * time.Second
	// patience bounds each later wait. A script may well compute between two steps of a submit.
	patience = 20 * time.Minute
)

// Beside returns a daemon that also speaks this protocol on its port.
func Beside(name string, run func(context.Context, daemon.Env) error) func(context.Context, daemon.Env) error {
	return func(ctx context.Context, env daemon.Env) error {
		s := newServer(name, env)
		env.Translate = s.serve
		return run(ctx, env)
	}
}

type server struct {
	daemon     string
	env        daemon.Env
	strangers  *quota // all under one key
	addresses  *quota
	users      *quota
	complaints *rate.Limiter // keeps strangers from filling the log
}

func newServer(name string, env daemon.Env) *server {
	const burst = 20
	return &server{
		daemon: name, env: env, complaints: rate.NewLimiter(rate.Every(time.Second), burst),
		strangers: newQuota(maxStrangers), addresses: newQuota(strangersFromOne), users: newQuota(commandsOfOne),
	}
}

// A call is one command of a client that has proved who it is.
type call struct {
	*stream.Stream
	env    daemon.Env
	logger *slog.Logger
	// services are those of this daemon, as the client may use them.
	services *grpc.ClientConn
	number   int64
	user     string // name@domain
}

// whileAwaited returns a context that ends if the client hangs up, for long work whose answer it waits for. Nothing may be read until stop.
func (c *call) whileAwaited(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	unwatch := c.Watch(func() { cancel(errors.New("the client has gone")) })
	return ctx, func() { unwatch(); cancel(nil) }
}

// plain returns a service's error without gRPC's words around it.
func plain(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(status.Convert(err).Message())
}

func (s *server) serve(ctx context.Context, conn net.Conn, inside wire.Inside) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { conn.Close() })
	c := &call{Stream: stream.New(conn), env: s.env, logger: s.env.Logger.With("from", conn.RemoteAddr())}
	defer func() { // nothing here holds the queue's state, so a fault need cost only its own client
		if fault := recover(); fault != nil {
			c.logger.Error("an HTCondor client's command met a fault in Kuntur", "command", nameOf(c.number), "fault", fault, "stack", string(debug.Stack()))
		}
	}()
	overdue := time.AfterFunc(strangerTime, end)
	greeting, err := s.receive(ctx, c, conn)
	overdue.Stop()
	if err != nil {
		if _ = c.Flush(); !errors.Is(err, io.EOF) && s.complaints.Allow() {
			c.logger.Warn("an HTCondor client was turned away", "command", nameOf(c.number), "why", err)
		}
		return
	}
	if c.services, err = inside.Dial(greeting.proof); err != nil {
		return
	}
	defer c.services.Close()
	c.Patience, c.Allowance = patience, stream.Unlimited
	if err := cmp.Or(s.obey(ctx, c, greeting), c.Flush()); err != nil && !errors.Is(err, io.EOF) && ctx.Err() == nil {
		c.logger.Warn("an HTCondor client's command failed", "command", nameOf(c.number), "user", c.user, "why", status.Convert(err).Message())
	}
}

// receive is [server.greet] within a stranger's limits.
func (s *server) receive(ctx context.Context, c *call, conn net.Conn) (greeting, error) {
	host, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	for q, key := range map[*quota]string{s.addresses: host, s.strangers: ""} {
		leave := q.takeNow(key)
		if leave == nil {
			return greeting{}, errors.New("too many connections have yet to say who they are")
		}
		defer leave()
	}
	c.Allowance = strangerBytes
	return s.greet(ctx, c, conn)
}
