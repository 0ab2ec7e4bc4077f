package daemon

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An Uplink is a daemon's connection to its manager. On a machine that has joined from elsewhere,
// it also keeps the certificate renewed.
type Uplink struct {
	env   Env
	guest bool   // it is a schedd's, to a pool that it flocks to
	lock  string // under which the membership is changed
	// Lost, if set before [Uplink.Run], hears why each connection, or try at one, has ended.
	Lost      func(error)
	current   atomic.Pointer[grpc.ClientConn]
	trouble   atomic.Value // a string
	following following
}

var errOutOfReach = errors.New("the pool's manager is out of reach")

// NewUplink returns an uplink that is not connected yet.
func NewUplink(env Env) *Uplink { return &Uplink{env: env, lock: layout.RenewalLock} }

// NewGuestUplink returns an uplink to the manager of another pool, whose membership a keeper holds.
// It renews that under a lock of its own, so that no other pool can hold up this machine's renewals.
func NewGuestUplink(env Env, keeper *trust.Keeper, pool, lock string) *Uplink {
	env.Keeper, env.Logger = keeper, env.Logger.With("flock", pool)
	return &Uplink{env: env, guest: true, lock: lock}
}

// local reports whether a manager is on this machine, which then has its certificates from that.
func (u *Uplink) local() bool { return !u.guest && layout.Runs(u.env.Config, layout.Manager) }

// bySocket reports whether that manager is the only one.
func (u *Uplink) bySocket() bool { return u.local() && !layout.Candidate(u.env.Config) }

// Manager returns the manager, if there is a connection to it now.
func (u *Uplink) Manager() (wire.ManagerClient, error) { return service(u, wire.NewManagerClient) }

// Admin is [Uplink.Manager] for the ads that are not slots.
func (u *Uplink) Admin() (wire.AdminClient, error) { return service(u, wire.NewAdminClient) }

// Accountant is [Uplink.Manager] for the sharing of the pool.
func (u *Uplink) Accountant() (wire.AccountantClient, error) {
	return service(u, wire.NewAccountantClient)
}

// Leader is [Uplink.Manager] for a fellow candidate.
func (u *Uplink) Leader() (wire.LeaderClient, error) { return service(u, wire.NewLeaderClient) }

func service[Client any](u *Uplink, over func(grpc.ClientConnInterface) Client) (none Client, _ error) {
	conn := u.current.Load()
	if conn == nil {
		return none, u.outOfReach()
	}
	return over(conn), nil
}

// Run runs a session over each new connection, until the context ends or this machine is revoked. Beside the
// session, which may be nil, the daemon sends its ad and takes commands.
func (u *Uplink) Run(ctx context.Context, session func(context.Context, wire.ManagerClient) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	if u.env.name == layout.Startd {
		offset, _ := u.env.Config.Seconds("UPDATE_OFFSET") // the master has checked it
		flow.Pause(ctx, offset)
	}
	flow.Redial(ctx, func(ctx context.Context) error { return u.connect(ctx, session) }, func(err error) {
		u.following.note(err)
		if u.Lost != nil {
			u.Lost(err)
		}
		if status.Code(err) == status.Code(wire.ErrRevoked) {
			end(wire.ErrRevoked)
		} else if why := status.Convert(err).Message(); u.trouble.Swap(why) != why {
			u.env.Logger.Warn("no connection to the manager; trying again", "why", why)
		}
	})
	if cause := context.Cause(ctx); errors.Is(cause, wire.ErrRevoked) {
		return cause
	}
	return nil
}

// connect makes one connection, and returns why it has ended.
func (u *Uplink) connect(ctx context.Context, session func(context.Context, wire.ManagerClient) error) (err error) {
	conn, err := u.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if !u.local() {
		if err := u.keepCertified(ctx, conn); err != nil {
			return err
		}
	}
	if !u.bySocket() {
		// To the session it is a connection that has broken, like any other.
		followed, drop := context.WithCancelCause(ctx)
		context.AfterFunc(followed, func() { conn.Close() })
		defer func() { err = cmp.Or(context.Cause(followed), err); drop(nil) }()
		if err := u.follow(followed, conn, drop); err != nil {
			return err
		}
	}
	u.current.Store(conn)
	defer u.current.Store(nil)
	if session == nil {
		return u.env.attend(ctx, conn)
	}
	if !u.guest { // a guest shows no ad, and takes no command
		go flow.Redial(ctx, func(ctx context.Context) error { return u.env.attend(ctx, conn) }, func(error) {}) // the session reports the same
	}
	return session(ctx, wire.NewManagerClient(conn))
}

// Trouble returns why the last connection to the manager, or try at one, ended.
func (u *Uplink) Trouble() string {
	why, _ := u.trouble.Load().(string)
	return why
}

// Dial returns a connection of its own to the manager, in this machine's name.
func (u *Uplink) Dial(ctx context.Context) (*grpc.ClientConn, error) {
	if u.bySocket() {
		return wire.Dial(u.env.Dirs.Socket(layout.Manager))
	}
	membership, err := u.env.Keeper.Current()
	if err != nil {
		return nil, err
	}
	return wire.DialAs(ctx, membership, wire.Target{Addresses: membership.Managers, Role: trust.Manager})
}
