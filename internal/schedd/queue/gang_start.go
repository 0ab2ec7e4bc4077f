package queue

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The manager grants a parallel job all its slots at once, but each startd brings its own. They are gathered here, and
// then the starts of all the nodes share a commit. If any is missing for long, all go back, so no job sits on half a pool.

// gatherPatience is less than the manager's patience with a grant.
const gatherPatience = 3 * time.Second

// gangs is what the queue has under way for parallel jobs.
type gangs struct {
	offered    []*Job                // leads that get in line at the end of the turn, when all their parts are there
	gatherings map[uint64]*gathering // by the manager's number for the placement
	changed    map[job.ID]*run       // whose rosters are to be stored
}

func newGangs() gangs { return gangs{gatherings: map[uint64]*gathering{}, changed: map[job.ID]*run{}} }

type gathering struct {
	kind   *kind
	seats  [][]seat // by part
	grants []uint64
	due    time.Time
	failed bool // it stays until it is due, to turn away the rest
}

// A seat is a claim that waits for a node.
type seat struct {
	worker *worker
	claim  *claim
}

// settleGangs ends a turn.
func (q *Queue) settleGangs() {
	for _, j := range q.gangs.offered {
		if q.find(j.ID()) == j && j.kind == nil && j.marks&waiting == 0 {
			q.kinds.addParts(j, partsOf(q.clusters[j.Cluster.ID].jobs, q.kinds.signatureOf))
		}
	}
	q.gangs.offered = nil
	for id, r := range q.gangs.changed {
		if q.runs[id] == r {
			r.Roster = r.gang.encode()
			q.record(Record{Job: q.find(id), Run: r.Run})
		}
	}
	clear(q.gangs.changed)
}

func (q *Queue) gather(now time.Time, w *worker, granted *wire.Granted, claims []*claim) {
	share, k := granted.Share, q.kinds.byID[granted.Kind]
	g := q.gangs.gatherings[share.Placement]
	if g == nil {
		g = &gathering{kind: k, due: now.Add(gatherPatience), failed: k == nil}
		q.gangs.gatherings[share.Placement] = g
		if k != nil {
			g.seats = make([][]seat, len(k.parts))
		}
	}
	g.grants = append(g.grants, granted.Grant)
	short := int64(len(claims)) < share.Nodes
	if short || k != g.kind || uint(share.Part) >= uint(len(g.seats)) {
		g.failed = true
	}
	for _, c := range claims {
		if !g.failed && c.user == k.user && len(g.seats[share.Part]) < k.parts[share.Part].nodes {
			g.seats[share.Part] = append(g.seats[share.Part], seat{w, c})
		} else {
			q.giveBack(w, c)
		}
	}
	if g.failed {
		q.disband(g)
		q.kinds.settled[granted.Grant] = !short
		return
	}
	for i, p := range k.parts {
		if len(g.seats[i]) < p.nodes {
			return
		}
	}
	if q.room() > 0 && q.launch(now, k.first(), g.seats) {
		g.seats = nil
	}
	q.disband(g)
	delete(q.gangs.gatherings, share.Placement)
}

// disband gives back the claims that a gathering still has, and lets the manager know that its grants are spent.
func (q *Queue) disband(g *gathering) {
	for _, s := range slices.Concat(g.seats...) {
		q.giveBack(s.worker, s.claim)
	}
	for _, grant := range g.grants {
		q.kinds.settled[grant], q.kinds.urgent = true, true
	}
	g.seats, g.grants, g.failed = nil, nil, true
}

// unseat is for a connection that has ended, and with it the claims that ran nothing.
func (q *Queue) unseat(w *worker) {
	there := func(s seat) bool { return s.worker == w }
	for _, placement := range slices.Sorted(maps.Keys(q.gangs.gatherings)) {
		g, affected := q.gangs.gatherings[placement], false
		for i, seats := range g.seats {
			g.seats[i] = slices.DeleteFunc(seats, there)
			affected = affected || len(g.seats[i]) < len(seats)
		}
		if affected {
			q.disband(g)
		}
	}
}

func (q *Queue) expireGatherings(now time.Time) {
	for _, placement := range slices.Sorted(maps.Keys(q.gangs.gatherings)) {
		if g := q.gangs.gatherings[placement]; !now.Before(g.due) {
			q.disband(g)
			delete(q.gangs.gatherings, placement)
		}
	}
}

func (g *gangs) next() (due time.Time) {
	for _, gathering := range g.gatherings {
		due = sooner(due, gathering.due)
	}
	return due
}

