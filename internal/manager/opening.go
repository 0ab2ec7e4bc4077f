package manager

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// ownID is the member id of the manager's machine.
const ownID = "manager"

// The authority keeps the registry and the manager's port. A personal pool has neither until someone first
// asks for an invitation or a token.
type authority struct {
	wire.UnimplementedAuthorityServer
	*manager
	ctx      context.Context
	server   *grpc.Server
	port     *daemon.Port
	lifetime time.Duration // of a certificate

	applying     sync.Mutex
	applications []*application // that wait for the records

	records  sync.Mutex
	registry registry.Registry
	listener net.Listener
}

func (a *authority) start() (err error) {
	if a.lifetime, err = a.env.Config.Seconds("CERTIFICATE_LIFETIME"); err != nil {
		return err
	}
	a.lifetime = max(a.lifetime, 4*time.Second) // certificates are dated to the second
	err = a.storage.read(registryDocument, &a.registry)
	usual, _ := portOf(a.env.Config) // the master has checked it
	if a.port = a.env.NewPort(a.ctx, a.server, usual); errors.Is(err, fs.ErrNotExist) && !a.env.Shared {
		a.port.OpenIfWanted()
		return nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return a.openUp(a.ctx)
}

func (a *authority) store(changed registry.Registry) error {
	if err := a.storage.write(registryDocument, changed); err != nil {
		return fmt.Errorf("record the change: %w", err)
	}
	a.registry = changed
	return nil
}

// openUp returns when the manager and its schedds can be reached from other machines.
func (a *authority) openUp(ctx context.Context) error {
	if err := a.listen(); err != nil {
		return err
	}
	var listening []chan struct{}
	a.mu.Lock()
	for _, s := range a.schedds {
		listening = append(listening, s.listening)
	}
	a.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, time.Second) // one that takes longer is reached through the relay
	defer cancel()
	for _, done := range listening {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	return nil
}

func (a *authority) listen() (err error) {
	a.records.Lock()
	defer a.records.Unlock()
	if a.listener != nil {
		return nil
	}
	changed := a.registry
	if changed.Authority == nil {
		if changed.Authority, err = trust.NewAuthority(time.Now()); err != nil {
			return err
		}
	}
	listener, err := a.bind()
	if err != nil {
		return err
	}
	if changed.Port = listener.Addr().(*net.TCPAddr).Port; changed.Port != a.registry.Port {
		err = a.store(changed)
	}
	if err == nil {
		err = a.certifySelf()
	}
	if err != nil {
		return err
	}
	a.listener = listener
	a.logger.Info("open to other machines", "addresses", wire.Addresses(listener))
	a.announce()
	go a.keepSelfCertified()
	return nil
}

func portOf(cfg *config.Config) (int, error) {
	_, text := layout.ManagerAddress(cfg, cfg.Get("COLLECTOR_HOST"))
	port, err := strconv.Atoi(text)
	if err != nil {
		return 0, cfg.Problem("COLLECTOR_HOST", fmt.Sprintf("COLLECTOR_HOST names the port %q, which is not a number", text), "")
	}
	return port, nil
}

// bind opens the port. Once machines have been told of one that was picked by chance, it stays.
func (a *authority) bind() (net.Listener, error) {
	port, err := portOf(a.env.Config)
	if err != nil {
		return nil, err
	}
	usual, _ := a.env.Config.Default("COLLECTOR_PORT")
	free := port == 0 || strconv.Itoa(port) == usual && !a.env.Shared // another user's pool may have that one
	if free && a.registry.Port != 0 {
		port, free = a.registry.Port, false
	}
	listener, err := a.port.Open(port, free)
	if err != nil {
		return nil, fmt.Errorf("open the pool's port: %w; free it, or set COLLECTOR_PORT", err)
	}
	return listener, nil
}

// certifySelf writes the membership of the manager's machine, for all its daemons.
func (a *authority) certifySelf() error {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	signer := a.registry.Authority
	self := trust.Member{ID: ownID, Name: a.env.Host, UIDDomain: a.env.UIDDomain, Roles: []trust.Role{trust.Manager, trust.Access, trust.Execute}}
	certificate, err := signer.Issue(self, public, time.Now(), a.lifetime)
	if err != nil {
		return err
	}
	copyForUsers := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signer.Certificate.Raw})
	return cmp.Or(
		a.env.Keeper.Save(&trust.Membership{Key: key, Certificate: certificate, Authority: signer.Certificate}),
		os.WriteFile(a.env.Dirs.AuthorityPEM(), copyForUsers, 0o644))
}

func (a *authority) keepSelfCertified() {
	// A timer stands still while the machine sleeps, so the date is looked at often.
	for flow.Pause(a.ctx, min(a.lifetime/8, time.Minute)) {
		if own, err := a.env.Keeper.Current(); err == nil && time.Now().Before(own.Certificate.RenewAt()) {
			continue
		}
		a.records.Lock()
		if err := a.certifySelf(); err != nil {
			a.logger.Error("cannot renew this machine's certificate", "error", err)
		}
		a.records.Unlock()
	}
}

// announce tells the guard and the schedds that the pool is open, and who is no longer in it.
func (a *authority) announce() {
	revoked := a.registry.Revoked()
	a.env.Guard.Revoke(revoked)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open, a.revoked, a.dead = true, revoked, a.registry.Dead()
	a.guide()
	for _, mc := range a.machines {
		a.warn(mc)
	}
}

// addresses returns where an invitation says that the manager is: those given, or else all that it knows.
func (a *authority) addresses(given []string) (addresses []string) {
	port := strconv.Itoa(a.registry.Port)
	for _, address := range given {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), port)
		}
		addresses = append(addresses, address)
	}
	if addresses != nil {
		return addresses
	}
	addresses = wire.Addresses(a.listener)
	// A name goes on working when an address changes, but only one that someone has configured is known to resolve.
	if host, _ := layout.ManagerAddress(a.env.Config, a.env.Config.Get("COLLECTOR_HOST")); host != "" {
		if named := net.JoinHostPort(host, port); !slices.Contains(addresses, named) {
			addresses = slices.Insert(addresses, 0, named)
		}
	}
	return addresses
}
