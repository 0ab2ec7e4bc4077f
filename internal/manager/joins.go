package manager

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"time"

	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An application is a machine's request to join, and what came of it.
type application struct {
	*wire.JoinRequest
	machine registry.Machine
	refusal error
}

// Join gives a machine that holds an invitation its first certificate.
func (a *authority) Join(ctx context.Context, request *wire.JoinRequest) (*wire.Certificate, error) {
	key, err := x509.ParsePKIXPublicKey(request.PublicKey)
	if _, usable := key.(ed25519.PublicKey); err != nil || !usable {
		return nil, invalid("the key is not an Ed25519 public key")
	}
	mine := &application{JoinRequest: request}
	a.applying.Lock()
	a.applications = append(a.applications, mine)
	a.applying.Unlock()
	a.records.Lock()
	defer a.records.Unlock()
	a.decide()
	if mine.refusal != nil {
		return nil, mine.refusal
	}
	machine := mine.machine
	a.logger.Info("a machine was admitted", "machine", machine.Name, "role", machine.Roles, "invited_by", machine.InvitedBy, "from", wire.ProofOf(ctx).Address)
	return a.certify(machine)
}

// decide settles all the applications that have gathered with one write, since that is of the whole registry.
func (a *authority) decide() {
	a.applying.Lock()
	gathered := a.applications
	a.applications = nil
	a.applying.Unlock()
	changed, admitted := a.registry, false
	for _, each := range gathered {
		changed, each.machine, each.refusal = a.admit(changed, each.JoinRequest)
		admitted = admitted || each.refusal == nil
	}
	if admitted {
		err := a.store(changed)
		for _, each := range gathered {
			each.refusal = cmp.Or(each.refusal, err)
		}
	}
}

// admit returns a registry with a new machine, or as it was.
func (a *authority) admit(before registry.Registry, request *wire.JoinRequest) (registry.Registry, registry.Machine, error) {
	applicant := registry.Applicant{Secret: string(request.Secret), Name: request.Name, Key: request.PublicKey, SwitchesUsers: request.SwitchesUsers, Guest: request.Guest}
	site := registry.Site{Host: a.env.Host, UIDDomain: a.env.UIDDomain, Shared: a.env.Shared}
	changed, machine, err := before.Join(time.Now(), site, applicant, rand.Text())
	if err != nil {
		return before, machine, refuse("%v", err)
	}
	if machine.Has(trust.Manager) && a.env.Shared && !request.SwitchesUsers {
		return before, machine, refuse("a manager of a shared pool must join as root")
	}
	// What the machine has found wrong with itself matters only to some pools, and is said before the token is spent.
	obstacle := request.UnfitForJobs
	if a.env.Shared || a.env.Self.UID != 0 {
		obstacle = cmp.Or(obstacle, request.ClosedToOthers)
	}
	if obstacle != "" && machine.Has(trust.Execute) {
		return before, machine, refuse("%s", obstacle)
	}
	if request.UnfitForQueue != "" && machine.Has(trust.Access) {
		return before, machine, refuse("%s", request.UnfitForQueue)
	}
	return changed, machine, nil
}
