package join

import (
	"context"
	"crypto/ed25519"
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

// patience covers a manager that is being restarted.
const patience = 3 * time.Second

// apply asks the manager for a certificate. The key is made here, and never leaves.
func apply(ctx context.Context, invitation trust.Invitation, request *wire.JoinRequest) (_ *trust.Membership, poolOwner string, _ error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, "", err
	}
	if request.PublicKey, err = x509.MarshalPKIXPublicKey(public); err != nil {
		return nil, "", err
	}
	membership := &trust.Membership{Key: key, Managers: invitation.Addresses}
	for began := time.Now(); ; flow.Pause(ctx, 200*time.Millisecond) {
		granted, err := ask(ctx, invitation, request, membership)
		if err == nil {
			membership.Certificate, err = trust.ParseCertificate(granted.Der)
			return membership, granted.PoolOwner, err
		}
		if status.Code(err) != codes.Unavailable || time.Since(began) > patience {
			return nil, "", errors.New(status.Convert(err).Message())
		}
	}
}

func ask(ctx context.Context, invitation trust.Invitation, request *wire.JoinRequest, membership *trust.Membership) (*wire.Certificate, error) {
	where := strings.Join(invitation.Addresses, " or ")
	conn, authority, err := wire.Reach(ctx, wire.Target{Addresses: invitation.Addresses, Pins: []trust.Pin{invitation.Pin}, Role: trust.Manager})
	if errors.As(err, new(wire.Impostor)) {
		return nil, fmt.Errorf("what answers at %s is not the manager that made this token: %w", where, err)
	} else if err != nil {
		return nil, status.Errorf(codes.Unavailable, "cannot reach the pool's manager at %s: %v; is it running, and its port open?", where, err)
	}
	membership.Authority = trust.Certificate{Certificate: authority}
	client, err := wire.Over(conn, "")
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return wire.NewAuthorityClient(client).Join(ctx, request)
}

// greet returns what keeps a machine that has joined from its manager, if anything does.
func greet(ctx context.Context, membership *trust.Membership) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := wire.DialAs(ctx, membership, wire.Target{Addresses: membership.Managers, Role: trust.Manager})
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = wire.NewAuthorityClient(conn).Renew(ctx, &wire.Empty{})
	return err
}
