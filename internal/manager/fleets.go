package manager

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The limits on what one user's controllers can have the manager keep and do.
const (
	maxFleets      = 32
	maxFleetBytes  = 64 << 10
	maxSignificant = 256
)

// pilots serves the controllers of `kuntur pilot`.
type pilots struct {
	wire.UnimplementedPilotsServer
	keeper *authority
}

// A fleet is one controller's stream.
type fleet struct {
	*authority
	tag        string
	commission *wire.Commission
	terms      registry.Terms
	stirred    chan struct{}  // has a token when there may be news
	status     *wire.Fleet    // guarded by the manager's lock; it is replaced, never changed
	outdated   map[*kind]bool // guarded likewise

	// For the stream's own goroutine.
	kindIDs  map[*kind]uint64 // of those in the latest news
	lastKind uint64
}

// stirFleets is called with the lock held, when waiting jobs or pilots may have changed.
func (m *manager) stirFleets() {
	for _, f := range m.fleets {
		flow.Signal(f.stirred)
	}
}

// Fleets lists those that have a controller.
func (p pilots) Fleets(context.Context, *wire.Empty) (*wire.FleetList, error) {
	m, list := p.keeper.manager, &wire.FleetList{}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range m.fleets {
		list.Fleets = append(list.Fleets, f.status)
	}
	slices.SortFunc(list.Fleets, func(a, b *wire.Fleet) int { return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Name, b.Name)) })
	return list, nil
}

// Lead serves a controller.
func (p pilots) Lead(stream grpc.BidiStreamingServer[wire.FleetReport, wire.FleetNews]) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	f, err := p.keeper.commission(stream.Context(), first.Commission)
	if err != nil {
		return err
	}
	if err := f.enter(); err != nil {
		return err
	}
	defer f.exit()
	return f.serve(stream)
}

func (a *authority) commission(ctx context.Context, c *wire.Commission) (*fleet, error) {
	switch {
	case c.GetTerms().GetRole() != string(trust.Execute) || c.Terms.Uses != 1 || c.StaySeconds < 1:
		return nil, invalid("a pilot is a worker, with an invitation for one use and a time to stay")
	case trust.CheckName(c.Name) != nil:
		return nil, invalid("%v", trust.CheckName(c.Name))
	case len(c.Significant) > maxSignificant || proto.Size(c) > maxFleetBytes:
		return nil, invalid("a fleet's expressions may mention at most %d attributes", maxSignificant)
	}
	caller := access.CallerOf(ctx)
	terms, err := a.termsOf(caller, c.Terms)
	if err != nil {
		return nil, err
	}
	// It must be known beforehand whose jobs the pilots will run, whichever account they start under.
	if a.env.Shared && terms.Serves == "" && !terms.SharedAccount {
		if terms.Serves = caller.User; caller.Self {
			return nil, invalid("a shared pool has no jobs of %s; say whom the pilots serve, with --user or --shared-account", caller.Owner)
		}
	}
	if err := a.openUp(ctx); err != nil {
		return nil, err
	}
	a.records.Lock()
	defer a.records.Unlock()
	if _, err := a.blankInvitation(c.Terms.Addresses); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %s", trust.PinOf(a.registry.Authority.Certificate.Certificate), caller.User, c.Name))
	return &fleet{authority: a, tag: hex.EncodeToString(sum[:10]), commission: c, terms: terms, stirred: make(chan struct{}, 1)}, nil
}

func (f *fleet) enter() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	theirs := 0
	for other := range maps.Values(f.fleets) {
		if other.terms.InvitedBy == f.terms.InvitedBy {
			theirs++
		}
	}
	switch {
	case f.fleets[f.tag] != nil:
		return status.Errorf(codes.AlreadyExists, "another `kuntur pilot` is running with the name %s; stop it, or choose another --name", f.commission.Name)
	case theirs >= maxFleets:
		return refuse("%s has %d `kuntur pilot` running, which is the limit", f.terms.InvitedBy, maxFleets)
	case f.fleets == nil:
		f.fleets = map[string]*fleet{}
	}
	f.fleets[f.tag] = f
	f.show(&wire.Fleet{})
	f.regroup()
	return nil
}

// regroup has the schedds tell jobs apart as the pilots would. The kinds that lack what that takes are about to be
// replaced, and are not news; but a schedd that knew the names from an earlier manager keeps them. It is called with the lock held.
func (f *fleet) regroup() {
	const patience = 10 * time.Second
	known := len(f.significant)
	if f.signify(match.NamesOf(f.commission.Significant...)); len(f.significant) == known {
		return
	}
	f.outdated = map[*kind]bool{}
	for _, s := range f.schedds {
		for _, k := range s.kinds {
			f.outdated[k] = true
		}
	}
	time.AfterFunc(patience, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.outdated = nil
		flow.Signal(f.stirred)
	})
}

func (f *fleet) exit() {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.fleets, f.tag)
}

// show is called with the lock held.
func (f *fleet) show(said *wire.Fleet) {
	said.Name, said.Owner, said.Serves = f.commission.Name, f.terms.InvitedBy, f.terms.Serves
	f.status = said
}

// serve sends news a while after each change. So a burst costs one message, and a job that finds a slot at once none.
func (f *fleet) serve(stream grpc.BidiStreamingServer[wire.FleetReport, wire.FleetNews]) error {
	const shortestPause = 100 * time.Millisecond
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	rolls := make(chan *wire.Roll)
	go func() { end(f.listenTo(ctx, stream, rolls)) }()
	var last *wire.FleetNews
	for answer := (&wire.FleetNews{Answers: true}); ctx.Err() == nil; {
		began, news := time.Now(), f.news()
		pause := max(shortestPause, 50*time.Since(began))
		if answer != nil || !proto.Equal(news, last) {
			last = proto.CloneOf(news)
			proto.Merge(news, answer)
			if err := stream.Send(news); err != nil {
				return err
			}
		}
		answer = f.awaitNews(ctx, rolls, pause)
	}
	return context.Cause(ctx)
}

// awaitNews returns the answer to a roll, or nil some time after a change.
func (f *fleet) awaitNews(ctx context.Context, rolls <-chan *wire.Roll, pause time.Duration) *wire.FleetNews {
	var due <-chan time.Time
	for stirred := f.stirred; ; {
		select {
		case roll := <-rolls:
			tokens, err := f.call(roll)
			return &wire.FleetNews{Answers: true, Tokens: tokens, Refusal: status.Convert(err).Message()}
		case <-stirred:
			stirred, due = nil, time.After(pause)
		case <-due:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

func (f *fleet) listenTo(ctx context.Context, stream grpc.BidiStreamingServer[wire.FleetReport, wire.FleetNews], rolls chan<- *wire.Roll) error {
	for {
		report, err := stream.Recv()
		if err != nil {
			return err
		}
		if proto.Size(report.Fleet) > maxFleetBytes {
			return invalid("what is said of a fleet is past the limit of %d KiB", maxFleetBytes>>10)
		} else if report.Fleet != nil {
			f.mu.Lock()
			f.show(report.Fleet)
			f.mu.Unlock()
		}
		if report.Roll != nil {
			select {
			case rolls <- report.Roll:
			case <-ctx.Done():
			}
		}
	}
}
