// Package pool is the client side of the daemons' services: what every tool calls.
// Start at [Open]. Nothing connects until it is needed, and a daemon that is being restarted is waited for.
//
//	call.go         a call and its retries; backoff.go, the pauses between them; failure.go, its errors
//	remote.go       finding the daemons; credentials.go, what is shown to them
//	lifetime.go     starting and stopping a pool
//	submit.go       queuing jobs; spooling.go, sending their files; retrieve.go, fetching them
//	query.go        reading ads; overview.go, counts; events.go, events; explain.go, the facts behind a job or a DAG
//	act.go          changing jobs; visit.go, reaching into one that runs
//	admin.go        commands to daemons; authority.go, tokens; flock.go, other pools; fleets.go, pilots
//	line.go         a [Line] to the schedd that waits for ever
//	lender.go       a [Lender] of pools, for many goroutines
package pool

import (
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
)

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

// Flags returns those with which one of HTCondor's tools reaches the same daemons.
func (p *Pool) Flags() (flags []string) {
	if p.target.Pool != "" {
		flags = append(flags, "-pool", p.target.Pool)
	}
	if p.target.Schedd != "" {
		flags = append(flags, "-name", p.target.Schedd)
	}
	return flags
}

// Close drops the connections.
func (p *Pool) Close() {
	for daemon, conn := range p.conns {
		conn.Close()
		delete(p.conns, daemon)
	}
}
