package cedar

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The status that starts each message of the exchange.
const agreed, declined = 0, -1

// proveToken passes an exchange on to the manager. A client shows that it has a token's signature without sending it,
// and only whoever can sign can check that.
func (s *server) proveToken(ctx context.Context, c *call) (wire.Proof, error) {
	began := c.Int()
	c.Int() // the name's length
	claim := &wire.TokenStep{Name: c.Text(), Unsigned: c.Text(), Nonce: c.Bytes(trust.NonceBytes)}
	if err := c.Done(); err != nil {
		return wire.Proof{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var challenge *wire.TokenStep
	var answer func(mac []byte) (string, error)
	failure := errors.New("it has no token")
	if began == agreed {
		challenge, answer, failure = s.challenge(ctx, claim)
	}
	if failure != nil {
		c.PutInt(declined)
		claim = nil
	} else {
		c.PutInt(agreed)
	}
	for _, name := range []string{claim.GetName(), challenge.GetName()} {
		c.PutInt(int64(len(name)))
		c.PutText(name)
	}
	for _, data := range [][]byte{claim.GetNonce(), challenge.GetNonce(), challenge.GetMac()} {
		c.PutBytes(data)
	}
	_ = c.End() // the read has the error

	satisfied := c.Int() == agreed
	c.Int()
	c.Text()
	c.Bytes(trust.NonceBytes)
	mac := c.Bytes(trust.NonceBytes)
	if err := cmp.Or(failure, c.Done()); err != nil {
		return wire.Proof{}, err
	}
	if !satisfied {
		return wire.Proof{}, errors.New("its token was not signed by this pool")
	}
	token, err := answer(mac)
	if err != nil {
		// The client takes itself to be through, and would not follow a turn to another method.
		c.Fail(err)
	}
	return wire.Proof{Token: token}, err
}

// challenge returns the manager's answer to a claim, and a function that gets the whole token for the right MAC.
func (s *server) challenge(ctx context.Context, claim *wire.TokenStep) (_ *wire.TokenStep, answer func(mac []byte) (string, error), _ error) {
	manager, err := daemon.NewUplink(s.env).Dial(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("only the manager can check its token: %w", err)
	}
	context.AfterFunc(ctx, func() { manager.Close() })
	exchange, err := wire.NewAuthorityClient(manager).ProveToken(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("only the manager can check its token: %s", status.Convert(err).Message())
	}
	ask := func(step *wire.TokenStep) (*wire.TokenStep, error) {
		_ = exchange.Send(step) // Recv says why not
		reply, err := exchange.Recv()
		return reply, plain(err)
	}
	challenge, err := ask(claim)
	return challenge, func(mac []byte) (string, error) {
		proved, err := ask(&wire.TokenStep{Mac: mac})
		return proved.GetToken(), err
	}, err
}
