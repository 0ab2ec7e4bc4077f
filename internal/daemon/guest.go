package daemon

import (
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

// A guest is a schedd in a pool that it flocks to.
type guest struct{ lock string }

// NewGuestUplink returns an uplink to the manager of another pool, whose membership a keeper holds.
// It renews that under a lock of its own, so that no other pool can hold up this machine's renewals.
func NewGuestUplink(env Env, keeper *trust.Keeper, pool, lock string) *Uplink {
	env.Keeper, env.Logger = keeper, env.Logger.With("flock", pool)
	u := NewUplink(env)
	u.guest = &guest{lock}
	return u
}

// local reports whether a manager is on this machine, which then has its certificates from that.
func (u *Uplink) local() bool { return u.guest == nil && layout.Runs(u.env.Config, layout.Manager) }

// bySocket reports whether that manager is the only one.
func (u *Uplink) bySocket() bool { return u.local() && !layout.Candidate(u.env.Config) }

func (u *Uplink) renewalLock() string {
	if u.guest != nil {
		return u.guest.lock
	}
	return "renewal"
}
