// Package fleet is machines that join a real pool and speak the real protocol, but start no process.
//
// Each has its own certificate and its own TLS connections, and keeps its slots and claims with the startd's own
// packages slots, claims and reporter. Only the jobs are pretended: each lasts as long as [Fleet.SetLength] says, and exits with 0.
//
//	machine.go  the connection to the manager; link.go, that to the schedd; call.go, how either is spoken
//	runs.go     pretended runs; clock.go, their one timer
//	kinds.go    the machines' ads; join.go, their certificates
//	ledger.go   what has run, for checking the pool's account of it
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Forever is the length of jobs that never end by themselves.
const Forever time.Duration = -1

// A Plan says what machines a fleet has.
type Plan struct {
	Invitation string           // whose terms all the machines get
	Authority  *trust.Authority // the pool's
	Machines   int
	Cores      int    // of each
	FileSystem string // the domain that they share with the access point
	Arch       string // which jobs ask for by default
}

// A Fleet is safe for concurrent use.
type Fleet struct {
	Ledger
	ctx      context.Context
	stop     context.CancelFunc
	working  sync.WaitGroup
	machines []*machine
	clock    clock
	length   atomic.Int64

	advertised atomic.Int64 // machines that the manager has heard
	served     atomic.Int64 // links whose greeting the schedd has answered
	links      atomic.Int64
}

// Start returns when all the machines have joined and the manager knows their slots. Their jobs last [Forever].
func Start(ctx context.Context, plan Plan) (*Fleet, error) {
	invitation, err := trust.ParseInvitation(plan.Invitation)
	if err != nil {
		return nil, err
	}
	first, err := daemon.Redeem(ctx, invitation, &wire.JoinRequest{Secret: []byte(invitation.Secret), Name: "first.fleet.test", SwitchesUsers: true})
	if err != nil {
		return nil, err
	}
	f := &Fleet{}
	f.ctx, f.stop = context.WithCancel(ctx)
	f.length.Store(int64(Forever))
	f.working.Go(func() { f.clock.run(f.ctx) })
	for number := range plan.Machines {
		m, err := newMachine(f, first.Membership, number, plan)
		if err != nil {
			f.Close()
			return nil, fmt.Errorf("machine %d: %w", number, err)
		}
		f.machines = append(f.machines, m)
		f.working.Go(func() { flow.Redial(f.ctx, m.advertise, f.noteLoss) })
	}
	for began := time.Now(); f.advertised.Load() < int64(plan.Machines); {
		if !flow.Pause(ctx, 10*time.Millisecond) || time.Since(began) > time.Minute {
			f.Close()
			return nil, fmt.Errorf("the manager has not heard every machine: %w", cmp.Or(ctx.Err(), f.Counts().LastLoss, os.ErrDeadlineExceeded))
		}
	}
	return f, nil
}

// Close drops every connection.
func (f *Fleet) Close() {
	f.stop()
	f.working.Wait()
}

// SetLength makes jobs last about so long from now on. Those that are running end at even intervals within that time.
func (f *Fleet) SetLength(length time.Duration) {
	f.length.Store(int64(length))
	for _, m := range f.machines {
		m.mu.Lock()
		for _, l := range m.links {
			for _, r := range l.runs {
				r.endAfter(length, rand.Float64())
			}
		}
		m.mu.Unlock()
	}
}

// InTouch returns how many machines have a connection on which the schedd has answered, and how many want one.
func (f *Fleet) InTouch() (served, wanting int) { return int(f.served.Load()), int(f.links.Load()) }
