package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Caller is someone whose identity has been verified.
type Caller struct {
	Peer
	Method string // FS, IDTOKENS or SSL, as HTCondor calls them
	// Owner is the user's name here, or "" for one of another domain, who can have no jobs in this queue.
	Owner string
	// Member is the machine, for a caller that is one.
	Member *trust.Member
	// Host is the id of the pool that a foreign worker is a member of, or "" for a caller of this one.
	Host string
	// Self is set for a process on this machine with the daemon's own user id, which may do anything.
	Self      bool
	Superuser bool
	// Temporary is set for the holder of a token that expires, who must not make anything that outlasts it.
	Temporary bool

	limits  []string // of a token
	expired bool     // a member's certificate had, when it connected
}

// Site is what a guard knows of its daemon.
type Site struct {
	Shared    bool // it serves others than the user who started it
	Self      account.Account
	Host      string
	UIDDomain string
	Accounts  *account.Directory
	Keeper    *trust.Keeper
}

// A Guard is safe for concurrent use.
type Guard struct {
	wire.UnimplementedAccessServer
	site   Site
	policy atomic.Pointer[Policy]

	mu       sync.Mutex
	revoked  map[string]bool
	sessions map[*session]bool
}

// A session is a call in progress from a member.
type session struct {
	caller Caller
	rule   Rule
	end    context.CancelCauseFunc
}

// NewGuard returns a guard with its first policy.
func NewGuard(site Site, policy *Policy) *Guard {
	g := &Guard{site: site, revoked: map[string]bool{}, sessions: map[*session]bool{}}
	g.Use(policy)
	return g
}

// Use replaces the policy. Users' calls that have begun go on, but a member's may last for months, so they are judged again.
func (g *Guard) Use(policy *Policy) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.policy.Store(policy)
	g.review()
}

// A Rule says who may make a call.
type Rule struct {
	Anyone  bool    // with an identity or without
	Levels  []Level // any one of these; with none, an identity is enough
	Expired bool    // a member whose certificate has expired may too
	// See [Rule.OrGuests] and [Rule.OrForeign].
	Guests, Foreign bool
}

// Needs returns the rule that asks for any of the levels.
func Needs(levels ...Level) Rule { return Rule{Levels: levels} }

type callerKey struct{}

// CallerOf returns who is behind a call that a guard has admitted.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// Admitting returns the function that admits a server's calls by their rules. One that has none is refused.
// A call's context ends if its member is revoked, or no longer allowed.
func (g *Guard) Admitting(rules map[string]Rule) wire.Admit {
	rules[wire.Access_Ping_FullMethodName] = Rule{Guests: true}
	return func(ctx context.Context, method string) (context.Context, func(), error) {
		rule, known := rules[method]
		if rule.Anyone {
			return ctx, func() {}, nil
		}
		caller, err := g.identify(ctx)
		if err == nil && caller.expired && !rule.Expired {
			err = errors.New("this machine's certificate has expired")
		}
		if err != nil {
			return nil, nil, status.Error(codes.Unauthenticated, err.Error())
		}
		if err = g.allows(caller, rule); err == nil && !known {
			err = errors.New("nobody may call that here")
		}
		if err != nil {
			return nil, nil, denial(err)
		}
		return g.follow(context.WithValue(ctx, callerKey{}, caller), caller, rule)
	}
}

func denial(cause error) error {
	return status.Errorf(codes.PermissionDenied, "permission denied: %v", cause)
}

