package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const grantPatience = 5 * time.Second

// A manager drives the negotiator as package manager does, if at a slower pace.
type manager struct {
	*world
	*host
	machines    map[*startd]*advertiser
	demanders   map[*schedd]*demander
	significant match.Names
	standings   map[string]negotiator.Standing
	lastGrant   uint64
	woken       bool
}

// An advertiser is a startd's connection, and what the manager has heard on it.
type advertiser struct {
	*conn
	startd *startd
	ad     *classad.Ad
	slots  map[string]slot
	unseen []*grant
}

type slot struct {
	user     string
	has      match.Resources
	recalled bool
}

// A demander is the same for a schedd.
type demander struct {
	*conn
	schedd    *schedd
	kinds     map[uint64]*kind
	unsettled []*grant
	awaited   []string
}

type kind struct {
	negotiator.Request
	id    uint64
	from  *demander
	ad    string
	parts []*wire.Part
}

type grant struct {
	negotiator.Grant
	id   uint64
	kind *kind
	made time.Duration
	jobs int64
}

func (m *manager) boot() {
	m.machines, m.demanders, m.standings = map[*startd]*advertiser{}, map[*schedd]*demander{}, map[string]negotiator.Standing{}
	m.significant, m.lastGrant, m.woken = match.NamesOf(), 0, false
	m.recheck()
}

func (m *manager) recheck() {
	m.wake()
	m.after(m.host, grantPatience, m.recheck)
}

func (m *manager) wake() {
	if !m.woken {
		m.woken = true
		m.after(m.host, m.upTo(200*time.Millisecond), m.cycle)
	}
}

func (m *manager) update(a *advertiser, update *wire.MachineUpdate) {
	if a.ad == nil {
		var err error
		a.ad, err = job.Packed(update.Ad).Unpack(nil)
		must(err)
		if earlier := m.machines[a.startd]; earlier != nil {
			earlier.server.close()
		}
		m.machines[a.startd], a.server.lost = a, func() { delete(m.machines, a.startd) }
		if m.significant.Add(match.FollowAll(a.ad).Target) {
			for _, d := range m.connected() {
				m.guide(d)
			}
		}
	}
	for name, own := range update.Slots {
		delete(a.slots, name)
		if ad := job.Packed(own); own != "" {
			a.slots[name] = slot{job.Of(ad).Text("RemoteUser"), match.Of(ad), job.Of(ad).Bool("Recalled", false)}
		}
	}
	a.unseen = slices.DeleteFunc(a.unseen, func(g *grant) bool { return g.id <= update.Grant })
	m.wake()
}

func (m *manager) connected() (list []*demander) {
	for _, s := range m.schedds {
		if d := m.demanders[s]; d != nil {
			list = append(list, d)
		}
	}
	return list
}

func (m *manager) guide(d *demander) {
	names := maps.Clone(m.significant)
	d.client.deliver(func() { d.schedd.do(func() { d.schedd.queue.Signify(names) }) })
}

func (m *manager) hear(d *demander, demand *wire.Demand, first bool) {
	if first {
		if earlier := m.demanders[d.schedd]; earlier != nil {
			earlier.server.close()
		}
		m.demanders[d.schedd], d.server.lost = d, func() { delete(m.demanders, d.schedd) }
		m.guide(d)
	}
	for _, message := range demand.Kinds {
		k := d.kinds[message.Id]
		if message.Idle == 0 {
			delete(d.kinds, message.Id)
			continue
		}
		if k == nil {
			ad, err := job.Packed(message.Ad).Unpack(nil)
			must(err)
			require(message.User != "", "%s counts a kind that it never described", d.schedd.name)
			k = &kind{negotiator.Request{User: message.User, Submitter: message.User, Ad: ad, Mentions: match.FollowAll(ad).Target}, message.Id, d, message.Ad, message.Parts}
			k.describeGang(message)
			d.kinds[k.id] = k
		}
		k.Wanted, k.Priority, k.First = message.Idle, message.Priority, message.First
	}
	d.unsettled = slices.DeleteFunc(d.unsettled, func(g *grant) bool { _, settled := demand.Settled[g.id]; return settled })
	d.awaited = demand.Awaited
	m.wake()
}

