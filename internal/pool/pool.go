// Package pool is the client side of the daemons' services: what every tool calls.
// Start at [Open]. Nothing connects until it is needed, and a daemon that is being restarted is waited for.
package pool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// patience is how long a call waits for a daemon that its master should be bringing back.
const patience = time.Minute

// remotePatience is the same for a daemon on another machine, which may not be coming back at all.
const remotePatience = 5 * time.Second

// A Pool is the daemons that a configuration points to. It serves one goroutine.
type Pool struct {
	// Warn, if set, hears what the site has to say of a submit that it accepted.
	Warn func(string)
	// Foreign says that this program is not Kuntur, so that a personal pool must be started from another.
	Foreign bool
	// Located is set once the manager has known the schedd. If it later does not, the schedd may be restarting.
	// Pools with the same target may share it.
	Located *atomic.Bool

	cfg    *config.Config
	dirs   layout.Dirs
	target Target
	conns  map[string]*grpc.ClientConn
}

// Open returns the pool of a configuration.
func Open(cfg *config.Config) *Pool {
	return &Pool{Located: new(atomic.Bool), cfg: cfg, dirs: layout.Of(cfg), conns: map[string]*grpc.ClientConn{}}
}

// A Target names daemons other than this machine's, as -pool and -name do.
type Target struct {
	Pool, Schedd string
	Token        string // if set, the only identity to use, even on the manager's machine
}

// At points the pool at a target, before its first call.
func (p *Pool) At(target Target) *Pool {
	p.target = target
	return p
}

// Remote reports whether the schedd is another machine's.
func (p *Pool) Remote() bool { return p.remote(layout.Schedd) }

// Close drops the connections.
func (p *Pool) Close() {
	for daemon, conn := range p.conns {
		conn.Close()
		delete(p.conns, daemon)
	}
}

// ErrNotRunning says that nothing answers where the pool should be.
var ErrNotRunning = errors.New("no pool is running")

// final wraps an error that a second try would not mend, or must not hide.
type final struct{ error }

// call runs try against a daemon, and again if the daemon was unavailable but is expected back, or was busy.
func (p *Pool) call(ctx context.Context, daemon string, try func(context.Context, *grpc.ClientConn) error) error {
	var since time.Time
	var busy backOff
	for delay := 2 * time.Millisecond; ; delay = min(delay*3/2, 250*time.Millisecond) {
		began := time.Now()
		err := p.once(ctx, daemon, try)
		if last, ok := errors.AsType[final](err); ok {
			return plain(daemon, last.error)
		}
		if wire.Busy(err) {
			p.Close() // a tool that waits costs the schedd nothing
			if err := busy.wait(ctx, err); err != nil {
				return err
			}
			since = time.Time{}
			continue
		}
		if status.Code(err) != codes.Unavailable {
			return plain(daemon, err)
		}
		connected := p.conns[daemon] != nil
		p.Close()
		if since.IsZero() || connected && time.Since(began) > time.Second {
			since = time.Now()
		}
		if p.remote(daemon) {
			if time.Since(since) > remotePatience {
				return failure{errors.New(status.Convert(err).Message()), codes.Unavailable}
			}
		} else if err := p.expect(ctx, daemon, time.Since(since)); err != nil {
			return err
		}
		if !flow.Pause(ctx, delay) {
			return ctx.Err()
		}
	}
}

func (p *Pool) once(ctx context.Context, daemon string, try func(context.Context, *grpc.ClientConn) error) error {
	if p.conns[daemon] == nil {
		conn, err := p.dial(ctx, daemon)
		if err != nil {
			return err
		}
		p.conns[daemon] = conn
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return try(ctx, p.conns[daemon])
}

// expect returns nil if a daemon that has been missing for a while is still worth waiting for.
func (p *Pool) expect(ctx context.Context, daemon string, missing time.Duration) error {
	err := p.reachMaster(ctx)
	switch {
	case missing > patience:
		return failure{fmt.Errorf("%s does not answer; see %s and %s", daemon, p.dirs.LogFile(daemon), p.dirs.LogFile(layout.Master)), codes.Unavailable}
	case err == nil && p.turnedOff(ctx, daemon):
		return failure{fmt.Errorf("%s is turned off; start it with `condor_on -%s`", daemon, strings.ToLower(layout.Subsystem(daemon))), codes.Unavailable}
	case err == nil:
		return nil
	case errors.Is(err, os.ErrPermission):
		return failure{fmt.Errorf("the pool in %s belongs to another user: %w", p.dirs.Run, err), codes.PermissionDenied}
	case p.asleep():
		_, err := p.Start(ctx, OnDemand)
		return err
	case p.Personal() && p.joined():
		return fmt.Errorf("%w here; this machine has joined another's, so ask on the one that invited it, or start one of your own with `kuntur up`", ErrNotRunning)
	case p.Personal():
		return fmt.Errorf("%w; start one with `kuntur up`", ErrNotRunning)
	}
	return fmt.Errorf("%w for the configuration in %s; start it with `kuntur up` or `condor_master`", ErrNotRunning, p.cfg.File())
}

// JoinedDir is where "kuntur join" keeps an ordinary user's worker, unless it is told another place.
func JoinedDir(cfg *config.Config) string {
	return filepath.Join(cfg.Get("KUNTUR_STATE_DIR"), "joined")
}

func (p *Pool) joined() bool {
	_, err := os.Stat(layout.Dirs{Spool: filepath.Join(JoinedDir(p.cfg), "spool")}.Membership())
	return err == nil
}

// plain strips gRPC's wrapping from a daemon's answer.
func plain(daemon string, err error) error {
	answer, ok := status.FromError(err)
	switch {
	case err == nil || !ok:
		return err
	case answer.Code() == codes.Canceled:
		return context.Canceled
	case answer.Code() == codes.Unavailable:
		return failure{fmt.Errorf("%s went away before it had answered in full", daemon), codes.Unavailable}
	}
	return failure{errors.New(answer.Message()), answer.Code()}
}
