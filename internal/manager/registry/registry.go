// Package registry is the manager's record of who may belong to the pool. It touches no disk, clock or network.
package registry

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

// Format is the number of the stored form, which is this package's types in JSON.
const Format = 1

// A Registry is changed by copying, so that a change that cannot be stored can be dropped.
type Registry struct {
	Authority   *trust.Authority
	Port        int // the manager's, which machines that have joined rely on
	Machines    []Machine
	Invitations []Invitation
}

// A Machine is one that has joined.
type Machine struct {
	trust.Member
	Key        []byte // in PKIX form
	InvitedBy  string
	Invitation []byte // its hash
	Revoked    bool
	Addresses  []string `json:",omitzero"` // of a candidate for manager
	// Of a pilot: its fleet's tag, and whether its processes are known to have ended.
	Fleet string `json:",omitzero"`
	Dead  bool   `json:",omitzero"`
}

// An Invitation is what a token allows. The secret itself is not kept.
type Invitation struct {
	Terms
	Hash    []byte
	Expires time.Time
	Uses    int64 // that are left
}

// Terms are what an invitation fixes.
type Terms struct {
	Role      trust.Role
	UIDDomain string // "" gives each machine one of its own
	Serves    string // the one user that its machines may serve, or ""
	InvitedBy string
	// SharedAccount lets a machine that cannot switch users serve them all, and not just the inviter.
	SharedAccount bool
	Passage       *Passage `json:",omitzero"` // for a pilot
}

const (
	// A spent invitation is remembered for a while, to tell its holder what happened to it.
	rememberFor    = 30 * 24 * time.Hour
	maxInvitations = 1000 // from one user, at a time
	// maxOwnMachines bounds what someone who is no administrator can add to the record.
	maxOwnMachines = 10_000
)

