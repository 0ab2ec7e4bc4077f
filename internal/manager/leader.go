package manager

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var errDeposed = status.Error(codes.Unavailable, "this manager no longer leads")

// leader serves those who follow the manager, and its fellow candidates.
type leader struct {
	wire.UnimplementedLeaderServer
	*authority
	inside func() wire.Inside
}

func serveLeader(keeper *authority) {
	wire.RegisterLeaderServer(keeper.server, &leader{
		authority: keeper, inside: sync.OnceValue(func() wire.Inside { return wire.NewInside(keeper.ctx, keeper.server) }),
	})
}

func leaderRules() map[string]access.Rule {
	machines := access.Needs(access.Daemon, access.AdvertiseStartd, access.AdvertiseSchedd)
	return map[string]access.Rule{
		wire.Leader_Follow_FullMethodName: machines.OrGuests(),
		// Of those, [leader.fellow] leaves only candidates.
		wire.Leader_Enlist_FullMethodName: machines, wire.Leader_Stand_FullMethodName: machines, wire.Leader_Forward_FullMethodName: machines,
	}
}

// whileLeading admits no call once the term is over, which a manager that was frozen has not yet acted on.
func (m *manager) whileLeading(admit wire.Admit) wire.Admit {
	return func(ctx context.Context, method string) (context.Context, func(), error) {
		if !m.leads() {
			return nil, nil, errDeposed
		}
		return admit(ctx, method)
	}
}

// Follow shows a daemon that the leader is alive, a few times in each lease.
func (l *leader) Follow(_ *wire.Empty, stream grpc.ServerStreamingServer[wire.Beat]) error {
	if l.term == nil {
		return nil
	}
	for managers, changed := l.term.managers.Get(); l.leads(); {
		if err := stream.Send(&wire.Beat{Epoch: l.term.Epoch, LeaseSeconds: int64(l.term.lease / time.Second), Managers: managers}); err != nil {
			return err
		}
		select {
		case <-changed:
			managers, changed = l.term.managers.Get()
		case <-time.After(l.term.lease / 3):
			managers = nil
		case <-stream.Context().Done():
			return context.Cause(stream.Context())
		}
	}
	return errDeposed
}

// noteManagers has the members and new invitations told of all the candidates.
func (t *term) noteManagers(members registry.Registry) {
	before, _ := t.managers.Get()
	if all := wire.MergeAddresses(members.Managers(), t.addresses); !slices.Equal(all, before) {
		t.managers.Set(all)
	}
}

func isCandidate(member *trust.Member) bool { return member != nil && member.Has(trust.Manager) }

func (l *leader) fellow(ctx context.Context) (*trust.Member, error) {
	caller := access.CallerOf(ctx)
	if !isCandidate(caller.Member) {
		return nil, refuse("permission denied: %s was not invited for the role %q", caller.User, trust.Manager)
	}
	if l.term == nil {
		return nil, errNoFailover
	}
	return caller.Member, nil
}

var errNoFailover = invalid("this pool has one manager; for more, set ETCD_ENDPOINTS on it and run `condor_restart`")

// checkCandidateTerms refuses an invitation for a manager that could not lead as this one does, and gives it the pool's domain.
func (a *authority) checkCandidateTerms(caller access.Caller, terms registry.Terms) (registry.Terms, error) {
	switch {
	case !a.administers(caller):
		return terms, refuse("permission denied: only an administrator may invite a manager, and %s is none", caller.User)
	case a.term == nil:
		return terms, errNoFailover
	case terms.Serves != "" || terms.SharedAccount || terms.UIDDomain != "" && terms.UIDDomain != a.env.UIDDomain:
		return terms, invalid("a manager serves the whole pool, and has its domain %s", a.env.UIDDomain)
	}
	terms.UIDDomain = a.env.UIDDomain
	return terms, nil
}

// Enlist hands over the pool's key. Join does not, since that is answered again for anyone who knows a machine's public key.
func (l *leader) Enlist(ctx context.Context, _ *wire.Empty) (*wire.Mandate, error) {
	member, err := l.fellow(ctx)
	if err != nil {
		return nil, err
	}
	l.logger.Info("a candidate was given the pool's key", "machine", member.Name, "from", wire.ProofOf(ctx).Address)
	mandate := &wire.Mandate{Knobs: map[string]string{}}
	for _, knob := range etcdKnobs {
		mandate.Knobs[knob] = l.env.Config.Get(knob)
	}
	mandate.Authority, err = json.Marshal(l.term.archive.authority)
	return mandate, err
}

// Stand records where a candidate is, and any machines and revocations that only it still has.
func (l *leader) Stand(ctx context.Context, candidature *wire.Candidature) (*wire.Empty, error) {
	member, err := l.fellow(ctx)
	if err != nil {
		return nil, err
	}
	var lost registry.Registry
	if candidature.Lost != nil && json.Unmarshal(candidature.Lost, &lost) != nil {
		return nil, invalid("the lost records are not a registry")
	}
	l.records.Lock()
	defer l.records.Unlock()
	changed, news := l.registry.Enrol(*member, wire.ProofOf(ctx).Chain[0].RawSubjectPublicKeyInfo, candidature.Addresses)
	if again := lost.Lost(changed, time.Now()); again != nil {
		changed, news = changed.Restore(again), true
		l.logger.Warn(recordsRestored, "from", member.Name, "machines", len(again.Machines), "invitations", len(again.Invitations))
	}
	if news {
		if err := l.store(changed); err != nil {
			return nil, err
		}
		l.announce()
	}
	return &wire.Empty{}, nil
}

// Forward serves a user of a candidate's machine as it would on this one, which is in the same domain.
func (l *leader) Forward(stream parcelServer) error {
	ctx, end := context.WithCancel(stream.Context())
	defer end()
	if _, err := l.fellow(ctx); err != nil {
		return err
	}
	proof := wire.Proof{Local: true, UID: l.env.Self.UID}
	if name := wire.Metadata(ctx, "account-bin"); name != "" {
		proof.UID = -1 // whose calls are then refused, with the cause
		if found, err := l.env.Accounts.ByName(name); err == nil {
			proof.UID = found.UID
		}
	}
	l.inside().Adopt(wire.Tunnel(stream, netip.AddrPort{}, end), proof)
	<-ctx.Done()
	return nil
}
