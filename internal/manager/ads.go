package manager

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager/generic"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Ads lists the ads of a type that a query picks. For Any, the slots come last.
func (a *admin) Ads(request *wire.AdQuery, stream grpc.ServerStreamingServer[wire.AdBatch]) error {
	query := cmp.Or(request.Query, &wire.Query{})
	constraint, err := classad.Parse(cmp.Or(query.Selection.GetConstraint(), "true"))
	if err != nil {
		return invalid("the constraint: %v", err)
	}
	wanted := func(kind string) bool {
		return strings.EqualFold(request.Type, kind) || strings.EqualFold(request.Type, wire.AnyAds)
	}
	sender := wire.AdSender{Send: stream.Send}
	for _, packed := range slices.Concat(a.daemonAds(wanted), a.ownAds(wanted), a.genericAds(request.Type)) {
		if ad, err := packed.Unpack(nil); err != nil || !classad.Eval(constraint, ad).IsTrue() {
			continue
		}
		// Each goes as a group of its own.
		if err := sender.Add(string(packed), ""); err != nil {
			return err
		}
		if query.Limit--; query.Limit == 0 {
			return sender.Flush()
		}
	}
	if err := sender.Flush(); err != nil || !wanted(wire.MachineAd) {
		return err
	}
	query.Limit = max(query.Limit, 0)
	return a.Slots(query, stream)
}

// stamp returns the attributes of a daemon's ad for which the manager answers.
func (at *attendee) stamp() *job.Changes {
	var stamp job.Changes
	stamp.Text("Machine", at.machine)
	stamp.Int("LastHeardFrom", at.heard.Unix())
	return &stamp
}

func (a *admin) daemonAds(wanted func(kind string) bool) (ads []job.Packed) {
	for _, at := range a.attending("") {
		if own := at.daemon == layout.Manager && (at.member == nil || at.member.ID == a.self); !own && wanted(daemon.AdType(at.daemon)) {
			ads = append(ads, at.ad.With(at.stamp()))
		}
		if len(at.submitters) == 0 || !wanted(wire.SubmitterAd) && !wanted(grid.AdType) {
			continue
		}
		shared := at.ad.Filter(func(name string) bool { return !strings.HasPrefix(name, "Total") && !strings.HasPrefix(name, "Num") })
		for _, name := range slices.Sorted(maps.Keys(at.submitters)) {
			fixed := at.stamp()
			fixed.Text("ScheddName", at.name)
			if _, ofResource := at.submitters[name].Text("HashName"); ofResource && wanted(grid.AdType) {
				fixed.Text("MyType", grid.AdType)
				fixed.Text("ScheddIpAddr", job.Of(at.ad).Text("ScheddIpAddr"))
				ads = append(ads, at.submitters[name].With(fixed))
			} else if !ofResource && wanted(wire.SubmitterAd) {
				fixed.Text("MyType", wire.SubmitterAd)
				fixed.Text("Name", name)
				ads = append(ads, shared.With(at.submitters[name].Changes()).With(fixed))
			}
		}
	}
	return ads
}

// ownAds returns the manager's, which are made when they are asked for.
func (a *admin) ownAds(wanted func(kind string) bool) (ads []job.Packed) {
	var heard job.Changes
	heard.Int("LastHeardFrom", time.Now().Unix())
	own := a.env.Ad().With(&heard)
	if wanted(wire.CollectorAd) {
		ads = append(ads, own.With(a.census()))
	}
	if wanted(wire.AccountingAd) {
		ads = append(ads, a.accountingAds()...)
	}
	if wanted(wire.NegotiatorAd) && !a.idle.Load() {
		flow.Signal(a.wake)                                             // rounds follow changes and not the clock, so whoever waits to see another would wait for ever
		site, _ := daemon.SiteAttributes(a.env.Current(), "NEGOTIATOR") // Check has read them
		role := site.Changes()
		role.Text("MyType", wire.NegotiatorAd)
		role.Text("Name", a.negotiatorName())
		ads = append(ads, own.With(a.lastCycle.Load().describe()).With(role))
	}
	return ads
}

