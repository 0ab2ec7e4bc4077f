package access

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Flocking brings two kinds of outsiders: to a manager, another pool's schedd as a guest, and to that schedd, foreign
// workers. Neither has any level. They may make only the calls whose rules name them.

// OrGuests returns the rule with the schedds that flock to this pool let in.
func (r Rule) OrGuests() Rule {
	r.Guests = true
	return r
}

// OrForeign returns the rule with the workers of the pools that this schedd flocks to let in.
func (r Rule) OrForeign() Rule {
	r.Foreign = true
	return r
}

// IsGuest reports whether the caller is a schedd that flocks to this pool.
func (c Caller) IsGuest() bool { return c.Host == "" && c.Member != nil && c.Member.Has(trust.Flock) }

func (c Caller) outsider() bool { return c.Host != "" || c.IsGuest() }

// proveForeign believes another pool's authority, which could sign anything, only that the caller is one of its workers.
func proveForeign(proof wire.Proof) (Caller, error) {
	if len(proof.Chain) == 0 {
		return Caller{}, errors.New("of a pool that it flocks to, this schedd serves only the workers")
	}
	member, expired, err := proof.Member(proof.Host.Membership.Authority.Certificate)
	if err != nil {
		return Caller{}, err
	}
	member.ID = wire.ForeignKey(proof.Host.ID, member.ID)
	return Caller{Peer: Peer{User: "condor@" + member.Name}, Method: "SSL", Member: &member, Host: proof.Host.ID, expired: expired}, nil
}

func (g *Guard) allowsOutsider(caller Caller, rule Rule) error {
	policy, name := g.policy.Load(), caller.Member.Name
	switch {
	case caller.Host != "" && rule.Foreign && caller.Member.Has(trust.Execute):
		return policy.denial(AdvertiseStartd, caller.Peer)
	case caller.Host != "" || !rule.Guests:
		return errOutsider(caller)
	}
	named := Peer{User: caller.User, Address: caller.Address, Hosts: append([]string{name}, caller.Hosts...)}
	if len(policy.flockFrom) > 0 && !slices.ContainsFunc(policy.flockFrom, named.matches) {
		return fmt.Errorf("that pool's FLOCK_FROM does not cover %s; its administrator can add the name", name)
	}
	return policy.denial(AdvertiseSchedd, caller.Peer)
}

func errOutsider(caller Caller) error {
	if caller.Host != "" {
		return fmt.Errorf("%s is a machine of another pool, and may only run the jobs that flock there", caller.Member.Name)
	}
	return fmt.Errorf("%s was invited to flock, and may only ask for slots", caller.Member.Name)
}

// Dismiss stops trusting every worker of a host, at once.
func (g *Guard) Dismiss(host string) { g.Revoke([]string{wire.ForeignKey(host, "")}) }