func hashOf(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Invite returns the registry with a new invitation.
func (r Registry) Invite(now time.Time, secret string, terms Terms, lifetime time.Duration, uses int64) (Registry, error) {
	// A manager's name is by default the pool's own domain.
	holder, ok := r.Named(terms.UIDDomain)
	if ok && holder.UIDDomain == holder.Name && !holder.Has(trust.Manager) && (holder.Has(trust.Access) || holder.Has(trust.Flock)) {
		return r, fmt.Errorf("%s is the name of an access point, whose users would then run as this domain's", holder.Name)
	}
	r.Invitations = slices.DeleteFunc(slices.Clone(r.Invitations), func(i Invitation) bool { return now.Sub(i.Expires) > rememberFor })
	if r.invitationsBy(terms.InvitedBy) >= maxInvitations {
		r.Invitations = slices.DeleteFunc(r.Invitations, func(i Invitation) bool { return i.InvitedBy == terms.InvitedBy && i.check(now) != nil })
		if r.invitationsBy(terms.InvitedBy) >= maxInvitations {
			return r, fmt.Errorf("%s has %d open invitations, which is the limit; one can serve many machines", terms.InvitedBy, maxInvitations)
		}
	}
	r.Invitations = append(r.Invitations, Invitation{Terms: terms, Hash: hashOf(secret), Expires: now.Add(lifetime), Uses: uses})
	return r, nil
}

func (r Registry) invitationsBy(user string) (count int) {
	for _, i := range r.Invitations {
		if i.InvitedBy == user {
			count++
		}
	}
	return count
}

// An Applicant is a machine that asks to join.
type Applicant struct {
	Secret, Name  string
	Key           []byte
	SwitchesUsers bool
	Guest         bool // it is a schedd that wants to flock
}

// Site is what the registry must know of the manager's own machine.
type Site struct {
	Host, UIDDomain string
	Shared          bool
}

// Join returns the registry with a new machine, which gets the given id.
func (r Registry) Join(now time.Time, site Site, applicant Applicant, id string) (Registry, Machine, error) {
	at := r.find(hashOf(applicant.Secret))
	if at < 0 {
		return r, Machine{}, errors.New("the pool does not know this token; ask for a new one")
	}
	var err error
	if applicant.Name, err = r.nameFor(site, applicant, r.Invitations[at].Role); err != nil {
		return r, Machine{}, err
	}
	// A machine that did not get the answer may ask again.
	if known, ok := r.Named(applicant.Name); ok && bytes.Equal(known.Key, applicant.Key) {
		return r, known, nil
	}
	invitation := r.Invitations[at]
	if err := cmp.Or(invitation.check(now), r.checkName(site, applicant.Name), r.checkRoom(invitation.Terms)); err != nil {
		return r, Machine{}, err
	}
	machine := Machine{Key: applicant.Key, InvitedBy: invitation.InvitedBy, Invitation: invitation.Hash, Member: trust.Member{
		ID: id, Name: applicant.Name, Roles: invitation.Role.WithImplied(),
		UIDDomain: cmp.Or(invitation.UIDDomain, applicant.Name), Serves: invitation.Serves,
	}}
	switch {
	case !site.Shared || invitation.Role != trust.Execute || machine.Serves != "":
	case applicant.SwitchesUsers:
		machine.Switches = true
	case invitation.SharedAccount:
		machine.SharedAccount = true
	default:
		machine.Serves = invitation.InvitedBy
	}
	if err := invitation.Passage.admits(now, &machine); err != nil {
		return r, Machine{}, err
	}
	r.Invitations = slices.Clone(r.Invitations)
	r.Invitations[at].Uses--
	r.Machines = append(slices.Clone(r.Machines), machine)
	return r, machine, nil
}

func (i Invitation) check(now time.Time) error {
	switch {
	case i.Uses <= 0:
		return errors.New("the token has been used up or withdrawn; ask for a new one")
	case now.After(i.Expires):
		return fmt.Errorf("the token expired at %s; ask for a new one", i.Expires.Format(time.DateTime+" MST"))
	}
	return nil
}

// checkName keeps a name from being a domain too, since a machine that is given no domain has its name for one.
func (r Registry) checkName(site Site, name string) error {
	if err := trust.CheckName(name); err != nil {
		return err
	}
	is := func(other string) bool { return strings.EqualFold(name, other) }
	if is(site.Host) || is(site.UIDDomain) || is("localhost") ||
		slices.ContainsFunc(r.Invitations, func(i Invitation) bool { return is(i.UIDDomain) }) ||
		slices.ContainsFunc(r.Machines, func(m Machine) bool { return !m.Revoked && (is(m.Name) || is(m.UIDDomain)) }) {
		return fmt.Errorf("the pool has a machine or a domain named %s already; choose another with --name, or have that one revoked", name)
	}
	return nil
}

func (r Registry) checkRoom(terms Terms) error {
	theirs := 0
	for _, m := range r.Machines {
		if m.InvitedBy == terms.InvitedBy && m.Serves == terms.InvitedBy {
			theirs++
		}
	}
	if terms.Serves == terms.InvitedBy && theirs >= maxOwnMachines {
		return fmt.Errorf("%s has added %d machines, which is the limit", terms.InvitedBy, maxOwnMachines)
	}
	return nil
}

// Named returns the member that has a name now.
func (r Registry) Named(name string) (Machine, bool) {
	if at := slices.IndexFunc(r.Machines, func(m Machine) bool { return !m.Revoked && strings.EqualFold(m.Name, name) }); at >= 0 {
		return r.Machines[at], true
	}
	return Machine{}, false
}

func (r Registry) find(hash []byte) int {
	return slices.IndexFunc(r.Invitations, func(i Invitation) bool { return bytes.Equal(i.Hash, hash) })
}

// Withdraw returns the registry with an invitation spent, and whether there was one with that secret.
func (r Registry) Withdraw(secret string) (Registry, bool) { return r.spend(hashOf(secret)) }

func (r Registry) spend(hash []byte) (Registry, bool) {
	at := r.find(hash)
	if at >= 0 {
		r.Invitations = slices.Clone(r.Invitations)
		r.Invitations[at].Uses = 0
	}
	return r, at >= 0
}

// Revoke returns the registry with a member revoked. Its name is free again, and the invitation that it
// joined with is spent, or it could come straight back.
func (r Registry) Revoke(id string) Registry {
	r.Machines = slices.Clone(r.Machines)
	for i := range r.Machines {
		if r.Machines[i].ID == id {
			r.Machines[i].Revoked = true
			r, _ = r.spend(r.Machines[i].Invitation)
		}
	}
	return r
}

// Revoked returns the ids of the members that are no longer trusted.
func (r Registry) Revoked() (ids []string) {
	for _, m := range r.Machines {
		if m.Revoked {
			ids = append(ids, m.ID)
		}
	}
	return ids
}