func (m *manager) cycle() {
	m.woken = false
	snapshot := negotiator.Snapshot{Now: m.wall(), Held: map[negotiator.Charge]int64{}, Standings: m.standings}
	kinds := map[*negotiator.Request]*kind{}
	for _, d := range m.connected() {
		m.recontact(d)
		d.unsettled = slices.DeleteFunc(d.unsettled, func(g *grant) bool { return m.now-g.made > grantPatience })
		for _, id := range slices.Sorted(maps.Keys(d.kinds)) {
			if request := d.kinds[id].unpromised(); request.Wanted > 0 {
				snapshot.Requests, kinds[request] = append(snapshot.Requests, request), d.kinds[id]
			}
		}
	}
	if len(kinds) == 0 {
		return
	}
	byName := map[string]*advertiser{}
	for _, d := range m.startds {
		if a := m.machines[d]; a != nil {
			byName[d.name] = a
			a.offer(&snapshot)
		}
	}
	outcome := negotiator.Cycle(snapshot)
	for _, proposed := range outcome.Grants {
		m.grant(byName[proposed.Offer.Machine], kinds[proposed.Request], proposed, proposed.Count, nil)
	}
	m.place(outcome, byName, kinds)
	recalls := map[string][]string{}
	for _, recall := range outcome.Recalls {
		recalls[recall.Machine] = append(recalls[recall.Machine], recall.Slot)
	}
	for _, name := range slices.Sorted(maps.Keys(recalls)) {
		a := byName[name]
		a.client.deliver(func() {
			for _, slot := range recalls[name] {
				m.count("slot recalled", slot)
				a.startd.machine.Recall(slot)
			}
			a.startd.advertise(false)
		})
	}
}

func (k *kind) unpromised() *negotiator.Request {
	request := k.Request
	for _, g := range k.from.unsettled {
		if g.kind == k {
			request.Wanted -= g.jobs
		}
	}
	return &request
}

func (m *manager) recontact(d *demander) {
	for _, startd := range m.startds {
		if a := m.machines[startd]; a != nil && slices.Contains(d.awaited, startd.nameAt(d.schedd)) {
			a.client.deliver(func() { startd.linkTo(d.schedd) })
		}
	}
}

// offer adds what a machine has free to a snapshot, and what is held of it.
func (a *advertiser) offer(snapshot *negotiator.Snapshot) {
	holding := &negotiator.Holding{Offer: &negotiator.Offer{Machine: a.startd.name, Ad: a.ad, Free: match.Of(a.ad)}}
	var free match.Resources
	for _, name := range slices.Sorted(maps.Keys(a.slots)) {
		s := a.slots[name]
		if s.user == "" {
			free = s.has
			continue
		}
		charge := negotiator.Charge{Submitter: s.user, Weight: float64(s.has.Cpus)}
		holding.Claims = append(holding.Claims, negotiator.Claim{Slot: name, Has: s.has, Charge: charge, Recalled: s.recalled})
		snapshot.Held[charge]++
	}
	for _, g := range a.unseen {
		free = free.Minus(g.Takes)
		snapshot.Held[g.Charge] += g.Count
	}
	if !free.Exhausted() {
		snapshot.Offers = append(snapshot.Offers, &negotiator.Offer{Machine: a.startd.name, Ad: a.ad, Free: free})
	}
	snapshot.Holdings, snapshot.Roots = append(snapshot.Holdings, holding), append(snapshot.Roots, holding.Offer)
}

func (m *manager) grant(a *advertiser, k *kind, proposed negotiator.Grant, jobs int64, share *wire.Share) {
	m.lastGrant++
	g := &grant{proposed, m.lastGrant, k, m.now, jobs}
	a.unseen, k.from.unsettled, m.standings[k.User] = append(a.unseen, g), append(k.from.unsettled, g), negotiator.Standing{Served: g.id}
	ad := k.ad
	if share != nil {
		ad = k.parts[share.Part].Ad
	}
	obey := func() {
		a.startd.grant(k.from.schedd, &wire.Grant{Id: g.id, User: k.User, Kind: k.id, Job: ad, Share: share, Count: g.Count})
	}
	if m.mishap(30) {
		m.count("grant lost") // which takes its connection too, since a stream has no gaps
		a.sever()
	}
	if a.client.deliver(obey); m.mishap(15) {
		m.count("grant repeated")
		a.client.deliver(obey)
	}
}
