package manager

import (
	"math"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// isGuest reports whether the schedd is another pool's, which flocks to this one.
func (s *schedd) isGuest() bool { return s.member != nil && s.member.Has(trust.Flock) }

// checkGuestTerms refuses an invitation to flock that would give away more, or less, than it says.
func (a *authority) checkGuestTerms(terms registry.Terms) error {
	switch {
	case terms.Role != trust.Flock:
	case terms.Serves != "":
		return invalid("only a machine that runs jobs can be kept for a user")
	case !a.env.Shared && !terms.SharedAccount:
		return invalid("this pool is personal, so a guest's jobs would run as %s, with every right of that account; add --shared-account to allow that", a.env.Self.Name)
	case a.env.Shared && terms.SharedAccount:
		return invalid("in a shared pool --shared-account belongs on the invitations of workers that cannot switch users, and not on a guest's")
	}
	return nil
}

// checkGuest keeps a guest from having its jobs ranked as those of others, or its runs counted against them or for less than nothing.
// Nor may it send what an honest one keeps at home.
func (s *schedd) checkGuest(demand *wire.Demand) error {
	if !s.isGuest() {
		return nil
	}
	for _, k := range demand.Kinds {
		ad, err := job.Packed(k.Ad).Unpack(nil)
		switch {
		case err != nil: // which is refused later, as any schedd's is
		case ad.Get("User") != nil && ad.Get("User").String() != classad.String(k.User).String():
			return refuse("a job of %.80s cannot say that its User is %.80s", k.User, ad.Get("User").String())
		case len(k.Parts) > 0:
			return refuse("a guest cannot have slots reserved for a parallel job")
		case match.HasLimits(ad):
			return refuse("a guest's job cannot take from this pool's concurrency limits")
		}
	}
	for _, held := range demand.Held {
		for _, lot := range held.Lots {
			if _, domain := account.Split(lot.Submitter); domain != s.member.UIDDomain || lot.Limits != "" || lot.Count < 0 || !(lot.Weight >= 0) || math.IsInf(lot.Weight, 0) {
				return refuse("%s cannot have runs counted against %.80q", s.member.Name, lot.Submitter)
			}
		}
	}
	return nil
}

// An overflow is what a schedd that flocks on has been told of a kind.
type overflow struct {
	grew   time.Time // when it last got more jobs
	known  bool
	placed int64 // as in [wire.Guidance.Placed]
}

// tellOverflow tells the schedds that want to know which of their kinds a round has left without room.
func (m *manager) tellOverflow(r *round) {
	if !m.overflows.Load() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.schedds {
		if !s.flocks {
			continue
		}
		news := map[uint64]int64{}
		for id, k := range s.kinds {
			placed := k.promised
			if k.idle <= k.promised {
				placed = wire.AllPlaced
			}
			// Jobs that came during the round have asked for another.
			if k.overflow.grew.Before(r.Now) && (!k.overflow.known || k.overflow.placed != placed) {
				k.overflow.known, k.overflow.placed, news[id] = true, placed, placed
			}
		}
		if len(news) > 0 {
			s.guidance.Put(&wire.Guidance{Placed: news})
		}
	}
}
