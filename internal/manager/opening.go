package manager

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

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
	if a.lifetime, err = certificateLifetime(a.env); err != nil {
		return err
	}
	err = a.storage.read(registryDocument, &a.registry)
	fresh := errors.Is(err, fs.ErrNotExist)
	if err != nil && !fresh {
		return err
	}
	usual, _ := portOf(a.env.Config) // the master has checked it
	a.port = a.env.NewPort(a.ctx, a.server, usual)
	if fresh && !a.env.Shared {
		a.port.OpenIfWanted()
		return nil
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
		if err := a.store(changed); err != nil {
			return err
		}
	}
	if a.term == nil { // a candidate has seen to that
		if err := (selfCertifier{env: a.env, signer: changed.Authority}).start(a.ctx); err != nil {
			return err
		}
	}
	a.listener = listener
	a.logger.Info("open to other machines", "addresses", wire.Addresses(listener))
	a.announce()
	return nil
}

// portOf returns the port that the configuration gives this manager.
func portOf(cfg *config.Config) (int, error) {
	_, text := layout.OwnManagerAddress(cfg)
	port, err := strconv.Atoi(text)
	if err != nil {
		return 0, cfg.Problem("COLLECTOR_HOST", fmt.Sprintf("COLLECTOR_HOST names the port %q, which is not a number", text), "")
	}
	return port, nil
}

// choosePort also says whether any other would do. Once machines have been told of one that was picked by chance, it stays.
func choosePort(env daemon.Env, recorded int) (port int, free bool, err error) {
	port, err = portOf(env.Config)
	usual, _ := env.Config.Default("COLLECTOR_PORT")
	free = port == 0 || strconv.Itoa(port) == usual && !env.Shared // another user's pool may have that one
	if free && recorded != 0 {
		return recorded, false, err
	}
	return port, free, err
}

func portProblem(err error) error {
	return fmt.Errorf("open the pool's port: %w; free it, or set COLLECTOR_PORT", err)
}

func (a *authority) bind() (net.Listener, error) {
	if a.term != nil {
		a.port.Adopt(a.term.port)
		return a.term.port, nil
	}
	port, free, err := choosePort(a.env, a.registry.Port)
	if err != nil {
		return nil, err
	}
	listener, err := a.port.Open(port, free)
	if err != nil {
		return nil, portProblem(err)
	}
	return listener, nil
}

// announce tells everyone that the pool is open, where its managers are, and who is no longer in it.
func (a *authority) announce() {
	if a.term != nil {
		a.term.noteManagers(a.registry)
	}
	a.tellSchedds()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, mc := range a.machines {
		a.warn(mc)
	}
}

// tellSchedds is the part of that which is for them, and for the guard. Both are called with the records locked.
func (a *authority) tellSchedds() {
	revoked := a.registry.Revoked()
	a.env.Guard.Revoke(revoked)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open, a.revoked, a.dead = true, revoked, a.registry.Dead()
	a.guide()
	for _, s := range a.schedds {
		a.tellOfDead(s)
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
	if a.term != nil {
		managers, _ := a.term.managers.Get()
		return managers
	}
	addresses = wire.Addresses(a.listener)
	// A name goes on working when an address changes, but only one that someone has configured is known to resolve.
	if host, _ := layout.OwnManagerAddress(a.env.Config); host != "" {
		if named := net.JoinHostPort(host, port); !slices.Contains(addresses, named) {
			addresses = slices.Insert(addresses, 0, named)
		}
	}
	return addresses
}
