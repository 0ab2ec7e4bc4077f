package manager

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// ownID is the member id of the machine whose manager founded the pool.
const ownID = "manager"

// ownMemberID returns that of this manager's machine, which may have joined as a candidate.
func ownMemberID(env daemon.Env) string {
	if own, err := env.Keeper.Current(); err == nil && own.Member().Has(trust.Manager) {
		return own.Member().ID
	}
	return ownID
}

func certificateLifetime(env daemon.Env) (time.Duration, error) {
	lifetime, err := env.Config.Seconds("CERTIFICATE_LIFETIME")
	return max(lifetime, 4*time.Second), err // certificates are dated to the second
}

// A selfCertifier writes the membership of a manager's machine, for all its daemons.
type selfCertifier struct {
	env       daemon.Env
	signer    *trust.Authority
	addresses []string // of a candidate, whose machine finds the leader as any other does
}

// start writes the membership, and renews it for as long as the context lasts.
func (s selfCertifier) start(ctx context.Context) error {
	if err := s.certify(ctx); err != nil {
		return err
	}
	go s.keepCertified(ctx)
	return nil
}

func (s selfCertifier) certify(ctx context.Context) error {
	lifetime, err := certificateLifetime(s.env)
	if err != nil {
		return err
	}
	if s.addresses != nil {
		turn, err := process.Lock(ctx, s.env.Dirs.LockFile(layout.RenewalLock), time.Minute) // its daemons add the addresses that they learn
		if err != nil {
			return err
		}
		defer turn.Close()
	}
	own := &trust.Membership{Authority: s.signer.Certificate, Managers: s.addresses}
	if held, err := s.env.Keeper.Current(); err == nil && held.Pin() == own.Pin() && s.addresses != nil {
		own.Key, own.Managers = held.Key, wire.MergeAddresses(held.Managers, s.addresses)
	} else if _, own.Key, err = ed25519.GenerateKey(nil); err != nil {
		return err
	}
	self := trust.Member{ID: ownMemberID(s.env), Name: s.env.Host, UIDDomain: s.env.UIDDomain, Roles: trust.Manager.WithImplied()}
	if own.Certificate, err = s.signer.Issue(self, own.Key.Public(), time.Now(), lifetime); err != nil {
		return err
	}
	copyForUsers := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.signer.Certificate.Raw})
	return cmp.Or(s.env.Keeper.Save(own), os.WriteFile(s.env.Dirs.AuthorityPEM(), copyForUsers, 0o644))
}

func (s selfCertifier) keepCertified(ctx context.Context) {
	lifetime, _ := certificateLifetime(s.env) // it has been used
	// A timer stands still while the machine sleeps, so the date is looked at often.
	for flow.Pause(ctx, min(lifetime/8, time.Minute)) {
		if own, err := s.env.Keeper.Current(); err == nil && time.Now().Before(own.Certificate.RenewAt()) {
			continue
		}
		if err := s.certify(ctx); err != nil {
			s.env.Logger.Error("cannot renew this machine's certificate", "error", err)
		}
	}
}
