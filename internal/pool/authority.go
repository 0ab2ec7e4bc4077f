package pool

import (
	"context"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Invite returns a token for new machines. A personal pool is started for it if need be, and then stays.
func (p *Pool) Invite(ctx context.Context, request *wire.InviteRequest) (string, error) {
	return p.askForToken(ctx, func(ctx context.Context, client wire.AuthorityClient) (*wire.Token, error) {
		return client.Invite(ctx, request)
	})
}

// CreateToken returns a token for a user, and likewise keeps a personal pool.
func (p *Pool) CreateToken(ctx context.Context, request *wire.TokenRequest) (string, error) {
	return p.askForToken(ctx, func(ctx context.Context, client wire.AuthorityClient) (*wire.Token, error) {
		return client.CreateToken(ctx, request)
	})
}

func (p *Pool) askForToken(ctx context.Context, ask func(context.Context, wire.AuthorityClient) (*wire.Token, error)) (string, error) {
	var token *wire.Token
	err := p.callStarting(ctx, layout.Manager, UntilStopped, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		token, err = ask(ctx, wire.NewAuthorityClient(conn))
		return err
	})
	if err == nil && p.Personal() && !p.remote(layout.Manager) {
		err = p.Keep() // other machines could not bring it back
	}
	return token.GetText(), err
}

// Revoke puts a machine out of the pool.
func (p *Pool) Revoke(ctx context.Context, name string) error {
	return p.call(ctx, layout.Manager, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := wire.NewAuthorityClient(conn).Revoke(ctx, &wire.RevokeRequest{Name: name})
		return err
	})
}

// Ping asks the manager or the schedd who it takes the caller for, and which levels of access it refuses.
func (p *Pool) Ping(ctx context.Context, daemon string, levels []string) (reply *wire.PingReply, _ error) {
	err := p.call(ctx, daemon, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		reply, err = wire.NewAccessClient(conn).Ping(ctx, &wire.PingRequest{Levels: levels})
		return err
	})
	return reply, err
}