func (m *manager) negotiatorName() string {
	return layout.DaemonName(m.env.Current().Get("NEGOTIATOR_NAME"), m.env.Self.Name, m.env.Host)
}

// census counts the pool's slots and jobs.
func (a *admin) census() *job.Changes {
	counts := map[string]int64{"HostsTotal": 0, "HostsClaimed": 0, "HostsUnclaimed": 0, "HostsOwner": 0, "RunningJobs": 0, "IdleJobs": 0}
	for listed := range a.list {
		shared := job.Of(listed.ad).Text("State")
		for _, s := range listed.slots {
			counts["HostsTotal"]++
			state := "Hosts" + cmp.Or(job.Of(s.own).Text("State"), shared)
			if _, counted := counts[state]; counted && state != "HostsTotal" {
				counts[state]++
			}
		}
	}
	for _, at := range a.attending(layout.Schedd) {
		counts["RunningJobs"] += job.Of(at.ad).Int("TotalRunningJobs")
		counts["IdleJobs"] += job.Of(at.ad).Int("TotalIdleJobs")
	}
	var census job.Changes
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		census.Int(name, counts[name])
	}
	return &census
}

func (a *admin) published(kind string) []*generic.Ad {
	a.attendance.Lock()
	defer a.attendance.Unlock()
	return a.generic.List(time.Now(), kind)
}

func (a *admin) genericAds(kind string) (ads []job.Packed) {
	for _, ad := range a.published(kind) {
		ads = append(ads, ad.Packed)
	}
	return ads
}

// Publish keeps a user's ads.
func (a *admin) Publish(ctx context.Context, request *wire.Publication) (*wire.Empty, error) {
	if len(request.Ads) > 0 && isSlotAd(request.Ads[0]) {
		if !a.administers(access.CallerOf(ctx)) {
			return nil, errNotOfSleepers
		}
		return &wire.Empty{}, a.publishSleepers(request.Ads)
	}
	lifetime, err := a.env.Current().Seconds("CLASSAD_LIFETIME")
	now, ads := time.Now(), make([]*generic.Ad, len(request.Ads))
	for i := 0; i < len(ads) && err == nil; i++ {
		if ads[i], err = generic.Read(now, access.CallerOf(ctx).User, job.Packed(request.Ads[i]), lifetime); err != nil {
			return nil, invalid("ad %d: %v", i+1, err)
		}
	}
	a.attendance.Lock()
	defer a.attendance.Unlock()
	if err == nil {
		err = a.generic.Put(now, ads)
	}
	if err != nil {
		return nil, refuse("%v", err)
	}
	return &wire.Empty{}, nil
}

// Invalidate drops the published ads that some queries pick: the caller's own, or for an administrator anyone's.
func (a *admin) Invalidate(ctx context.Context, request *wire.Invalidation) (*wire.Invalidated, error) {
	caller, picked := access.CallerOf(ctx), map[*generic.Ad]bool{}
	administers, index := a.administers(caller), generic.IndexOf(a.published(wire.AnyAds))
	var spared *generic.Ad
	var sleepers int
	for i, text := range request.Queries {
		if strings.EqualFold(job.Of(job.Packed(text)).Text("TargetType"), wire.MachineAd) {
			if !administers {
				return nil, errNotOfSleepers
			}
			count, err := a.invalidateSleepers(text)
			if sleepers += count; err != nil {
				return nil, err
			}
			continue
		}
		query, err := generic.ReadQuery(job.Packed(text))
		if err != nil {
			return nil, invalid("ad %d: %v", i+1, err)
		}
		for _, ad := range index.Candidates(query) {
			switch {
			case ctx.Err() != nil:
				return nil, ctx.Err()
			case !query.Picks(ad):
			case ad.Owner == caller.User || administers:
				picked[ad] = true
			default:
				spared = ad
			}
		}
	}
	if len(picked) == 0 && spared != nil {
		return nil, refuse("permission denied: the ad named %.80s is that of %s", spared.Name, spared.Owner)
	}
	a.attendance.Lock()
	defer a.attendance.Unlock()
	for ad := range picked {
		a.generic.Remove(ad)
	}
	return &wire.Invalidated{Count: int64(len(picked) + sleepers)}, nil
}
