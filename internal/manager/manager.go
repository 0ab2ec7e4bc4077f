// Package manager is the daemon that knows the whole pool: HTCondor's collector and negotiator in one.
//
//	machines.go    startds' streams; slots.go, their slots; roots.go, what those have free
//	status.go      queries of the slots
//	schedds.go     schedds' streams; locate.go, how a tool finds one
//	matching.go    the edge around package negotiator; grants.go, what it has promised; lastcycle.go, its figures
//	shares.go      who has how much, for that; recalls.go, the claims that it takes back; gangs.go, parallel jobs
//	usage.go       the edge around package accountant; accounts.go and accountads.go, for tools
//	authority.go   the edge around package registry: invitations, certificates and tokens; joins.go, new machines
//	attendance.go  every daemon's stream; dispatch.go, the commands on it; ads.go, the ads that are not slots
//	guests.go      flocking: other pools' schedds, and what is left over for other pools
//	fleets.go      the controllers of pilots; fleetnews.go, what they are told; rolls.go, the pilots that they add and dismiss
//	dormitory.go   machines that sleep; retiring.go, how one comes to; offlineads.go, those that an administrator advertises
//	waking.go      the edge around package rooster
//	storage.go     what outlasts it; opening.go, its port; self.go, its machine's certificate; check.go, its knobs
//	candidate.go   failover: the edge around package election; standby.go and leader.go, the two parts; etcdknobs.go
//	archive.go     the storage for that; copies.go, a standby's part in it; custody.go, the leader's
//	isolation.go   how a leader that the pool cannot reach gives way
//	exporter.go    the port for Prometheus; metrics.go, the manager's own
//	relay.go       connections to schedds that cannot be reached directly
//
// It stores only who belongs to the pool, their accounts, and the ads of machines that sleep. Any other machine or schedd
// is in the pool for as long as its stream is open, and no running job depends on the manager.
package manager

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type manager struct {
	wire.UnimplementedManagerServer
	env     daemon.Env
	logger  *slog.Logger
	storage storage
	self    string // the member id of its machine
	term    *term  // nil without failover

	*trigger
	overflows atomic.Bool // some schedd has asked which kinds find no room
	lastCycle atomic.Pointer[cycleRecord]
	catalog   negotiator.Catalog // for the goroutine that matches

	mu          sync.Mutex
	machines    map[string]*machine
	members     map[string][]*machine // the same, by member id
	joins       uint64                // how many machines have joined
	stale       map[rootName]bool     // the root slots that the catalog does not have as they are
	volatile    map[*machine]bool     // those whose expressions may change with time alone
	schedds     map[string]*schedd
	significant match.Names // the job attributes that any machine has mentioned
	lastGrant   uint64
	usage
	dormitory  dormitory
	nextRecall time.Time // when claims may next be looked at for recall
	unreviewed bool      // there is a reason to
	nextSweep  time.Time // when to look for grants that went unanswered
	open       bool      // to other machines
	revoked    []string
	dead       map[string]bool         // the pilots among those whose processes are known to have ended
	fleets     map[string]*fleet       // by tag
	calls      map[string]chan *answer // at the relay
	reserved   map[rootName]job.Packed // what their ads say of it
}