func (g *Guard) allows(caller Caller, rule Rule) (first error) {
	if caller.outsider() {
		return g.allowsOutsider(caller, rule)
	}
	for _, level := range rule.Levels {
		err := g.Check(caller, level)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

// Check returns why a caller does not have a level, or nil if they do.
func (g *Guard) Check(caller Caller, level Level) error {
	role, forMachines := map[Level]trust.Role{AdvertiseStartd: trust.Execute, AdvertiseSchedd: trust.Access, Daemon: ""}[level]
	switch {
	case caller.Self:
		return nil
	case caller.outsider():
		return errOutsider(caller)
	case forMachines && caller.Member == nil:
		return fmt.Errorf("%s is for the pool's machines, and %s is a user", level, caller.User)
	case forMachines && role != "" && !caller.Member.Has(role):
		return fmt.Errorf("the machine %s was not invited for the role %q", caller.Member.Name, role)
	case !forMachines && caller.Member != nil:
		return fmt.Errorf("%s is for users, and %s is a machine", level, caller.Member.Name)
	case !forMachines && !g.site.Shared && caller.Owner != g.site.Self.Name:
		return fmt.Errorf("this pool serves only %s, who started it", g.site.Self.Name)
	}
	return cmp.Or(level.within(caller.limits), g.policy.Load().Check(level, caller.Peer))
}

// within returns an error if a token's limits, of which there may be none, leave out the level.
func (l Level) within(limits []string) error {
	if limits != nil && !slices.ContainsFunc(l.including(), func(l Level) bool { return slices.Contains(limits, string(l)) }) {
		return fmt.Errorf("the token is limited to %s", strings.Join(limits, ", "))
	}
	return nil
}

func (g *Guard) identify(ctx context.Context) (Caller, error) {
	proof, policy := wire.ProofOf(ctx), g.policy.Load()
	caller, err := g.prove(proof, policy)
	if err != nil {
		return caller, err
	}
	if proof.Local {
		caller.Address, caller.Hosts = netip.AddrFrom4([4]byte{127, 0, 0, 1}), []string{"localhost", g.site.Host}
	} else if caller.Address = proof.Address; policy.namesHosts() {
		caller.Hosts = confirmedNames(ctx, proof.Address)
	}
	if name, domain := account.Split(caller.User); caller.Member == nil && strings.EqualFold(domain, g.site.UIDDomain) {
		caller.Owner = name
	}
	caller.Superuser = caller.Self || caller.Member == nil && policy.Superuser(caller.User, g.site.UIDDomain)
	return caller, nil
}

func (g *Guard) prove(proof wire.Proof, policy *Policy) (Caller, error) {
	switch {
	case proof.Host != nil:
		return proveForeign(proof)
	case proof.Local && proof.UID == g.site.Self.UID:
		return Caller{Peer: Peer{User: g.site.Self.Name + "@" + g.site.UIDDomain}, Method: "FS", Self: true}, nil
	case proof.Local && !g.site.Shared:
		return Caller{}, fmt.Errorf("this pool serves only %s, who started it", g.site.Self.Name)
	case proof.Local:
		found, err := g.site.Accounts.ByUID(proof.UID)
		return Caller{Peer: Peer{User: found.Name + "@" + g.site.UIDDomain}, Method: "FS"}, err
	}
	membership, err := g.site.Keeper.Current()
	if err != nil {
		return Caller{}, errors.New("this machine has no certificate of its own")
	}
	authority := membership.Authority.Certificate
	if proof.Token != "" {
		token, err := trust.VerifyToken(proof.Token, authority)
		return Caller{Peer: Peer{User: token.User}, Method: "IDTOKENS", limits: token.Levels, Temporary: token.Expires}, err
	}
	if len(proof.Chain) == 0 {
		return Caller{}, errors.New("the call came with no token and no certificate")
	}
	// A member's connection outlasts the certificate that opened it. It is revocation that ends one.
	member, expired, err := proof.Member(authority)
	if !errors.Is(err, trust.ErrStranger) {
		return Caller{Peer: Peer{User: "condor@" + member.Name}, Method: "SSL", Member: &member, expired: expired}, err
	}
	user, err := policy.UserOf(proof.Chain, g.site.UIDDomain)
	return Caller{Peer: Peer{User: user}, Method: "SSL"}, err
}

// confirmedNames returns the names of an address that lead back to it.
func confirmedNames(ctx context.Context, address netip.Addr) (confirmed []string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	names, _ := net.DefaultResolver.LookupAddr(ctx, address.String())
	for _, name := range names {
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		if slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == address }) {
			confirmed = append(confirmed, strings.TrimSuffix(name, "."))
		}
	}
	return confirmed
}

// follow makes a member's call end when its right to make it does.
func (g *Guard) follow(ctx context.Context, caller Caller, rule Rule) (context.Context, func(), error) {
	if caller.Member == nil {
		return ctx, func() {}, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.objection(caller, rule); err != nil {
		return nil, nil, err
	}
	ctx, end := context.WithCancelCause(ctx)
	s := &session{caller, rule, end}
	g.sessions[s] = true
	var over *time.Timer
	if ends := caller.Member.Ends; ends != 0 { // soon after that, nobody has a record by which to revoke it
		over = time.AfterFunc(time.Until(time.Unix(ends, 0)), func() { end(wire.ErrRevoked) })
	}
	return ctx, func() {
		if over != nil {
			over.Stop()
		}
		end(nil)
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.sessions, s)
	}, nil
}

// Revoke stops trusting the members with these ids, at once.
func (g *Guard) Revoke(ids []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, id := range ids {
		g.revoked[id] = true
	}
	g.review()
}

// review ends the calls that would now be refused. It is called with the lock held.
func (g *Guard) review() {
	for s := range g.sessions {
		if err := g.objection(s.caller, s.rule); err != nil {
			s.end(err)
		}
	}
}

// objection returns why a member may not be in a call. It is called with the lock held.
func (g *Guard) objection(caller Caller, rule Rule) error {
	if g.revoked[caller.Member.ID] || caller.Member.Over(time.Now()) || caller.Host != "" && g.revoked[wire.ForeignKey(caller.Host, "")] {
		return wire.ErrRevoked
	}
	if err := g.allows(caller, rule); err != nil {
		return denial(err)
	}
	return nil
}

// Ping tells callers who they are taken for, and what they may do.
func (g *Guard) Ping(ctx context.Context, request *wire.PingRequest) (*wire.PingReply, error) {
	caller := CallerOf(ctx)
	reply := &wire.PingReply{Identity: caller.User, Method: caller.Method, Refusals: make([]string, len(request.Levels))}
	for i, text := range request.Levels {
		level, err := ParseLevel(text)
		if err == nil {
			err = g.Check(caller, level)
		}
		if err != nil {
			reply.Refusals[i] = err.Error()
		}
	}
	return reply, nil
}