// launch starts a node in each seat. It reports false if it had to hold the job instead, or the job has changed its shape.
func (q *Queue) launch(now time.Time, idle *Job, byPart [][]seat) bool {
	for _, seats := range byPart { // so that neighbours in number are neighbours in the pool
		slices.SortStableFunc(seats, func(a, b seat) int { return strings.Compare(a.worker.name, b.worker.name) })
	}
	parts, seats := slices.Clone(q.clusters[idle.Cluster.ID].jobs), slices.Concat(byPart...)
	roster, err := q.enrol(now, parts, seats)
	if err != nil {
		q.hold(now, idle, Action{code: job.HoldUnspecified, reason: err.Error()})
	}
	if roster == nil {
		return false
	}
	var hosts, cores []string
	for _, s := range seats {
		hosts, cores = append(hosts, job.Of(s.claim.slot).Text("Name")), append(cores, number(job.Of(s.claim.slot).Int("Cpus")))
	}
	change := idle.edit(now)
	change.begin()
	change.takeSlot(seats[0].claim.slot, q.site.Policy)
	change.noteTerms(seats[0].claim)
	change.Text("AllRemoteHosts", strings.Join(hosts, ","))
	change.Text("NodeCpus", strings.Join(cores, ","))
	if q.site.NodesDir != nil {
		change.Text("RemoteSpoolDir", q.site.NodesDir(idle.Cluster.Owner, idle.Cluster.ID, change.was.Int("JobRunCount")+1))
	}
	lead := change.done()

	for i, part := range parts {
		if i == 0 {
			change = lead.edit(now)
		} else {
			change = part.following(now, lead).edit(now)
			change.Text("RemoteHost", hosts[0])
		}
		nodes := job.Of(part).Nodes()
		change.Int("CurrentHosts", int64(len(seats)))
		change.Text("RemoteHosts", strings.Join(hosts[:nodes], ","))
		parts[i], hosts = change.done(), hosts[nodes:]
		if i > 0 {
			q.replaceCompanion(parts[i])
		}
	}
	r := q.restoreGang(parts[0], Run{Worker: seats[0].worker.name}, roster)
	q.save(now, parts[0])
	for i, n := range r.gang.nodes {
		n.worker.busy[n.attempt] = seats[i].claim
		q.orderStart(n.worker, seats[i].claim, n.attempt, q.adOf(n))
	}
	return true
}

// enrol numbers the nodes, and works out what sets each apart. It returns nil if there are not as many as seats.
func (q *Queue) enrol(now time.Time, parts []*Job, seats []seat) (*wire.Roster, error) {
	roster, writers := &wire.Roster{}, map[string]int{}
	for _, part := range parts {
		for range job.Of(part).Nodes() {
			at := len(roster.Nodes)
			if at == len(seats) {
				return nil, nil
			}
			numbered, s := part.forNode(at), seats[at]
			change := numbered.edit(now)
			change.seat(at, len(seats), s.claim)
			change.separateStreams(at, writers)
			own := change.Packed()
			if part.traits&policy.Substitutes != 0 {
				values, err := policy.Match{Job: change.done().Whole(), Slot: s.claim.slot, Now: now, Foreign: s.worker.name != wire.LocalStartd}.Substitute()
				if err != nil {
					return nil, err
				}
				own = own.With(values.Changes())
			}
			roster.Nodes = append(roster.Nodes, &wire.NodeState{Worker: s.worker.name, Proc: part.proc, Own: string(own)})
		}
	}
	if len(roster.Nodes) < len(seats) {
		return nil, nil
	}
	return roster, nil
}

func (e *edit) seat(node, nodes int, c *claim) {
	e.Int("Node", int64(node))
	e.Int("TotalNodes", int64(nodes))
	e.describeSlot(job.Of(c.slot))
	e.noteTerms(c)
	e.noteCharge(c)
}

// separateStreams leaves a file to the first node that names it for a standard stream, and gives each later one its own.
func (e *edit) separateStreams(node int, writers map[string]int) {
	for _, stream := range []string{"Out", "Err"} {
		name := e.was.Text(stream)
		path := filepath.Clean(transfer.Resolve(e.was.Text("Iwd"), name))
		if first, taken := writers[path]; !taken {
			writers[path] = node
		} else if first != node && job.CanClash(name) {
			e.Text(stream, job.StreamOfNode(name, node))
		}
	}
}

// forNode returns a part with each $(Node) filled in.
func (j *Job) forNode(node int) *Job {
	var change job.Changes
	for name, text := range j.Cluster.Packed().With(j.Own.Changes()).All() {
		if strings.Contains(text, job.NodePlaceholder) {
			change.Raw(name, job.ForNode(text, node))
		}
	}
	return j.with(change.Packed())
}
