package schedd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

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

// redeem returns the membership that an invitation gives, and the name of the manager that gave it.
func redeem(ctx context.Context, invitation trust.Invitation, name string) (_ *trust.Membership, manager string, _ error) {
	const patience = 20 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	admission, err := daemon.Redeem(ctx, invitation, &wire.JoinRequest{Secret: []byte(invitation.Secret), Name: name, Guest: true})
	if err != nil {
		return nil, "", err
	}
	if self := admission.Member(); !self.Has(trust.Flock) || errors.Join(trust.CheckName(self.Name), trust.CheckName(self.UIDDomain)) != nil {
		return nil, "", errors.New("that pool's certificate is not one for a guest; it needs a Kuntur that knows `kuntur invite --role flock`")
	}
	if trust.CheckName(admission.Manager) != nil {
		admission.Manager = "pool"
	}
	return admission.Membership, admission.Manager, nil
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
