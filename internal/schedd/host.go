package schedd

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A host is the schedd's tie to one pool that it flocks to.
type host struct {
	flock      *flock
	described  queue.Host
	self       trust.Member // as that pool knows this schedd
	pin        trust.Pin
	addresses  []string
	serverName string
	keeper     *trust.Keeper
	uplink     *daemon.Uplink
	allowance  allowance // only demand uses it

	ctx                   context.Context
	end                   context.CancelFunc
	begun, leaving, ended sync.Once
	trouble               atomic.Pointer[string] // "" while its manager is listening
	tried                 chan struct{}          // has a token when that has been set
}

func (f *flock) newHost(record hostRecord) (*host, error) {
	h := &host{flock: f, keeper: trust.NewKeeper(f.membershipFile(record.Number)), tried: make(chan struct{}, 1)}
	membership, err := h.keeper.Current()
	if err != nil {
		return nil, err
	}
	h.self, h.pin, h.addresses = membership.Member(), membership.Pin(), membership.Managers
	h.serverName = wire.GuestName(h.pin, h.self.ID)
	// The key was made here, so no pool can take the id of another, nor a second membership that of the first.
	sum := sha256.Sum256(membership.Key.Public().(ed25519.PublicKey))
	h.described = queue.Host{ID: fmt.Sprintf("%x", sum[:8]), Names: append([]string{record.Name}, record.Aliases...), Domain: h.self.UIDDomain}
	h.ctx, h.end = context.WithCancel(f.ctx)
	h.trouble.Store(new("the first call to its manager is under way"))
	h.uplink = daemon.NewGuestUplink(f.env, h.keeper, record.Name, fmt.Sprint("renewal.", record.Number))
	h.uplink.Lost = func(err error) { h.note(status.Convert(err).Message()) }
	return h, nil
}

func (h *host) note(trouble string) {
	if was := h.trouble.Swap(&trouble); *was != trouble {
		flow.Signal(h.flock.recount)
	}
	flow.Signal(h.tried)
}

// attend stays in touch with the pool's manager, until either side ends the membership.
func (h *host) attend() {
	f := h.flock
	if err := f.door.listen(); err != nil {
		f.env.Logger.Error("other pools' machines must come through their relays", "error", err)
	}
	if !errors.Is(h.uplink.Run(h.ctx, h.demand), wire.ErrRevoked) {
		return
	}
	f.env.Logger.Error("a pool has revoked this schedd, and no more jobs flock there", "pool", h.described.Names[0])
	if err := f.amend(h, func(record *hostRecord) bool { record.Ended = true; return true }); err != nil {
		f.env.Logger.Error("the next schedd will have to be told so again", "error", err)
		h.dismiss()
	}
}

// dismiss cuts off the pool's manager and its workers.
func (h *host) dismiss() {
	h.end()
	h.flock.env.Guard.Dismiss(h.described.ID)
}

func (h *host) dismissWhenIdle() {
	h.awaitIdle()
	h.dismiss()
}

// forgetWhenIdle takes the pool off the record, and tries until that can be written.
func (h *host) forgetWhenIdle() {
	f := h.flock
	h.awaitIdle()
	for f.ctx.Err() == nil && f.amend(h, func(*hostRecord) bool { return false }) != nil {
		flow.Pause(f.ctx, time.Second)
	}
}

// awaitIdle returns when no job runs in the pool, or the schedd stops.
func (h *host) awaitIdle() {
	f := h.flock
	if f.writer.waitWhile(f.ctx, func(t *turn) bool { return t.queue.TrafficTo(h.described.ID).Running > 0 }) {
		flow.Pause(f.ctx, time.Second) // for the last startd to hear that its result is committed
	}
}

// revoke turns away some of the pool's workers.
func (h *host) revoke(members []string) { h.flock.env.Guard.Revoke(h.keys(members)) }

func (h *host) keys(members []string) []string {
	keys := make([]string, len(members))
	for i, id := range members {
		keys[i] = wire.ForeignKey(h.described.ID, id)
	}
	return keys
}

// demand is [schedd.demand] for what overflows to this pool. That begins once the manager has let the schedd in.
func (h *host) demand(ctx context.Context, manager wire.ManagerClient) error {
	s, id := h.flock, h.described.ID
	stream, err := manager.Request(ctx)
	if err != nil {
		return err
	}
	demands, welcomed := flow.NewMailbox[*wire.Demand](), false
	demands.Put(&wire.Demand{Schedd: &wire.ScheddAddress{Name: h.self.Name, Addresses: s.door.addresses()}})
	// If a command cannot be posted the schedd is stopping.
	post := func(run func(*turn)) { _ = s.writer.post(s.ctx, command{urgent: true, run: run}) }
	defer func() {
		if welcomed {
			post(func(t *turn) { delete(t.hosts, id); t.queue.SetReach(id, false) })
		}
	}()
	return flow.Converse(ctx, stream.Recv, func(guidance *wire.Guidance) error {
		switch {
		case guidance.Call != "":
			go s.door.answer(ctx, manager, guidance, true)
		case len(guidance.Placed) > 0:
			post(func(t *turn) { t.queue.Placed(id, guidance.Placed) })
		case len(guidance.Dead) > 0:
			post(func(t *turn) { t.queue.Bury(t.now, h.keys(guidance.Dead)) })
		case guidance.Listen: // as is all general guidance, in a pool that has a guest
			if err := h.allowance.take(guidance); err != nil {
				return err
			}
			h.keepRevoked(guidance.Revoked)
			names, first := match.NamesOf(guidance.Significant...), !welcomed
			welcomed = true
			post(func(t *turn) {
				t.queue.Signify(names)
				t.queue.SetHostExprs(id, job.Packed(guidance.MatchExprs))
				if first {
					t.hosts[id] = demands
					t.queue.SetReach(id, true)
				}
			})
			h.note("")
		}
		return nil
	}, demands, demandSender(stream))
}

func (h *host) keepRevoked(ids []string) {
	if !slices.ContainsFunc(h.flock.members(), func(m member) bool { return m.host == h && !slices.Equal(m.Revoked, ids) }) {
		return
	}
	h.revoke(ids)
	if err := h.flock.amend(h, func(record *hostRecord) bool { record.Revoked = ids; return true }); err != nil {
		h.flock.env.Logger.Error("the next schedd will depend on another pool's manager for its revocations", "error", err)
	}
}
