package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// remote reports whether a daemon must be looked for, rather than found at this machine's socket.
func (p *Pool) remote(daemon string) bool {
	return daemon != layout.Master && (p.elsewhere() || !layout.Runs(p.cfg, daemon) || daemon == layout.Schedd && p.target.Schedd != "")
}

// elsewhere reports whether -pool names a manager other than the one that this machine's configuration runs, whose users need no token.
func (p *Pool) elsewhere() bool {
	own := p.cfg.List("COLLECTOR_HOST")
	if p.target.Token != "" {
		return true
	} else if p.target.Pool == "" || len(own) == 0 || !layout.Runs(p.cfg, layout.Manager) {
		return p.target.Pool != ""
	}
	ownHost, ownPort := layout.OwnManagerAddress(p.cfg)
	var known []string
	for _, name := range []string{ownHost, p.cfg.Get("FULL_HOSTNAME"), p.cfg.Get("HOSTNAME"), "localhost", "127.0.0.1", "::1"} {
		known = append(known, net.JoinHostPort(name, ownPort))
	}
	if layout.Candidate(p.cfg) {
		known = append(known, p.managersIn(p.cfg.Get("COLLECTOR_HOST"))...)
	}
	return !slices.ContainsFunc(p.managersIn(p.target.Pool), func(named string) bool {
		return slices.ContainsFunc(known, func(address string) bool { return strings.EqualFold(address, named) })
	})
}

// managersIn returns the addresses in a value such as that of -pool.
func (p *Pool) managersIn(list string) (addresses []string) {
	for value := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		addresses = append(addresses, net.JoinHostPort(layout.ManagerAddress(p.cfg, value)))
	}
	return addresses
}

func (p *Pool) dial(ctx context.Context, daemon string) (*grpc.ClientConn, error) {
	switch {
	case !p.remote(daemon):
		return wire.Dial(p.dirs.Socket(daemon))
	case daemon == layout.Schedd:
		return p.dialSchedd(ctx)
	}
	addresses := p.managersIn(cmp.Or(p.target.Pool, p.cfg.Get("COLLECTOR_HOST")))
	if addresses == nil {
		return nil, errors.New("this machine runs no manager and COLLECTOR_HOST names none; give one with -pool")
	}
	return p.reach(ctx, "the manager at "+strings.Join(addresses, " or "), wire.Target{Addresses: addresses, Role: trust.Manager})
}

func (p *Pool) dialSchedd(ctx context.Context) (*grpc.ClientConn, error) {
	name := p.target.Schedd
	// `kuntur env` sets SCHEDD_HOST to this machine's own schedd, which another pool does not have.
	if usual := p.cfg.Get("SCHEDD_HOST"); name == "" && (!p.elsewhere() || usual != p.cfg.Get("SCHEDD_NAME")) {
		name = usual
	}
	if !p.elsewhere() && layout.Runs(p.cfg, layout.Schedd) && p.isLocalSchedd(ctx, name) {
		return wire.Dial(p.dirs.Socket(layout.Schedd))
	}
	var found *wire.ScheddAddress
	var manager wire.ManagerClient
	err := p.call(ctx, layout.Manager, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		manager = wire.NewManagerClient(conn)
		found, err = manager.Locate(ctx, &wire.ScheddAddress{Name: name})
		return err
	})
	if Code(err) == codes.NotFound && p.Located.Load() {
		return nil, status.Error(codes.Unavailable, err.Error())
	} else if err != nil {
		return nil, err
	}
	p.Located.Store(true)
	// At a socket the caller is this process's user, so a manager that is known only by a token's pin may not name one.
	if found.Socket != "" && !p.remote(layout.Manager) {
		return wire.Dial(found.Socket)
	}
	return p.reach(ctx, "the schedd "+found.Name, wire.Target{
		Addresses: found.Addresses, Relay: wire.RelayTo(func() (wire.ManagerClient, error) { return manager, nil }, found.Name),
		Role: trust.Access, Member: found.Member,
	})
}

func (p *Pool) isLocalSchedd(ctx context.Context, name string) bool {
	local := Open(p.cfg)
	defer local.Close()
	if local.reachMaster(ctx) != nil {
		return false
	}
	schedd, err := local.Schedd(ctx)
	return err == nil && schedd.Name == name
}

// reach connects as the user. A token is sent only after the other end has proved to be of the token's pool.
func (p *Pool) reach(ctx context.Context, what string, target wire.Target) (*grpc.ClientConn, error) {
	tokens, err := p.credentials(&target)
	if err != nil {
		return nil, err
	}
	const remedy = "ask its administrator for a token from condor_token_create, and put it in %s"
	if len(target.Pins) == 0 {
		return nil, failure{fmt.Errorf("there is no token or certificate to show to %s; "+remedy, what, TokenDir(p.cfg)), codes.Unauthenticated}
	}
	conn, authority, err := wire.Reach(ctx, target)
	switch {
	case errors.Is(err, trust.ErrStranger) && p.target.Token != "":
		return nil, failure{fmt.Errorf("the token is not for the pool of %s; ask its administrator for one from condor_token_create", what), codes.Unauthenticated}
	case errors.Is(err, trust.ErrStranger):
		return nil, failure{fmt.Errorf("none of your tokens or certificates is for the pool of %s; "+remedy, what, TokenDir(p.cfg)), codes.Unauthenticated}
	case errors.As(err, new(wire.Impostor)):
		return nil, fmt.Errorf("%s cannot be trusted: %w", what, err)
	case err != nil:
		return nil, status.Errorf(codes.Unavailable, "cannot reach %s: %v", what, err)
	}
	return wire.Over(conn, tokens[trust.PinOf(authority)])
}

// Schedds returns the names of the pool's schedds, in order.
func (p *Pool) Schedds(ctx context.Context) (names []string, _ error) {
	if !p.remote(layout.Schedd) { // one that has just started may not have reached the manager yet
		local, err := p.Schedd(ctx)
		if err != nil {
			return nil, err
		}
		names = append(names, local.Name)
	}
	err := p.call(ctx, layout.Manager, func(ctx context.Context, conn *grpc.ClientConn) error {
		found, err := wire.NewManagerClient(conn).Locate(ctx, &wire.ScheddAddress{List: true})
		names = append(names, found.GetNames()...)
		if status.Code(err) == codes.NotFound && names != nil {
			return nil
		}
		return err
	})
	slices.Sort(names)
	return slices.Compact(names), err
}
