package registry

import (
	"bytes"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

// Enrol returns the registry with a candidate for manager as it is now, and whether that is news. The founder of a pool
// never joined it, so this is what puts it on record.
func (r Registry) Enrol(member trust.Member, key []byte, addresses []string) (_ Registry, news bool) {
	at := slices.IndexFunc(r.Machines, func(m Machine) bool { return m.ID == member.ID })
	if at >= 0 {
		if m := r.Machines[at]; m.Name == member.Name && bytes.Equal(m.Key, key) && slices.Equal(m.Addresses, addresses) {
			return r, false
		}
	}
	if r.Machines = slices.Clone(r.Machines); at < 0 {
		at, r.Machines = len(r.Machines), append(r.Machines, Machine{})
	}
	r.Machines[at].Member, r.Machines[at].Key, r.Machines[at].Addresses = member, key, addresses
	return r, true
}

// Managers returns the addresses of the candidates that are trusted.
func (r Registry) Managers() (addresses []string) {
	for _, m := range r.Machines {
		if !m.Revoked {
			addresses = append(addresses, m.Addresses...)
		}
	}
	return addresses
}

// Lost returns what another registry lacks of r's machines, revocations and spent invitations, or nil if that is nothing,
// as it is if the other is a later one. A machine that is not on record could go on working, and not be revoked.
func (r Registry) Lost(other Registry, now time.Time) *Registry {
	revoked, open := map[string]bool{}, map[string]bool{}
	for _, m := range other.Machines {
		revoked[m.ID] = m.Revoked
	}
	for _, i := range other.Invitations {
		open[string(i.Hash)] = i.Uses > 0
	}
	var lost Registry
	for _, m := range r.Machines {
		if isRevoked, known := revoked[m.ID]; (!known || m.Revoked && !isRevoked) && !m.Over(now) {
			lost.Machines = append(lost.Machines, m)
		}
	}
	for _, i := range r.Invitations {
		if i.Uses == 0 && open[string(i.Hash)] {
			lost.Invitations = append(lost.Invitations, i)
		}
	}
	if lost.Machines == nil && lost.Invitations == nil {
		return nil
	}
	return &lost
}

// Restore returns the registry with what [Registry.Lost] has found.
func (r Registry) Restore(lost *Registry) Registry {
	if lost == nil {
		return r
	}
	ids := map[string]bool{}
	for _, m := range lost.Machines {
		ids[m.ID] = true
	}
	r.Machines = append(slices.DeleteFunc(slices.Clone(r.Machines), func(m Machine) bool { return ids[m.ID] }), lost.Machines...)
	for _, m := range lost.Machines {
		if m.Revoked && m.Fleet != "" { // a pilot's invitation goes with it, and so is not among the spent
			r, _ = r.spend(m.Invitation)
		}
	}
	for _, i := range lost.Invitations {
		r, _ = r.spend(i.Hash)
	}
	return r
}
