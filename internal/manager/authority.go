package manager

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// longestLifetime keeps dates from overflowing.
const longestLifetime = 100 * 365 * 24 * 3600

var errTemporary = refuse("permission denied: a token that expires cannot be used to invite machines or to make tokens")

func seconds(count int64) time.Duration {
	return time.Duration(min(count, longestLifetime)) * time.Second
}

func (a *authority) administers(caller access.Caller) bool {
	return a.env.Guard.Check(caller, access.Administrator) == nil
}

// Invite makes a token for new machines. Anyone who may submit may invite machines to run their own jobs.
func (a *authority) Invite(ctx context.Context, request *wire.InviteRequest) (*wire.Token, error) {
	terms, err := a.termsOf(access.CallerOf(ctx), request)
	if err != nil {
		return nil, err
	}
	if err := a.openUp(ctx); err != nil {
		return nil, err
	}
	a.records.Lock()
	defer a.records.Unlock()
	invitation, err := a.blankInvitation(request.Addresses)
	if err != nil {
		return nil, err
	}
	invitation.Secret = rand.Text()
	changed, err := a.registry.Invite(time.Now(), invitation.Secret, terms, seconds(request.LifetimeSeconds), request.Uses)
	if err == nil {
		err = a.store(changed)
	}
	if err != nil {
		return nil, err
	}
	a.logger.Info("an invitation was made", "by", terms.InvitedBy, "role", terms.Role, "uses", request.Uses)
	return &wire.Token{Text: invitation.String()}, nil
}

// blankInvitation returns one with no secret yet. It is called with the records locked.
func (a *authority) blankInvitation(addresses []string) (trust.Invitation, error) {
	invitation := trust.Invitation{Addresses: a.addresses(addresses), Pin: trust.PinOf(a.registry.Authority.Certificate.Certificate)}
	for _, address := range invitation.Addresses {
		if err := trust.CheckAddress(address); err != nil {
			return invitation, invalid("%v", err)
		}
	}
	return invitation, nil
}

func (a *authority) termsOf(caller access.Caller, request *wire.InviteRequest) (registry.Terms, error) {
	terms := registry.Terms{Role: trust.Role(request.Role), UIDDomain: request.UidDomain, InvitedBy: caller.User, SharedAccount: request.SharedAccount}
	if request.User != "" {
		terms.Serves = a.qualified(request.User)
	}
	switch {
	case caller.Temporary:
		return terms, errTemporary
	case terms.Role != trust.Execute && terms.Role != trust.Access && terms.Role != trust.Flock && terms.Role != trust.Manager:
		return terms, invalid("the role is %q, %q, %q or %q, not %q", trust.Execute, trust.Access, trust.Flock, trust.Manager, terms.Role)
	case request.Uses < 1 || request.LifetimeSeconds < 1:
		return terms, invalid("an invitation needs at least one use, and one second")
	case terms.UIDDomain != "" && trust.CheckName(terms.UIDDomain) != nil:
		return terms, invalid("%v", trust.CheckName(terms.UIDDomain))
	case terms.Role == trust.Access && (terms.Serves != "" || terms.SharedAccount):
		return terms, invalid("only a machine that runs jobs can be kept for a user, or share an account")
	case terms.Role == trust.Manager:
		return a.checkCandidateTerms(caller, terms)
	case a.administers(caller):
		return terms, a.checkGuestTerms(terms)
	case terms.Role != trust.Execute || terms.SharedAccount || terms.UIDDomain != "" || terms.Serves != "" && terms.Serves != caller.User:
		return terms, refuse("permission denied: %s may invite machines only to run their own jobs; more takes an administrator", caller.User)
	}
	terms.Serves = caller.User
	return terms, nil
}

func (a *authority) qualified(user string) string {
	if strings.Contains(user, "@") {
		return user
	}
	return user + "@" + a.env.UIDDomain
}

// Renew gives a member a new certificate, for the key that it joined with.
func (a *authority) Renew(ctx context.Context, _ *wire.Empty) (*wire.Certificate, error) {
	member := access.CallerOf(ctx).Member
	if member == nil {
		return nil, invalid("only a machine has a certificate to renew")
	}
	a.records.Lock()
	defer a.records.Unlock()
	if machine, ok := a.registry.Named(member.Name); ok && machine.ID == member.ID {
		return a.certify(machine)
	}
	return nil, wire.ErrRevoked
}

