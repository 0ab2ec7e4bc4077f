package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/doctor"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/power"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// patience is how long the daemons get to answer. They are all asked at once.
const patience = 8 * time.Second

// A sighting is what the daemons say.
type sighting struct {
	doctor.Links
	running *config.Config
	masters []*classad.Ad
	flock   []*wire.FlockPool
	sleep   job.Packed // what the startd says of that
}

func visit(ctx context.Context, cfg *config.Config) (seen sighting) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it was silent for %v", patience))
	defer cancel()
	dirs := layout.Of(cfg)
	for _, name := range []string{layout.Manager, layout.Schedd, layout.Startd} {
		if layout.Runs(cfg, name) {
			seen.Daemons = append(seen.Daemons, doctor.Daemon{Subsystem: layout.Subsystem(name), Log: dirs.LogFile(name)})
		}
	}
	running, dormant := pool.Open(cfg).Running(ctx)
	seen.Stopped, seen.Dormant = !running && seen.Daemons != nil, dormant
	if seen.Stopped {
		return seen
	}
	seen.Host = cfg.Get("FULL_HOSTNAME")
	membership, _ := trust.NewKeeper(dirs.Membership()).Current() // the certificates' check says what is wrong with it
	if membership != nil && membership.Managers != nil {
		seen.Host = membership.Member().Name
	}

	var asking sync.WaitGroup
	ask := func(question func(*pool.Pool)) {
		asking.Go(func() {
			p := pool.Open(cfg)
			defer p.Close()
			question(p)
		})
	}
	var manager, schedd, uplink doctor.Call
	if running {
		ask(func(p *pool.Pool) { seen.askMaster(ctx, p) })
	}
	if membership != nil && membership.Managers != nil {
		asking.Go(func() { uplink = dialAsMachine(ctx, membership) })
	}
	// A worker's owner often has no token, and needs none.
	if tokens, _ := pool.Tokens(cfg); layout.Runs(cfg, layout.Manager) || len(tokens) > 0 || seen.Daemons == nil || cfg.Get("AUTH_SSL_CLIENT_CERTFILE") != "" {
		ask(func(p *pool.Pool) {
			if manager = ping(ctx, p, layout.Manager, "the manager", "READ", !layout.Runs(cfg, layout.Manager)); manager.Failure+manager.Refusal == "" {
				seen.askManager(ctx, p)
			}
		})
	}
	if layout.Runs(cfg, layout.Schedd) {
		ask(func(p *pool.Pool) {
			if schedd = ping(ctx, p, layout.Schedd, "the schedd", "WRITE", false); schedd.Failure == "" {
				seen.flock, _ = p.FlockPools(ctx) // a user who may not read the queue is told of that
			}
		})
	}
	asking.Wait()
	for _, call := range []doctor.Call{uplink, manager, schedd} {
		if call.To != "" {
			seen.Calls = append(seen.Calls, call)
		}
	}
	return seen
}

// askMaster leaves unknown what the master will not tell this user.
func (seen *sighting) askMaster(ctx context.Context, p *pool.Pool) {
	if states, err := p.Readiness(ctx); err == nil {
		for i := range seen.Daemons {
			seen.Daemons[i].State = job.Of(states).Text(seen.Daemons[i].Subsystem)
		}
	}
	if answer, err := p.Ask(ctx, layout.Master, "", &wire.Command{Verb: wire.VerbConfig}); err == nil {
		seen.running, _ = config.Thaw(answer.Result)
	}
	if answer, err := p.Ask(ctx, layout.Startd, "", &wire.Command{Verb: power.Verb}); err == nil {
		seen.sleep = job.Packed(answer.Result)
	}
}

func (seen *sighting) askManager(ctx context.Context, p *pool.Pool) {
	here := classad.MustParse("Machine == " + classad.String(seen.Host).String())
	slots, err := query.Collect(p.Slots(ctx, pool.Query{Selection: pool.Selection{Constraint: here}}))
	seen.Slots, seen.SlotsKnown = slots, err == nil
	seen.Schedds, _ = query.Collect(p.Ads(ctx, wire.ScheddAd, pool.Query{Selection: pool.Selection{Constraint: here}}))
	seen.Managers, _ = query.Collect(p.Ads(ctx, wire.CollectorAd, pool.Query{}))
	seen.masters, _ = query.Collect(p.Ads(ctx, wire.MasterAd, pool.Query{Attributes: []string{"Machine", "MyCurrentTime", "LastHeardFrom"}}))
}

func ping(ctx context.Context, p *pool.Pool, daemon, title, level string, remote bool) doctor.Call {
	reply, err := p.Ping(ctx, daemon, []string{level})
	if err != nil {
		return doctor.Call{To: title, Remote: remote, Failure: causeOf(ctx, err)}
	}
	return doctor.Call{To: title, Identity: reply.Identity, Refusal: strings.Join(reply.Refusals, "")}
}

// dialAsMachine takes the way that this machine's daemons take.
func dialAsMachine(ctx context.Context, membership *trust.Membership) doctor.Call {
	call := doctor.Call{To: "the manager at " + membership.Managers[0], Remote: true}
	conn, err := wire.DialAs(ctx, membership, wire.Target{Addresses: membership.Managers, Role: trust.Manager})
	if err == nil {
		defer conn.Close()
		_, err = wire.NewAccessClient(conn).Ping(ctx, &wire.PingRequest{})
	}
	if err != nil {
		call.Failure = causeOf(ctx, errors.New(status.Convert(err).Message()))
	}
	return call
}

func causeOf(ctx context.Context, err error) string { return cmp.Or(context.Cause(ctx), err).Error() }
