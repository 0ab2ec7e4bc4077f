package join

import (
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// patience covers a manager that is being restarted.
const patience = 3 * time.Second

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
