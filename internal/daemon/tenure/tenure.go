// Package tenure is the two rules that keep a pool from having two leading managers. A leader keeps its [Claim] for less
// time than etcd keeps its lease, and a member's [Fence] turns away a leader whose clock has let it down.
// The package touches no clock: each time is a reading of the caller's own, which runs on while the machine sleeps.
package tenure

import "time"

// A Claim is how long a candidate may count on its lease.
type Claim struct {
	Lease time.Duration

	until time.Duration
}

// Begin returns the claim to a lease that was asked for at some time.
func Begin(lease, asked time.Duration) Claim {
	// etcd counts from when a request arrives, which is later. The margin is for clocks that run at different rates.
	return Claim{lease, asked + lease - lease/5}
}

// Renew notes the answer, which has come now, to a renewal that was asked for at some time. A claim that has lapsed stays so.
func (c *Claim) Renew(asked, now time.Duration) {
	if c.Left(now) > 0 {
		c.until = max(c.until, Begin(c.Lease, asked).until)
	}
}

// Left returns for how much longer the claim holds, which is not positive once it has lapsed.
func (c *Claim) Left(now time.Duration) time.Duration { return c.until - now }

// memory is for how many leases a member remembers an epoch after it last heard it. An earlier leader that is still there
// by then has renewed its lease, so it is etcd that has gone back, by being restored or replaced.
const memory = 4

// A Fence is what a member knows of the latest leader.
type Fence struct {
	epoch int64
	until time.Duration
}

// Admit reports whether to obey a leader that has just been heard, and if not, the later epoch that stands against it.
func (f *Fence) Admit(now time.Duration, epoch int64, lease time.Duration) (later int64, ok bool) {
	if epoch < f.epoch && now < f.until {
		return f.epoch, false
	}
	f.epoch, f.until = epoch, now+memory*lease
	return 0, true
}
