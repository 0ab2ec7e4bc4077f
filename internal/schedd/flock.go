package schedd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/statefile"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const flockFormat = 1

// A hostRecord is what flock.json says of a pool that has invited this schedd. The membership has a file of its own.
type hostRecord struct {
	Number  int // of that file
	Name    string
	Aliases []string // fixed when it is joined: a pool can change its addresses, and would then get another's jobs
	Revoked []string // the pool's members that it no longer trusts
	Leaving bool
	Ended   bool // the pool has revoked this schedd
}

// The flock is the list of those pools, in the order joined.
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

func (f *flock) listFile() string { return filepath.Join(f.env.Dirs.Spool, "flock.json") }

func (f *flock) membershipFile(number int) string {
	return filepath.Join(f.env.Dirs.Spool, fmt.Sprintf("flock.%d.json", number))
}

// read returns the pools on record.
func (f *flock) read() ([]member, error) {
	var records []hostRecord
	if err := statefile.Read(f.listFile(), flockFormat, &records); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	members := make([]member, len(records))
	for i, record := range records {
		h, err := f.newHost(record)
		if err != nil {
			return nil, fmt.Errorf("the membership of the pool %s: %w; restore it, or take the pool out of %s", record.Name, err, f.listFile())
		}
		members[i] = member{record, h}
	}
	return members, nil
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

// change stores and adopts what an edit makes of a copy of the list.
func (f *flock) change(edit func([]member) ([]member, error)) error {
	f.changing.Lock()
	defer f.changing.Unlock()
	members, err := edit(slices.Clone(f.members()))
	if err != nil {
		return err
	}
	records := make([]hostRecord, len(members))
	for i, m := range members {
		records[i] = m.hostRecord
	}
	if err := statefile.Write(f.listFile(), flockFormat, records); err != nil {
		return fmt.Errorf("record the change: %w", err)
	}
	f.adopt(members)
	return nil
}

// amend is change for the record of one pool, which goes if keep is false.
func (f *flock) amend(h *host, edit func(*hostRecord) (keep bool)) error {
	return f.change(func(members []member) ([]member, error) {
		at := slices.IndexFunc(members, func(m member) bool { return m.host == h })
		if at >= 0 && !edit(&members[at].hostRecord) {
			members = slices.Delete(members, at, at+1)
		}
		return members, nil
	})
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

// A standing is a pool as tools are told of it. It has no host if it has not invited this schedd.
type standing struct {
	*wire.FlockPool
	host *host
}

// standings returns every pool that is on record or in FLOCK_TO, without the counts of jobs.
func (f *flock) standings() (all []standing) {
	used, unused, uninvited := arrange(f.members(), f.inForce().flockTo)
	for i, m := range slices.Concat(used, unused) {
		pool := &wire.FlockPool{Name: m.Name, Addresses: m.addresses, Guest: m.self.Name, Domain: m.self.UIDDomain}
		switch trouble := *m.trouble.Load(); {
		case m.Leaving:
			pool.State = wire.FlockPool_LEAVING
		case m.Ended:
			pool.State = wire.FlockPool_REVOKED
		case i >= len(used):
			pool.State = wire.FlockPool_UNUSED
		case trouble != "":
			pool.State, pool.Trouble = wire.FlockPool_UNREACHABLE, trouble
		}
		all = append(all, standing{pool, m.host})
	}
	for _, name := range uninvited {
		all = append(all, standing{FlockPool: &wire.FlockPool{Name: name, State: wire.FlockPool_UNINVITED}})
	}
	return all
}

// List tells of each pool.
func (f *flock) List(ctx context.Context, _ *wire.FlockRequest) (*wire.FlockPools, error) {
	f.changing.Lock() // so that a schedd that has just started, or been reconfigured, has its list
	all, list := f.standings(), &wire.FlockPools{}
	f.changing.Unlock()
	if err := f.writer.do(ctx, func(t *turn) {
		for _, s := range all {
			list.Pools = append(list.Pools, s.FlockPool)
			if s.host != nil {
				traffic := t.queue.TrafficTo(s.host.described.ID)
				s.Running, s.Offered = traffic.Running, traffic.Offered
			}
		}
	}); err != nil {
		return nil, err
	}
	return list, nil
}

func (f *flock) describe(ctx context.Context, name string) (*wire.FlockPool, error) {
	list, err := f.List(ctx, nil)
	for _, pool := range list.GetPools() {
		if pool.Name == name && pool.State != wire.FlockPool_UNINVITED {
			return pool, nil
		}
	}
	return &wire.FlockPool{Name: name, State: wire.FlockPool_LEAVING}, err
}

// Accept redeems an invitation. It takes the place of an earlier membership that the pool has revoked.
func (f *flock) Accept(ctx context.Context, request *wire.FlockRequest) (*wire.FlockPool, error) {
	invitation, err := trust.ParseInvitation(request.Token)
	if err == nil && request.Pool != "" {
		err = trust.CheckName(request.Pool)
	}
	if err != nil {
		return nil, invalid(err)
	}
	var joined member
	err = f.change(func(members []member) ([]member, error) {
		for _, m := range members {
			joined.Number = max(joined.Number, m.Number)
		}
		members = slices.DeleteFunc(members, func(m member) bool { return m.pin == invitation.Pin && m.Ended })
		if err := f.checkWelcome(members, invitation, request.Pool); err != nil {
			return nil, err
		}
		membership, manager, err := redeem(ctx, invitation, cmp.Or(request.Guest, f.env.Host))
		if err != nil {
			return nil, err
		}
		joined.Number, joined.Name = joined.Number+1, cmp.Or(request.Pool, unusedName(members, manager))
		joined.Aliases = unusedAliases(members, joined.Name, invitation.Addresses)
		if err := trust.NewKeeper(f.membershipFile(joined.Number)).Save(membership); err != nil {
			return nil, err
		}
		joined.host, err = f.newHost(joined.hostRecord)
		return append(members, joined), err
	})
	if err != nil {
		return nil, status.Error(codes.FailedPrecondition, status.Convert(err).Message())
	}
	f.env.Logger.Info("a pool has invited this schedd", "pool", joined.Name, "as", joined.self.Name)
	select {
	case <-joined.tried:
	case <-ctx.Done():
	}
	return f.describe(ctx, joined.Name)
}

// checkWelcome says what is wrong with an invitation before it is spent.
func (f *flock) checkWelcome(members []member, invitation trust.Invitation, name string) error {
	if own, err := f.env.Keeper.Current(); err == nil && own.Pin() == invitation.Pin {
		return errors.New("that token is from this schedd's own pool; it is for an access point of another")
	}
	for _, m := range members {
		switch {
		case m.pin == invitation.Pin && m.Leaving:
			return fmt.Errorf("this schedd is leaving that pool, %s; try again when its jobs there have ended", m.Name)
		case m.pin == invitation.Pin:
			return fmt.Errorf("this schedd is a guest of that pool already, which it calls %s", m.Name)
		case m.described.Called(name):
			return fmt.Errorf("another pool is called %s already", name)
		}
	}
	return nil
}

func anyCalled(members []member, name string) bool {
	return slices.ContainsFunc(members, func(m member) bool { return m.described.Called(name) })
}

func unusedName(members []member, wanted string) string {
	name := wanted
	for number := 2; anyCalled(members, name); number++ {
		name = fmt.Sprint(wanted, "-", number)
	}
	return name
}

// unusedAliases returns what else FLOCK_TO and FlockTo may call a pool. No name stands for two.
func unusedAliases(members []member, name string, addresses []string) []string {
	short, _, _ := strings.Cut(name, ".")
	aliases := append([]string{short}, addresses...)
	for _, address := range addresses {
		// Every pool ends its list with the loopback address.
		if machine, _, _ := net.SplitHostPort(address); !net.ParseIP(machine).IsLoopback() {
			aliases = append(aliases, machine)
		}
	}
	return slices.DeleteFunc(aliases, func(alias string) bool { return alias == "" || anyCalled(members, alias) })
}

// Leave lets the jobs that run in a pool end first.
func (f *flock) Leave(ctx context.Context, request *wire.FlockRequest) (*wire.FlockPool, error) {
	var name string
	if err := f.change(func(members []member) ([]member, error) {
		at := slices.IndexFunc(members, func(m member) bool { return strings.EqualFold(m.Name, request.Pool) })
		if at < 0 {
			return nil, status.Errorf(codes.NotFound, "this schedd is no guest of a pool called %q; `kuntur flock` lists them", request.Pool)
		}
		name, members[at].Leaving = members[at].Name, true
		return members, nil
	}); err != nil {
		return nil, err
	}
	return f.describe(ctx, name)
}
