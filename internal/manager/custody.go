package manager

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/manager/election"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/manager/vault"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const recordsRestored = "etcd has lost machines or revocations, as when it is restored from a backup; they are put back from a candidate's copy"

// takeOver leaves etcd with all that a new leader must start from.
func (a *archive) takeOver(won *election.Candidacy) error {
	ctx, held, moving := won.Context(), custody{a, won}, !inEtcd(a.dirs)
	a.lost.Set(nil)
	first, second, err := a.registries(ctx)
	if moving {
		if first, second = second, first; errors.Is(err, fs.ErrNotExist) && first.Authority != nil {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	lost := second.Lost(first, time.Now())
	if first = first.Restore(lost); slices.Contains(first.Revoked(), ownMemberID(a.env)) {
		return wire.ErrRevoked
	}
	if moving {
		return held.moveIn(first)
	}
	if lost != nil {
		a.env.Logger.Warn(recordsRestored, "from", a.env.Host, "machines", len(lost.Machines), "invitations", len(lost.Invitations))
		if err := held.write(registryDocument, first); err != nil {
			return err
		}
	}
	if _, err := a.copyAll(ctx); err != nil {
		a.env.Logger.Warn("this candidate's copy of the pool's records is behind", "why", err)
	}
	return nil
}

// custody is the leader's storage.
type custody struct {
	*archive
	term *election.Candidacy
}

func (c custody) read(which document, state any) error {
	return c.fetch(c.term.Context(), which, state)
}

func (c custody) write(which document, state any) error {
	text, err := json.Marshal(state)
	if err != nil {
		return err
	}
	err = c.vault.Write(c.term.Context(), c.term.Condition(), which.name(), which.format, text)
	if errors.Is(err, vault.ErrDeposed) || errors.Is(err, vault.ErrUnsure) { // the next leader reads what came of it
		c.term.Resign()
	}
	if err != nil && !c.term.Holds() {
		return fmt.Errorf("this manager lost the lead meanwhile, so ask the next whether that was done: %w", err)
	} else if err != nil {
		return err
	}
	if err := c.files.write(which, json.RawMessage(text)); err != nil {
		c.env.Logger.Warn("this candidate's copy of the pool's records is behind", "why", err)
	}
	return nil
}

// moveIn writes the registry last, since that is what says that etcd has the pool.
func (c custody) moveIn(members registry.Registry) error {
	for _, which := range documents {
		var text json.RawMessage
		if which.name() == registryDocument.name() {
			continue
		}
		err := c.files.read(which, &text)
		if err == nil {
			err = c.write(which, text)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := c.write(registryDocument, members); err != nil {
		return err
	}
	c.env.Logger.Info("the pool's records were moved to etcd", "prefix", c.prefix)
	return markInEtcd(c.dirs)
}
