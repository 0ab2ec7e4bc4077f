package fleet

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"fmt"
	"strconv"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// join gets a machine its certificate, as one that can run each user's jobs under their own account.
func join(ctx context.Context, invitation trust.Invitation, name string) (*trust.Membership, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	request := &wire.JoinRequest{Secret: []byte(invitation.Secret), Name: name, SwitchesUsers: true}
	if request.PublicKey, err = x509.MarshalPKIXPublicKey(public); err != nil {
		return nil, err
	}
	conn, authority, err := wire.Reach(ctx, wire.Target{Addresses: invitation.Addresses, Pins: []trust.Pin{invitation.Pin}, Role: trust.Manager})
	if err != nil {
		return nil, err
	}
	client, err := wire.Over(conn, "")
	if err != nil {
		return nil, err
	}
	defer client.Close()
	granted, err := wire.NewAuthorityClient(client).Join(ctx, request)
	if err != nil {
		return nil, err
	}
	membership := &trust.Membership{Key: key, Managers: invitation.Addresses, Authority: trust.Certificate{Certificate: authority}}
	membership.Certificate, err = trust.ParseCertificate(granted.Der)
	return membership, err
}

// sibling returns the membership of another machine on the same terms. It is signed here, since the manager would
// rewrite and sync its whole registry for each of thousands.
func sibling(first *trust.Membership, authority *trust.Authority, number int) (*trust.Membership, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	member := first.Member()
	member.ID, member.Name = member.ID+strconv.Itoa(number), nameOf(number)
	membership := &trust.Membership{Key: key, Managers: first.Managers, Authority: first.Authority}
	membership.Certificate, err = authority.Issue(member, public, time.Now(), time.Until(first.Certificate.NotAfter))
	return membership, err
}

func nameOf(number int) string { return fmt.Sprintf("node%04d.fleet.test", number) }
