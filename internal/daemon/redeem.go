package daemon

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An Admission is what an invitation gives.
type Admission struct {
	*trust.Membership
	Manager   string // the name of the machine that answered
	PoolOwner string // the account of a personal pool
}

// Redeem asks the manager for a certificate. The key is made here, and never leaves.
func Redeem(ctx context.Context, invitation trust.Invitation, request *wire.JoinRequest) (*Admission, error) {
	const patience = 3 * time.Second // for a manager that is being restarted
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	if request.PublicKey, err = x509.MarshalPKIXPublicKey(public); err != nil {
		return nil, err
	}
	a := &Admission{Membership: &trust.Membership{Key: key, Managers: invitation.Addresses}}
	for began := time.Now(); ; {
		granted, err := a.ask(ctx, invitation, request)
		if err == nil {
			a.PoolOwner = granted.PoolOwner
			a.Certificate, err = trust.ParseCertificate(granted.Der)
			return a, err
		}
		if status.Code(err) != codes.Unavailable || time.Since(began) > patience {
			return nil, errors.New(status.Convert(err).Message())
		}
		if !flow.Pause(ctx, 200*time.Millisecond) {
			return nil, fmt.Errorf("%s (%w)", status.Convert(err).Message(), ctx.Err())
		}
	}
}

func (a *Admission) ask(ctx context.Context, invitation trust.Invitation, request *wire.JoinRequest) (*wire.Certificate, error) {
	where := strings.Join(invitation.Addresses, " or ")
	conn, authority, err := wire.Reach(ctx, wire.Target{Addresses: invitation.Addresses, Pins: []trust.Pin{invitation.Pin}, Role: trust.Manager})
	if errors.As(err, new(wire.Impostor)) {
		return nil, fmt.Errorf("what answers at %s is not the manager that made this token: %w", where, err)
	} else if err != nil {
		return nil, status.Errorf(codes.Unavailable, "cannot reach the pool's manager at %s: %v; is it running, and its port open?", where, err)
	}
	a.Authority, a.Manager = trust.Certificate{Certificate: authority}, conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName
	client, err := wire.Over(conn, "")
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return wire.NewAuthorityClient(client).Join(ctx, request)
}