func rules() map[string]access.Rule {
	startd, schedd := access.Needs(access.AdvertiseStartd), access.Needs(access.AdvertiseSchedd)
	rules := map[string]access.Rule{
		wire.Manager_Advertise_FullMethodName: startd,
		wire.Manager_Request_FullMethodName:   schedd.OrGuests(), wire.Manager_Answer_FullMethodName: schedd.OrGuests(),
		wire.Manager_Slots_FullMethodName:  access.Needs(access.Read, access.AdvertiseSchedd).OrGuests(),
		wire.Manager_Locate_FullMethodName: access.Needs(access.Read),
		wire.Manager_Relay_FullMethodName:  access.Needs(access.Read, access.AdvertiseStartd),

		wire.Accountant_Edit_FullMethodName:   access.Needs(access.Administrator),
		wire.Accountant_Hinder_FullMethodName: access.Needs(access.Read, access.AdvertiseSchedd),

		wire.Pilots_Lead_FullMethodName: access.Needs(access.Write), wire.Pilots_Fleets_FullMethodName: access.Needs(access.Read),

		wire.Authority_Join_FullMethodName:        {Anyone: true},
		wire.Authority_Renew_FullMethodName:       {Levels: []access.Level{access.Daemon, access.AdvertiseStartd, access.AdvertiseSchedd}, Expired: true, Guests: true},
		wire.Authority_Invite_FullMethodName:      access.Needs(access.Write),
		wire.Authority_Revoke_FullMethodName:      access.Needs(access.Write),
		wire.Authority_CreateToken_FullMethodName: access.Needs(access.Write),
		wire.Authority_ProveToken_FullMethodName:  schedd,
	}
	maps.Copy(rules, adminRules())
	maps.Copy(rules, leaderRules())
	return rules
}

func newManager(env daemon.Env, trigger *trigger) *manager {
	return &manager{
		env: env, logger: env.Logger, storage: files{env.Dirs}, self: ownID, trigger: trigger, machines: map[string]*machine{}, schedds: map[string]*schedd{},
		members: map[string][]*machine{}, stale: map[rootName]bool{}, volatile: map[*machine]bool{},
		significant: match.Names{}, calls: map[string]chan *answer{},
		// Ids go on from the time, so that no grant of an earlier manager's is taken for one of these.
		lastGrant: uint64(time.Now().UnixMicro()),
	}
}

// fixedKnobs change only when the manager restarts.
var fixedKnobs = append([]string{"COLLECTOR_PORT", "COLLECTOR_HOST", "CERTIFICATE_LIFETIME", "TRUST_DOMAIN"}, etcdKnobs...)

// Run serves until the context ends.
func Run(ctx context.Context, env daemon.Env) error {
	listener, err := wire.Listen(env.Dirs.Socket(layout.Manager))
	if err != nil {
		return err
	}
	exporter, err := export(ctx, env)
	if err != nil {
		return err
	}
	env.NeedsRestart(fixedKnobs...)
	trigger := newTrigger(env)
	if layout.Candidate(env.Config) {
		return runCandidate(ctx, env, listener, exporter, trigger)
	}
	if err := checkAlone(env); err != nil {
		return err
	}
	return newManager(env, trigger).serve(ctx, listener, exporter, env.Ready)
}

func (m *manager) serve(ctx context.Context, listener net.Listener, exporter *exporter, ready func()) error {
	env := m.env
	m.self = ownMemberID(env)
	if err := m.openAccounts(); err != nil {
		return err
	}
	if err := m.openDormitory(); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var saver sync.WaitGroup
	defer saver.Wait()
	defer stop()
	saver.Go(func() { m.keepAccounts(ctx) })
	server := wire.NewServer(env.Keeper, m.whileLeading(env.Guard.Admitting(rules())))
	keeper := &authority{manager: m, ctx: ctx, server: server}
	wire.RegisterManagerServer(server, m)
	wire.RegisterAuthorityServer(server, keeper)
	wire.RegisterPilotsServer(server, pilots{keeper: keeper})
	wire.RegisterAccountantServer(server, accounts{manager: m})
	wire.RegisterAccessServer(server, env.Guard)
	exporter.leader.Store(serveAdmin(ctx, keeper))
	serveLeader(keeper)
	context.AfterFunc(ctx, server.Stop)
	if err := keeper.start(); err != nil {
		return err
	}
	go m.keepMatching(ctx)
	go m.keepWaking(ctx)
	ready()
	return server.Serve(listener)
}

func refuse(format string, args ...any) error {
	return status.Errorf(codes.PermissionDenied, format, args...)
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}
