package daemon

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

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
	turn, err := process.Lock(ctx, u.env.Dirs.LockFile(u.lock), time.Minute) // the master and its daemon both look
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
