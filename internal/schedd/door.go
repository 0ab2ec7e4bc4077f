package schedd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/schedd/keeper"
	"github.com/kuntur-htc/kuntur/internal/statefile"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The door is how other machines reach the schedd: by its port, or through the manager's relay.
type door struct {
	env     daemon.Env
	port    *daemon.Port
	fixed   int // SCHEDD_PORT, or 0
	relayed wire.Inside

	mu       sync.Mutex
	state    doorState
	listener net.Listener // nil while the port is shut, or open only for HTCondor's clients
}

// doorState is kept so that a schedd that restarts while its manager is away is found where it was, and
// still knows whom to turn away.
type doorState struct {
	Port    int
	Revoked []string
}

const doorFormat = 1

func openDoor(ctx context.Context, env daemon.Env, server *grpc.Server) (*door, error) {
	d := &door{env: env, relayed: wire.NewInside(ctx, server)}
	if err := statefile.Read(env.Dirs.ScheddState(), doorFormat, &d.state); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	env.Guard.Revoke(d.state.Revoked)
	if env.Shared { // its users' stock tools read the address there
		if err := keeper.LetPass(env.Dirs.Spool); err != nil {
			return nil, err
		}
	}
	fixed, err := env.Config.Int("SCHEDD_PORT")
	if err != nil {
		return nil, err
	}
	d.fixed, d.port = int(fixed), env.NewPort(ctx, server, int(fixed))
	if _, err := env.Keeper.Current(); err == nil {
		return d, d.listen()
	}
	d.port.OpenIfWanted()
	return d, nil
}

// listen opens the port, unless it is open.
func (d *door) listen() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.listener != nil {
		return nil
	}
	listener, err := d.port.Open(cmp.Or(d.fixed, d.state.Port), d.fixed == 0)
	if err != nil {
		return fmt.Errorf("open the schedd's port: %w", err)
	}
	d.listener = listener
	d.remember(doorState{listener.Addr().(*net.TCPAddr).Port, d.state.Revoked})
	return nil
}

func (d *door) remember(state doorState) {
	if state.Port == d.state.Port && slices.Equal(state.Revoked, d.state.Revoked) {
		return
	}
	d.state = state
	if err := statefile.Write(d.env.Dirs.ScheddState(), doorFormat, state); err != nil {
		d.env.Logger.Error("the next schedd will depend on the manager for its port and for revocations", "error", err)
	}
}

func (d *door) revoke(ids []string) {
	d.env.Guard.Revoke(ids)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.remember(doorState{d.state.Port, ids})
}

// addresses returns where the port might be reached, or nil if there is none.
func (d *door) addresses() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.listener == nil {
		return nil
	}
	return wire.Addresses(d.listener)
}

// answer takes a call that waits at the relay of this pool's manager, or of a foreign one.
func (d *door) answer(ctx context.Context, manager wire.ManagerClient, guidance *wire.Guidance, foreign bool) {
	ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(ctx, "call", guidance.Call))
	stream, err := manager.Answer(ctx)
	if err != nil {
		cancel()
		return // the caller will try again
	}
	from, _ := netip.ParseAddrPort(guidance.Caller) // one on the manager's own machine has none
	conn := wire.Tunnel(stream, from, cancel)
	if foreign {
		conn = wire.FromHost{Conn: conn}
	}
	d.relayed.Admit(conn)
}
