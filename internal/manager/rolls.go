package manager

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// maxRoll bounds what one message of a controller can have the manager do.
const maxRoll = 10_000

// call changes the registry as a roll says, in one write, and returns the tokens of the fresh pilots.
func (f *fleet) call(roll *wire.Roll) (tokens []string, err error) {
	if len(roll.Fresh)+len(roll.Queued)+len(roll.Gone)+len(roll.Dead) > maxRoll {
		return nil, invalid("a roll may name at most %d pilots", maxRoll)
	}
	f.records.Lock()
	defer f.records.Unlock()
	now, lifetime := time.Now(), seconds(f.commission.Terms.LifetimeSeconds)
	changed := f.registry.Extend(f.tag, roll.Queued, now.Add(lifetime)).Dismiss(f.tag, roll.Dead, true).Dismiss(f.tag, roll.Gone, false).Prune(now)
	invitation, err := f.blankInvitation(f.commission.Terms.Addresses)
	for _, name := range roll.Fresh {
		terms := f.terms
		terms.Passage, invitation.Secret = &registry.Passage{Fleet: f.tag, Name: name, Stay: seconds(f.commission.StaySeconds)}, rand.Text()
		if err = cmp.Or(err, trust.CheckName(name)); err == nil {
			changed, err = changed.Invite(now, invitation.Secret, terms, lifetime, 1)
		}
		tokens = append(tokens, invitation.String())
	}
	if err == nil {
		err = f.store(changed)
	}
	if err != nil {
		return nil, err
	}
	if len(roll.Gone)+len(roll.Dead) > 0 {
		f.tellSchedds() // to a worker, another worker is nothing
	}
	return tokens, nil
}

// tellOfDead tells a schedd which of the startds that it waits for will never come back. It is called with the lock held.
func (m *manager) tellOfDead(s *schedd) {
	if len(m.dead) == 0 {
		return
	}
	if dead := slices.DeleteFunc(slices.Clone(s.awaited), func(key string) bool { return !m.dead[key] }); len(dead) > 0 {
		s.guidance.Put(&wire.Guidance{Dead: dead})
	}
}