func (a *authority) certify(machine registry.Machine) (*wire.Certificate, error) {
	key, err := x509.ParsePKIXPublicKey(machine.Key)
	if err != nil {
		return nil, err
	}
	now, lifetime := time.Now(), a.lifetime
	if machine.Ends != 0 {
		lifetime = min(lifetime, time.Unix(machine.Ends, 0).Sub(now))
	}
	certificate, err := a.registry.Authority.Issue(machine.Member, key, now, lifetime)
	if err != nil {
		return nil, err
	}
	reply := &wire.Certificate{Der: certificate.Raw}
	if !a.env.Shared {
		reply.PoolOwner = a.env.Self.Name
	}
	return reply, nil
}

// Revoke puts a machine out of the pool. Whoever invited it may, and so may an administrator.
func (a *authority) Revoke(ctx context.Context, request *wire.RevokeRequest) (*wire.Empty, error) {
	caller := access.CallerOf(ctx)
	a.records.Lock()
	defer a.records.Unlock()
	if invitation, err := trust.ParseInvitation(request.Name); err == nil { // whoever holds one could use it up anyway
		changed, ok := a.registry.Withdraw(invitation.Secret)
		if !ok {
			return nil, status.Error(codes.NotFound, "the pool does not know this token")
		}
		return &wire.Empty{}, a.store(changed)
	}
	machine, ok := a.registry.Named(request.Name)
	switch {
	case !ok:
		return nil, status.Errorf(codes.NotFound, "no machine named %q has joined the pool by invitation; give the whole name, as condor_status shows it after the @", request.Name)
	case machine.InvitedBy != caller.User && !a.administers(caller):
		return nil, refuse("permission denied: %s was invited by %s", machine.Name, machine.InvitedBy)
	case machine.ID == a.self: // which could leave the pool with no manager for good
		return nil, invalid("%s cannot be revoked while its manager is the one in charge; stop it first, and have another candidate lead", machine.Name)
	}
	if err := a.store(a.registry.Revoke(machine.ID)); err != nil {
		return nil, err
	}
	a.logger.Info("a machine was revoked", "machine", machine.Name, "by", caller.User)
	a.announce()
	return &wire.Empty{}, nil
}

// CreateToken makes a token for a user. An administrator may name anyone, and others only themselves, from the manager's machine.
func (a *authority) CreateToken(ctx context.Context, request *wire.TokenRequest) (*wire.Token, error) {
	caller := access.CallerOf(ctx)
	token := trust.Token{User: a.qualified(cmp.Or(request.Identity, caller.User))}
	name, domain := account.Split(token.User)
	switch {
	case caller.Temporary:
		return nil, errTemporary
	case name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' }) || trust.CheckName(domain) != nil:
		return nil, invalid("%q is not an identity such as name@%s", token.User, a.env.UIDDomain)
	case request.LifetimeSeconds < 0:
		return nil, invalid("a token's lifetime cannot be negative")
	// A token that could make another would never expire.
	case !a.administers(caller) && (token.User != caller.User || !wire.ProofOf(ctx).Local):
		return nil, refuse("permission denied: %s may make a token only for themselves, and only on the manager's machine", caller.User)
	}
	for _, text := range request.Levels {
		level, err := access.ParseLevel(text)
		if err != nil {
			return nil, invalid("%v", err)
		}
		token.Levels = append(token.Levels, string(level))
	}
	if err := a.openUp(ctx); err != nil {
		return nil, err
	}
	a.records.Lock()
	defer a.records.Unlock()
	a.logger.Info("a token was made", "for", token.User, "by", caller.User)
	text, err := a.registry.Authority.Sign(token, a.env.Config.Get("TRUST_DOMAIN"), time.Now(), seconds(request.LifetimeSeconds))
	return &wire.Token{Text: text}, err
}

// ProveToken is the authority's part in an HTCondor client's handshake. A daemon that relays it learns only a token that the client has.
func (a *authority) ProveToken(exchange grpc.BidiStreamingServer[wire.TokenStep, wire.TokenStep]) error {
	claim, err := exchange.Recv()
	if err != nil {
		return err
	}
	a.records.Lock()
	signer := a.registry.Authority
	a.records.Unlock()
	if signer == nil {
		return invalid("this pool has made no token")
	}
	challenge, err := signer.Challenge(claim.Unsigned, claim.Name, claim.Nonce)
	if err != nil {
		return invalid("%v", err)
	}
	_ = exchange.Send(&wire.TokenStep{Name: challenge.Name, Nonce: challenge.Nonce, Mac: challenge.MAC}) // Recv says why not
	answer, err := exchange.Recv()
	if err != nil {
		return err
	}
	token, err := challenge.Redeem(answer.Mac)
	if err != nil {
		return invalid("%v", err)
	}
	return exchange.Send(&wire.TokenStep{Token: token})
}
