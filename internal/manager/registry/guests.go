package registry

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

// nameFor returns the name that an applicant gets. Host names repeat between pools, so a guest whose name is taken gets a number.
func (r Registry) nameFor(site Site, applicant Applicant, role trust.Role) (string, error) {
	switch {
	case role == trust.Flock && !applicant.Guest:
		return "", errors.New("that token invites a schedd to flock; redeem it on the access point, with `kuntur flock`")
	case role != trust.Flock && applicant.Guest:
		return "", errors.New("that token is for `kuntur join`; ask for one from `kuntur invite --role flock`")
	case role != trust.Flock:
		return applicant.Name, nil
	}
	name := applicant.Name
	for number := 2; r.taken(site, name); number++ {
		if known, _ := r.Named(name); bytes.Equal(known.Key, applicant.Key) {
			break
		}
		name = fmt.Sprint(applicant.Name, "-", number)
	}
	return name, nil
}

// taken is false for a name that is not valid, which no number would mend. A guest's name is also the domain of its users,
// so it must not be that of someone for whom a machine is kept.
func (r Registry) taken(site Site, name string) bool {
	within := func(user string) bool { return strings.HasSuffix(strings.ToLower(user), "@"+strings.ToLower(name)) }
	return trust.CheckName(name) == nil && (r.checkName(site, name) != nil ||
		slices.ContainsFunc(r.Machines, func(m Machine) bool { return !m.Revoked && within(m.Serves) }) ||
		slices.ContainsFunc(r.Invitations, func(i Invitation) bool { return within(i.Serves) || within(i.InvitedBy) }))
}
