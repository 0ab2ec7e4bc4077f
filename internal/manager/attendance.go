package manager

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager/generic"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	maxSubmitters     = 100_000
	maxSubmitterBytes = 4 << 10
)

// admin is the manager's part in administration. It has a lock of its own, so it never waits for the matching.
type admin struct {
	wire.UnimplementedAdminServer
	*authority
	began time.Time

	attendance sync.Mutex
	attendees  map[attendeeKey]*attendee
	generic    generic.Store
}

type attendeeKey struct{ daemon, name string }

// An attendee is a daemon whose stream is open.
type attendee struct {
	attendeeKey
	machine string
	member  *trust.Member // nil for one on the manager's own machine
	from    netip.Addr
	line    *daemon.Line
	end     context.CancelCauseFunc

	ad         job.Packed
	heard      time.Time
	submitters map[string]job.Packed
}

// serveAdmin adds the service to the manager's server, and has the manager attend like any other daemon.
func serveAdmin(ctx context.Context, keeper *authority) *admin {
	a := &admin{authority: keeper, began: time.Now(), attendees: map[attendeeKey]*attendee{}}
	wire.RegisterAdminServer(keeper.server, a)
	if a.term == nil { // a candidate attends from its start
		go daemon.NewUplink(a.env).Run(ctx, nil) //nolint:errcheck // a lone manager's machine is never revoked
	} else {
		go a.giveWayIfCutOff(ctx)
	}
	return a
}

func adminRules() map[string]access.Rule {
	return map[string]access.Rule{
		wire.Admin_Attend_FullMethodName:  access.Needs(access.AdvertiseStartd, access.AdvertiseSchedd),
		wire.Admin_Send_FullMethodName:    access.Needs(access.Read), // the daemon judges the rest
		wire.Admin_Ads_FullMethodName:     access.Needs(access.Read, access.AdvertiseSchedd),
		wire.Admin_Publish_FullMethodName: access.Needs(access.Write), wire.Admin_Invalidate_FullMethodName: access.Needs(access.Write),
	}
}

// Attend serves a daemon.
func (a *admin) Attend(stream grpc.BidiStreamingServer[wire.Bulletin, wire.Command]) error {
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	caller := access.CallerOf(ctx)
	at := &attendee{member: caller.Member, from: caller.Address, line: daemon.NewLine(), end: end, submitters: map[string]job.Packed{}}
	defer at.line.Close()
	err := flow.Converse(ctx, stream.Recv, func(bulletin *wire.Bulletin) error {
		if bulletin.Answer != nil {
			at.line.Hear(bulletin.Answer)
			return nil
		}
		key, err := a.vet(caller, bulletin)
		if err != nil {
			return err
		}
		return a.note(at, key, bulletin)
	}, at.line.Commands, flow.OneByOne(stream.Send))
	a.attendance.Lock()
	defer a.attendance.Unlock()
	if a.attendees[at.attendeeKey] == at {
		delete(a.attendees, at.attendeeKey)
	}
	return err
}

// vet returns which daemon a bulletin is from, unless that is one which its machine cannot have.
func (a *admin) vet(caller access.Caller, bulletin *wire.Bulletin) (key attendeeKey, _ error) {
	ad := job.Of(job.Packed(bulletin.Ad))
	if key.name = ad.Text("Name"); key.name == "" {
		return key, invalid("a daemon's ad needs a Name")
	}
	if err := wire.CheckAds(caller.Member, key.name, bulletin.Ad); err != nil {
		return key, err
	}
	levels := map[string]access.Level{layout.Schedd: access.AdvertiseSchedd, layout.Startd: access.AdvertiseStartd}
	for _, name := range []string{layout.Master, layout.Schedd, layout.Startd, layout.Manager} {
		if text, _ := job.Packed(bulletin.Ad).Text("MyType"); text == `"`+daemon.AdType(name)+`"` {
			key.daemon = name
		}
	}
	if level, has := levels[key.daemon]; key.daemon == "" || key.daemon == layout.Manager && !caller.Self && !isCandidate(caller.Member) ||
		has && a.env.Guard.Check(caller, level) != nil || key.daemon != layout.Schedd && len(bulletin.Submitters) > 0 {
		return key, refuse("%s cannot have a daemon with that ad", caller.User)
	}
	for name, text := range bulletin.Submitters {
		if len(name)+len(text) > maxSubmitterBytes || job.Packed(text).Check() != nil {
			return key, invalid("the ad of the submitter %.80q is malformed, or past the limit of 4 KiB", name)
		}
	}
	return key, nil
}

func (a *admin) note(at *attendee, key attendeeKey, bulletin *wire.Bulletin) error {
	a.attendance.Lock()
	defer a.attendance.Unlock()
	if at.name == "" {
		if earlier := a.attendees[key]; earlier != nil {
			earlier.end(errReplaced)
		}
		at.attendeeKey, at.machine, a.attendees[key] = key, a.env.Host, at
		if at.member != nil {
			at.machine = at.member.Name
		}
	}
	at.ad, at.heard = job.Packed(bulletin.Ad), time.Now()
	for name, text := range bulletin.Submitters {
		if at.submitters[name] = job.Packed(text); text == "" {
			delete(at.submitters, name)
		}
	}
	if key != at.attendeeKey || len(at.submitters) > maxSubmitters {
		return invalid("a daemon must keep its name, and may have at most %d submitters", maxSubmitters)
	}
	return nil
}

// attending returns copies of the daemons of one kind, or of all, in order.
func (a *admin) attending(kind string) (list []attendee) {
	a.attendance.Lock()
	defer a.attendance.Unlock()
	for key, at := range a.attendees {
		if kind == "" || key.daemon == kind {
			list = append(list, *at)
			list[len(list)-1].submitters = maps.Clone(at.submitters)
		}
	}
	slices.SortFunc(list, func(x, y attendee) int { return cmp.Or(cmp.Compare(x.name, y.name), cmp.Compare(y.daemon, x.daemon)) })
	return list
}
