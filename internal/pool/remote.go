package pool

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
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
	// At a socket the caller is this process's user, so a manager that is known only by a token's pin may not name one.
	if p.Located.Store(true); found.Socket != "" && !p.remote(layout.Manager) {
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

// credentials returns the user's token for each pool, and gives a target those pools' pins and the user's certificate.
func (p *Pool) credentials(target *wire.Target) (map[trust.Pin]string, error) {
	if token := p.target.Token; token != "" {
		pin, _ := trust.PeekToken(token)
		target.Pins = append(target.Pins, pin)
		return map[trust.Pin]string{pin: token}, nil
	}
	tokens, err := readTokens(p.cfg)
	if err != nil {
		return nil, err
	}
	for pin := range tokens {
		target.Pins = append(target.Pins, pin)
	}
	return tokens, p.addCertificate(target)
}

// TokenDir returns where a user keeps their tokens.
func TokenDir(cfg *config.Config) string {
	home, _ := os.UserHomeDir() // without one, the path is relative and finds nothing
	return cmp.Or(cfg.Get("SEC_TOKEN_DIRECTORY"), filepath.Join(home, ".condor", "tokens.d"))
}

// A Token is one of the user's.
type Token struct {
	File    string
	Expired bool
	text    string
	pin     trust.Pin
}

// Tokens returns the user's tokens, by file name and then by line.
func Tokens(cfg *config.Config) (tokens []Token, _ error) {
	dir := TokenDir(cfg)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("read your tokens: %w", err)
	}
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		text, _ := source.ReadFile(file) // what is not a readable file holds no token
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if pin, expired := trust.PeekToken(line); pin != "" {
				tokens = append(tokens, Token{file, expired, line, pin})
			}
		}
	}
	return tokens, nil
}

// readTokens returns a token for each pool: the first that has not expired.
func readTokens(cfg *config.Config) (map[trust.Pin]string, error) {
	all, err := Tokens(cfg)
	tokens, valid := map[trust.Pin]string{}, map[trust.Pin]bool{}
	for _, token := range all {
		if !valid[token.pin] {
			tokens[token.pin], valid[token.pin] = token.text, !token.Expired
		}
	}
	return tokens, err
}

func (p *Pool) addCertificate(target *wire.Target) error {
	file := p.cfg.Get("AUTH_SSL_CLIENT_CERTFILE")
	if file == "" {
		return nil
	}
	own, err := tls.LoadX509KeyPair(file, p.cfg.Get("AUTH_SSL_CLIENT_KEYFILE"))
	if err != nil {
		return fmt.Errorf("AUTH_SSL_CLIENT_CERTFILE and AUTH_SSL_CLIENT_KEYFILE: %w", err)
	}
	target.Own = &own
	files := p.cfg.List("AUTH_SSL_CLIENT_CAFILE")
	if len(files) == 0 && len(target.Pins) == 0 {
		return errors.New("AUTH_SSL_CLIENT_CAFILE is not set, so no pool can be recognised; point it to a copy of the pool's authority.pem")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return fmt.Errorf("AUTH_SSL_CLIENT_CAFILE: %w", err)
		}
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if authority, err := x509.ParseCertificate(block.Bytes); err == nil {
				target.Pins = append(target.Pins, trust.PinOf(authority))
			}
		}
	}
	return nil
}
