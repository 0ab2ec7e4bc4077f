package shared

import (
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestAHostsAuthorityGivesOnlyAWorkersRights(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root, host := testpool.NewShared(t, noStartd, scheddPort, "ALLOW_ADMINISTRATOR = *"), testpool.NewPersonal(t, "alice", "COLLECTOR_PORT=9700")
		sh(t, root, "kuntur flock --as other "+sh(t, host, "kuntur invite --role flock --shared-account"))
		membership, err := trust.NewKeeper(filepath.Join(layout.Of(root.Config()).Spool, "flock.1.json")).Current()
		check(t, err)
		theirs, id := authorityOf(t, host), membership.Member().ID

		everyRole := credential{pin: theirs.pin(), guest: id, certificate: managerBy(t, theirs.Authority, newKey(t), time.Now())}
		equal(t, "a certificate with every role", everyRole.admitted(t, schedd, codes.PermissionDenied), "Work")
		for who, c := range map[string]credential{
			"a token for root":                {token: rootsToken(t, theirs.Authority, time.Now())},
			"an expired certificate":          {certificate: managerBy(t, theirs.Authority, newKey(t), time.Now().Add(-2*time.Hour))},
			"a certificate of the guest pool": {certificate: managerBy(t, authorityOf(t, root).Authority, newKey(t), time.Now())},
		} {
			c.pin, c.guest = theirs.pin(), id
			equal(t, who, c.admitted(t, schedd, codes.Unauthenticated), "")
		}
		getsNothing(t, credential{pin: authorityOf(t, root).pin(), certificate: everyRole.certificate})

		work, err := wire.NewClaimsClient(everyRole.dial(t, schedd)).Work(t.Context())
		check(t, err)
		_, err = work.Header()
		check(t, err)
		sh(t, root, "kuntur flock leave other")
		_, err = work.Recv()
		equal(t, "a worker of a pool that the schedd has left", status.Code(err), status.Code(wire.ErrRevoked))
	})
}

func TestAGuestSpeaksOnlyForItsOwnDomain(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		guest := wire.NewManagerClient(enrol(t, root, "--role flock", "guest").dial(t, manager))
		for what, demand := range map[string]*wire.Demand{
			"a user":         {Kinds: []*wire.Kind{{Id: 1, Idle: 1, User: "alice@" + testpool.Domain}}},
			"a submitter":    {Kinds: []*wire.Kind{{Id: 1, Idle: 1, User: "alice@guest", Submitter: "alice@" + testpool.Domain}}},
			"a job":          {Kinds: []*wire.Kind{{Id: 1, Idle: 1, User: "alice@guest", Ad: "User = \"alice@" + testpool.Domain + "\"\n"}}},
			"a limit":        {Kinds: []*wire.Kind{{Id: 1, Idle: 1, User: "alice@guest", Ad: "ConcurrencyLimits = \"matlab\"\n"}}},
			"a limit in use": {Held: []*wire.Held{{Startd: "gone", Lots: []*wire.HeldLot{{Submitter: "alice@guest", Limits: "matlab", Weight: 1, Count: 1}}}}},
			"a reservation":  {Kinds: []*wire.Kind{{Id: 1, Idle: 1, User: "alice@guest", Parts: []*wire.Part{{Nodes: 2}}}}},
			"a run":          {Held: []*wire.Held{{Startd: "gone", Lots: []*wire.HeldLot{{Submitter: "alice@" + testpool.Domain, Weight: 1, Count: 1}}}}},
		} {
			stream, err := guest.Request(t.Context())
			check(t, err)
			demand.Schedd = &wire.ScheddAddress{Name: "guest"}
			for err = stream.Send(demand); err == nil; {
				_, err = stream.Recv()
			}
			equal(t, what+" of the host's", status.Code(err), codes.PermissionDenied)
		}
	})
}
