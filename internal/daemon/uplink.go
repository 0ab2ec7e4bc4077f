package daemon

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An Uplink is a daemon's connection to its manager. On a machine that has joined from elsewhere,
// it also keeps the certificate renewed.
type Uplink struct {
	env   Env
	guest *guest // nil for the uplink to the machine's own pool
	// Lost, if set before [Uplink.Run], hears why each connection, or try at one, has ended.
	Lost      func(error)
	current   atomic.Pointer[grpc.ClientConn]
	trouble   atomic.Value // a string
	following following
}

var errOutOfReach = errors.New("the pool's manager is out of reach")

// NewUplink returns an uplink that is not connected yet.
func NewUplink(env Env) *Uplink { return &Uplink{env: env} }

// Manager returns the manager, if there is a connection to it now.
func (u *Uplink) Manager() (wire.ManagerClient, error) {
	conn := u.current.Load()
	if conn == nil {
		return nil, u.outOfReach()
	}
	return wire.NewManagerClient(conn), nil
}

// Admin is [Uplink.Manager] for the ads that are not slots.
func (u *Uplink) Admin() (wire.AdminClient, error) {
	conn := u.current.Load()
	if conn == nil {
		return nil, u.outOfReach()
	}
	return wire.NewAdminClient(conn), nil
}

// Accountant is [Uplink.Manager] for the sharing of the pool.
func (u *Uplink) Accountant() (wire.AccountantClient, error) {
	conn := u.current.Load()
	if conn == nil {
		return nil, u.outOfReach()
	}
	return wire.NewAccountantClient(conn), nil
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
	flow.Redial(ctx, func(ctx context.Context) (err error) {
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
		if u.guest == nil { // a guest shows no ad, and takes no command
			go flow.Redial(ctx, func(ctx context.Context) error { return u.env.attend(ctx, conn) }, func(error) {}) // the session reports the same
		}
		return session(ctx, wire.NewManagerClient(conn))
	}, func(err error) {
		if u.following.note(err); u.Lost != nil {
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

// keepCertified renews the certificate when it is due, now and for as long as the context lasts. The connection
// stays, since it may carry the relay, unless it was made with a certificate that may have expired.
func (u *Uplink) keepCertified(ctx context.Context, conn *grpc.ClientConn) error {
	wait, err := u.renewIfDue(ctx, conn)
	if err != nil || wait == 0 {
		return cmp.Or(err, errors.New("the certificate has been renewed"))
	}
	go func() {
		// A timer stands still while the machine sleeps, so the date is looked at again each hour.
		for err == nil && flow.Pause(ctx, min(wait, time.Hour)) {
			wait, err = u.renewIfDue(ctx, conn)
		}
		conn.Close() // the next connection tries again, and reports a failure
	}()
	return nil
}

// renewIfDue returns how long it is until the certificate is due, or else renews it.
func (u *Uplink) renewIfDue(ctx context.Context, conn *grpc.ClientConn) (wait time.Duration, _ error) {
	turn, err := process.Lock(ctx, u.env.Dirs.LockFile(u.renewalLock()), time.Minute) // the master and its daemon both look
	if err != nil {
		return 0, err
	}
	defer turn.Close()
	membership, err := u.env.Keeper.Current()
	if err != nil {
		return 0, err
	}
	if wait := time.Until(membership.Certificate.RenewAt()); wait > 0 {
		return wait, nil
	}
	err = u.renew(ctx, conn, *membership)
	if left := time.Until(membership.Certificate.NotAfter); err != nil && left > 0 && status.Code(err) != status.Code(wire.ErrRevoked) {
		u.env.Logger.Warn("cannot renew this machine's certificate yet", "expires", membership.Certificate.NotAfter, "error", err)
		return min(left/4+time.Second, time.Hour), nil
	}
	return 0, err
}

func (u *Uplink) renew(ctx context.Context, conn *grpc.ClientConn, membership trust.Membership) error {
	renewed, err := wire.NewAuthorityClient(conn).Renew(ctx, &wire.Empty{})
	if err != nil {
		return err
	}
	if membership.Certificate, err = trust.ParseCertificate(renewed.Der); err != nil {
		return err
	}
	if time.Now().After(membership.Certificate.RenewAt()) {
		return errors.New("a new certificate is already old by this machine's clock, which must be ahead of the manager's")
	}
	return u.env.Keeper.Save(&membership)
}
