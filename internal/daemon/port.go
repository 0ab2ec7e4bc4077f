package daemon

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"sync"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/version"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Port is the TCP port of a manager or a schedd. It serves other machines over TLS, and HTCondor's own clients, who have no
// other way in. For those alone it may be open before the pool has certificates, and with no configuration then only on loopback.
type Port struct {
	env    Env
	ctx    context.Context
	server *grpc.Server
	inside func() wire.Inside
	usual  int

	mu       sync.Mutex
	listener net.Listener
	host     string
}

// NewPort returns a port that is not open yet. Its usual number may be 0.
func (e Env) NewPort(ctx context.Context, server *grpc.Server, usual int) *Port {
	p := &Port{env: e, ctx: ctx, server: server, usual: usual, inside: sync.OnceValue(func() wire.Inside { return wire.NewInside(ctx, server) })}
	e.Handle(wire.VerbOpen, access.Administrator, func(context.Context, *wire.Command) (*wire.Answer, error) {
		err := p.openForClients()
		return &wire.Answer{Result: []byte(e.Address(e.name))}, err
	})
	return p
}

// OpenIfWanted opens the port for HTCondor's clients if there is a configuration file that they could be reading, or if it has been open before.
func (p *Port) OpenIfWanted() {
	if p.env.Config.File() == "" && p.lastNumber() == 0 {
		return
	}
	if err := p.openForClients(); err != nil {
		p.env.Logger.Warn("HTCondor's own clients cannot reach this daemon", "error", err)
	}
}

// lastNumber returns the port that the address file has, or 0. A client that runs for long keeps the address that it first read.
func (p *Port) lastNumber() (number int) {
	text, _ := os.ReadFile(p.env.Dirs.AddressFile(p.env.name))
	if found := regexp.MustCompile(`^<.*?:(\d+)[?>]`).FindSubmatch(text); found != nil {
		number, _ = strconv.Atoi(string(found[1]))
	}
	return number
}

func (p *Port) openForClients() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		return nil
	}
	host := p.env.ListenHost()
	if p.env.Config.File() == "" {
		host = "127.0.0.1"
	}
	return p.bind(host, cmp.Or(p.usual, p.lastNumber()), true)
}

// Open opens the port to other machines. If its number is taken, it may have any other, or else fails.
func (p *Port) Open(number int, orAny bool) (net.Listener, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		held := p.listener.Addr().(*net.TCPAddr).Port
		if number == 0 || orAny && number == p.usual {
			number = held
		}
		if number == held && p.host == p.env.ListenHost() {
			return p.listener, nil
		}
		p.listener.Close()
		p.listener = nil
	}
	err := p.bind(p.env.ListenHost(), number, orAny)
	return p.listener, err
}

// Listen binds a port or, if that fails and any will do, one that is free.
func Listen(ctx context.Context, host string, number int, orAny bool) (net.Listener, error) {
	listener, err := wire.ListenTCP(ctx, host, number)
	if err != nil && orAny {
		return wire.ListenTCP(ctx, host, 0)
	}
	return listener, err
}

func (p *Port) bind(host string, number int, orAny bool) error {
	listener, err := Listen(p.ctx, host, number, orAny)
	if err != nil {
		return err
	}
	p.serve(listener, host)
	return nil
}

// Adopt is [Port.Open] for a port that the caller has bound.
func (p *Port) Adopt(listener net.Listener) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.serve(listener, p.env.ListenHost())
}

func (p *Port) serve(listener net.Listener, host string) {
	p.listener, p.host = listener, host
	if p.env.Translate != nil {
		listener = p.inside().Share(listener, p.env.Translate)
	}
	go p.server.Serve(listener) //nolint:errcheck // it ends with the server, whose other listener reports that
	p.publish(wire.Addresses(listener))
}

// publish puts the address that other machines are likeliest to reach in the daemon's ad, and that for this machine in its file.
func (p *Port) publish(addresses []string) {
	spell := func(address string) string { return fmt.Sprintf("<%s?alias=%s&noUDP>", address, p.env.Host) }
	p.env.board.address.Store(new(spell(addresses[0])))
	flow.Signal(p.env.board.changed)
	path := p.env.Dirs.AddressFile(p.env.name)
	text := fmt.Appendf(nil, "%s\n%s\n%s\n", spell(addresses[len(addresses)-1]), version.Condor(), version.Platform())
	if err := replaceForAll(path, text); err != nil {
		p.env.Logger.Warn("HTCondor's own clients must find this daemon through the manager", "error", err)
	}
}

// replaceForAll gives a file new text that anyone may read, whatever the umask, or leaves it as it was.
func replaceForAll(path string, text []byte) error {
	fresh := path + ".new"
	if err := os.WriteFile(fresh, text, 0o644); err != nil {
		return err
	}
	if err := os.Chmod(fresh, 0o644); err != nil {
		return err
	}
	return os.Rename(fresh, path)
}
