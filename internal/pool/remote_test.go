package pool

import (
	"context"
	"crypto/ed25519"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type socketNamer struct {
	wire.UnimplementedManagerServer
	socket string
}

func (s socketNamer) Locate(context.Context, *wire.ScheddAddress) (*wire.ScheddAddress, error) {
	return &wire.ScheddAddress{Name: "ap", Socket: s.socket}, nil
}

// At a socket the caller is this process's user, whoever's token it holds.
func TestAManagerOnTheNetworkCannotPointToASocket(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	now, dir := time.Now(), t.TempDir()
	authority, err := trust.NewAuthority(now)
	check(err)
	public, key, err := ed25519.GenerateKey(nil)
	check(err)
	certificate, err := authority.Issue(trust.Member{ID: "1", Name: "cm", Roles: []trust.Role{trust.Manager}}, public, now, time.Hour)
	check(err)
	keeper := trust.NewKeeper(filepath.Join(dir, "membership"))
	check(keeper.Save(&trust.Membership{Key: key, Certificate: certificate, Authority: authority.Certificate}))
	token, err := authority.Sign(trust.Token{User: "ann@lab"}, "cm", now, 0)
	check(err)

	manager := wire.NewServer(keeper, func(ctx context.Context, _ string) (context.Context, func(), error) { return ctx, func() {}, nil })
	wire.RegisterManagerServer(manager, socketNamer{socket: filepath.Join(dir, "socket")})
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(err)
	go manager.Serve(listener) //nolint:errcheck // it ends when it is stopped
	defer manager.Stop()

	cfg, err := config.Load(config.Options{Environ: []string{"CONDOR_CONFIG=ONLY_ENV", "HOME=" + dir}, SiteOnly: true})
	check(err)
	p := Open(cfg).At(Target{Pool: listener.Addr().String(), Token: token})
	defer p.Close()
	conn, err := p.dial(t.Context(), layout.Schedd)
	if err == nil {
		conn.Close()
		t.Error("the socket was taken for the schedd")
	} else if !p.Located.Load() {
		t.Errorf("the manager was not asked: %v", err)
	}
}
