package schedd

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The flock is the list of the pools that have invited this schedd, in the order joined.
type flock struct {
	wire.UnimplementedFlockServer
	*schedd
	ctx context.Context

	changing sync.Mutex // is held until the disk and the queue have a change
	current  atomic.Pointer[[]member]
}

// A member is one pool of the flock, at one moment.
type member struct {
	hostRecord
	*host
}

func (f *flock) members() []member {
	if current := f.current.Load(); current != nil {
		return *current
	}
	return nil
}

// resume takes up the pools on record. No change gets in before that.
func (f *flock) resume() error {
	members, err := f.read()
	if err != nil || len(members)+len(f.inForce().flockTo) == 0 {
		return err
	}
	f.prospects.keepQuiet(gathering) // a submit that only another pool can run is not warned before that has been reached
	f.changing.Lock()
	go func() {
		defer f.changing.Unlock()
		f.adopt(members)
		f.warnOfUninvited()
	}()
	return nil
}

// reconfigured follows a new FLOCK_TO.
func (f *flock) reconfigured() {
	f.changing.Lock()
	defer f.changing.Unlock()
	if members := f.members(); len(members) > 0 {
		f.adopt(members)
	}
	f.warnOfUninvited()
}

func (f *flock) warnOfUninvited() {
	_, _, uninvited := arrange(f.members(), f.inForce().flockTo)
	for _, name := range uninvited {
		f.env.Logger.Error("FLOCK_TO names a pool that has not invited this schedd; run `kuntur invite --role flock` there, and `kuntur flock TOKEN` here", "pool", name)
	}
}

// adopt puts a list into effect. The queue knows of a pool for as long as its startds are let in.
func (f *flock) adopt(members []member) {
	for _, was := range f.members() {
		if !slices.ContainsFunc(members, func(m member) bool { return m.host == was.host }) {
			was.dismiss()
			_ = os.Remove(f.membershipFile(was.Number)) // one that stays is named by nothing, and is replaced in time
		}
	}
	used, unused, _ := arrange(members, f.inForce().flockTo)
	var hosts []queue.Host
	for i, m := range slices.Concat(used, unused) {
		described := m.described
		described.Open, described.Revoked = i < len(used), m.Ended
		hosts = append(hosts, described)
	}
	// If this cannot be posted the schedd is stopping.
	taken := make(chan struct{})
	if f.writer.post(f.ctx, command{urgent: true, run: func(t *turn) { t.queue.SetHosts(hosts); close(taken) }}) != nil {
		return
	}
	select {
	case <-taken:
	case <-f.ctx.Done():
	}
	for _, m := range members {
		m.revoke(m.Revoked)
	}
	f.current.Store(&members)
	for _, m := range members {
		if m.Ended { // its workers are still heard, since they say when the jobs are dead
			m.ended.Do(func() { go m.dismissWhenIdle() })
		} else {
			m.begun.Do(func() { go m.attend() })
		}
		if m.Leaving {
			m.leaving.Do(func() { go m.forgetWhenIdle() })
		}
	}
	flow.Signal(f.recount)
}

// arrange returns the pools that jobs go to, in order; the others; and the entries of FLOCK_TO that name none.
func arrange(members []member, flockTo []string) (used, unused []member, uninvited []string) {
	unused = slices.Clone(members)
	take := func(wanted func(member) bool) {
		unused = slices.DeleteFunc(unused, func(m member) bool {
			taken := wanted(m) && !m.Leaving && !m.Ended
			if taken {
				used = append(used, m)
			}
			return taken
		})
	}
	take(func(member) bool { return len(flockTo) == 0 })
	for _, name := range flockTo {
		take(func(m member) bool { return m.described.Called(name) })
		if !anyCalled(members, name) {
			uninvited = append(uninvited, name)
		}
	}
	return used, unused, uninvited
}

// find serves the TLS handshake.
func (f *flock) find(serverName string) *wire.Host {
	for _, m := range f.members() {
		if m.serverName != serverName || m.ctx.Err() != nil {
			continue
		}
		if membership, err := m.keeper.Current(); err == nil {
			return &wire.Host{ID: m.described.ID, Membership: membership}
		}
	}
	return nil
}

func anyCalled(members []member, name string) bool {
	return slices.ContainsFunc(members, func(m member) bool { return m.described.Called(name) })
}
