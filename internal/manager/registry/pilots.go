package registry

import (
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

// A Passage is the part of an invitation that makes its machine a pilot: a member for a limited time, of which
// nothing stays on record afterwards.
type Passage struct {
	Fleet string        // its tag
	Name  string        // the only one under which the machine can join
	Stay  time.Duration // from when it does
}

const (
	// A pilot's invitation that has lapsed is kept so long, for a controller that comes back.
	keepLapsed = 7 * 24 * time.Hour
	// So long after a membership's end, no machine's clock can take its certificate for good.
	keepEnded = 10 * time.Minute
)

// admits makes a pilot of a machine that joins with a pilot's invitation.
func (p *Passage) admits(now time.Time, machine *Machine) error {
	switch {
	case p == nil:
	case machine.Name != p.Name:
		return fmt.Errorf("the token is for the pilot %s alone", p.Name)
	default:
		machine.Fleet, machine.Ends = p.Fleet, now.Add(p.Stay).Unix()
	}
	return nil
}

// A Pilot is one that has an invitation, or has used it.
type Pilot struct {
	Name   string
	Member *trust.Member // nil until it has joined
}

// Pilots returns those of a fleet that have not been put out of the pool.
func (r Registry) Pilots(fleet string) (pilots []Pilot) {
	for _, i := range r.Invitations {
		if i.of(fleet) && i.Uses > 0 {
			pilots = append(pilots, Pilot{Name: i.Passage.Name})
		}
	}
	for _, m := range r.Machines {
		if m.Fleet == fleet && !m.Revoked {
			pilots = append(pilots, Pilot{m.Name, &m.Member})
		}
	}
	return pilots
}

func (i Invitation) of(fleet string) bool { return i.Passage != nil && i.Passage.Fleet == fleet }

// Extend returns the registry with a new end for the invitations of some of a fleet's pilots, lapsed or not.
func (r Registry) Extend(fleet string, names []string, expires time.Time) Registry {
	r.Invitations = slices.Clone(r.Invitations)
	for at, i := range r.Invitations {
		if i.of(fleet) && slices.Contains(names, i.Passage.Name) {
			r.Invitations[at].Expires = expires
		}
	}
	return r
}

// Dismiss returns the registry with some of a fleet's pilots revoked, and without their invitations.
// Dead says that their processes are known to have ended.
func (r Registry) Dismiss(fleet string, names []string, dead bool) Registry {
	r.Invitations = slices.DeleteFunc(slices.Clone(r.Invitations), func(i Invitation) bool {
		return i.of(fleet) && slices.Contains(names, i.Passage.Name)
	})
	r.Machines = slices.Clone(r.Machines)
	for at, m := range r.Machines {
		if m.Fleet == fleet && !m.Revoked && slices.Contains(names, m.Name) {
			r.Machines[at].Revoked, r.Machines[at].Dead = true, dead
		}
	}
	return r
}

// Prune returns the registry without the pilots, and their invitations, that nothing can come of any more.
func (r Registry) Prune(now time.Time) Registry {
	r.Machines = slices.DeleteFunc(slices.Clone(r.Machines), func(m Machine) bool { return m.Over(now.Add(-keepEnded)) })
	r.Invitations = slices.DeleteFunc(slices.Clone(r.Invitations), func(i Invitation) bool {
		return i.Passage != nil && (now.Sub(i.Expires) > keepLapsed || i.Uses == 0 && now.After(i.Expires))
	})
	return r
}

// Dead returns the ids of the pilots whose processes are known to have ended.
func (r Registry) Dead() map[string]bool {
	ids := map[string]bool{}
	for _, m := range r.Machines {
		if m.Dead {
			ids[m.ID] = true
		}
	}
	return ids
}
