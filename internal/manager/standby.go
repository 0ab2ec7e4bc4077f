package manager

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A gate is a listener whose connections go elsewhere until it is opened.
type gate struct {
	net.Listener
	isOpen   atomic.Bool
	admitted chan net.Conn
}

func newGate(ctx context.Context, listener net.Listener, divert func(net.Conn)) *gate {
	g := &gate{Listener: listener, admitted: make(chan net.Conn)}
	go func() {
		defer close(g.admitted)
		for ctx.Err() == nil {
			switch conn, err := listener.Accept(); {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				flow.Pause(ctx, 50*time.Millisecond) // for some descriptors to be closed
			case g.isOpen.Load():
				g.admitted <- conn
			default:
				go divert(conn)
			}
		}
	}()
	return g
}

func (g *gate) open() { g.isOpen.Store(true) }

func (g *gate) Accept() (net.Conn, error) {
	if conn, more := <-g.admitted; more {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// A link is a candidate's connection to the leader, which may be itself.
type link struct {
	leader wire.LeaderClient // nil while there is none
	since  time.Time         // when that began
}

// follow keeps the link, as any daemon keeps its own. It fails only if this machine is revoked.
func (c *candidate) follow(ctx context.Context) error {
	uplink := daemon.NewUplink(c.env)
	return uplink.Run(ctx, func(ctx context.Context, _ wire.ManagerClient) error {
		leader, err := uplink.Leader()
		if err != nil {
			return err
		}
		ctx, end := context.WithCancelCause(ctx)
		defer end(nil)
		go func() { // only a call that lasts shows when the connection ends
			beats, err := leader.Follow(ctx, &wire.Empty{})
			for err == nil {
				_, err = beats.Recv()
			}
			end(err)
		}()
		c.link.Set(link{leader: leader})
		defer func() { c.link.Set(link{since: time.Now()}) }()
		for {
			lost, changed := c.archive.lost.Get()
			candidature := &wire.Candidature{Addresses: c.addresses}
			if lost != nil {
				candidature.Lost, _ = json.Marshal(lost) // it came from JSON
			}
			var again <-chan time.Time
			if _, err := leader.Stand(ctx, candidature); err != nil && ctx.Err() == nil {
				c.env.Logger.Warn("the leader has not taken note of this candidate", "why", status.Convert(err).Message())
				again = time.After(c.lease)
			}
			select {
			case <-changed:
			case <-again:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	})
}

// forward carries a connection from a tool on this machine to the leader, with this candidate's word for whose it is.
func (c *candidate) forward(ctx context.Context, conn net.Conn, accountOf func(net.Conn) (string, error), refusers refusers) {
	leader := c.awaitLeader(ctx)
	if leader == nil {
		refusers.leaderless.Adopt(conn, wire.Proof{})
		return
	}
	name, err := accountOf(conn)
	if err != nil {
		c.env.Logger.Warn("a caller is not passed on to the leader", "why", err)
		refusers.nameless.Adopt(conn, wire.Proof{})
		return
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(ctx, "account-bin", name))
	defer cancel()
	stream, err := leader.Forward(ctx)
	if err != nil {
		return // the tool tries again
	}
	go func() {
		defer cancel()
		_ = wire.Pump(&wire.Parcels{Stream: stream}, conn) // either end sees the other close
	}()
	_ = wire.Pump(conn, &wire.Parcels{Stream: stream})
}

func (c *candidate) accountOf(conn net.Conn) (string, error) {
	uid, err := wire.LocalUID(conn)
	if err != nil || uid == c.env.Self.UID {
		return "", err
	}
	found, err := c.env.Accounts.ByUID(uid)
	return found.Name, err
}

// awaitLeader returns nil once there has been none for longer than a failover takes.
func (c *candidate) awaitLeader(ctx context.Context) wire.LeaderClient {
	for {
		current, changed := c.link.Get()
		if current.leader != nil {
			return current.leader
		}
		select {
		case <-changed:
		case <-time.After(time.Until(current.since.Add(2 * c.lease))):
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// refusers are the ways to servers that answer every call with why it is not passed on.
type refusers struct{ leaderless, nameless wire.Inside }

func (c *candidate) newRefusers(ctx context.Context) refusers {
	return refusers{
		leaderless: newRefuser(ctx, func() error {
			notice, _ := c.notices.Get()
			return status.Error(codes.FailedPrecondition, notice.Error())
		}),
		nameless: newRefuser(ctx, func() error {
			return refuse("this machine has no account for your uid, so its manager, which stands by, cannot tell the leader who you are; use an account that it has")
		}),
	}
}

func newRefuser(ctx context.Context, why func() error) wire.Inside {
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return why() }))
	context.AfterFunc(ctx, server.Stop)
	return wire.NewInside(ctx, server)
}
