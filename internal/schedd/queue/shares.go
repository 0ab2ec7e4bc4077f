package queue

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The manager counts claims, not jobs. That count is exact because a claim is fed only jobs of the submitter, and
// with the concurrency limits, that it was granted for.

// A party is a user, and the submitter that their jobs are accounted under.
type party struct{ user, submitter string }

func (p party) compare(other party) int {
	return cmp.Or(cmp.Compare(p.user, other.user), cmp.Compare(p.submitter, other.submitter))
}

func (ks *kinds) partyOf(j *Job) party {
	if ks.unaccounted {
		return party{j.Cluster.user, j.Cluster.user}
	}
	return party{j.Cluster.user, job.Submitter(j, j.Cluster.user)}
}

// terms are those on which a claim was granted.
type terms struct {
	usage
	forJobs job.Packed // what they are told of them
	rank    float64    // the machine's, of the job that the claim was made for
}

// usage is what a claim counts against.
type usage struct {
	submitter string
	limits    match.Limits
	weight    float64
}

func termsOf(message *wire.Claim, slot classad.Scope) terms {
	own := job.Packed(message.Slot)
	submitter, limits := match.Charged(own)
	t := terms{usage: usage{strings.Clone(cmp.Or(submitter, message.User)), limits, match.Weight(slot)}}
	var forJobs job.Changes
	for name, text := range own.All() {
		switch {
		case name == "RemoteGroup" || name == "RemoteNegotiatingGroup" || name == "RemoteAutoregroup":
			forJobs.Raw("Submitter"+strings.TrimPrefix(name, "Remote"), text)
		case name == match.GrantedLimits:
			forJobs.Raw(name, text)
		case strings.HasPrefix(name, match.ExprPrefix):
			forJobs.Raw(name, text)
			forJobs.Raw(job.ExpandedPrefix+name, text)
		}
	}
	t.forJobs = forJobs.Packed()
	return t
}

func (c *claim) party() party { return party{c.user, c.submitter} }

// covers reports whether a claim was granted for what a kind counts against.
func (c *claim) covers(now time.Time, k *kind) bool {
	return k.party == c.party() && match.LimitsOf(k.ad, c.slot, now) == c.limits
}

// welcomes returns how the machine ranks a kind.
func (c *claim) welcomes(now time.Time, k *kind) float64 { return match.Rank(c.slot, k.ad, now) }

// noteTerms records them in a job that starts.
func (e *edit) noteTerms(c *claim) {
	for name, text := range c.forJobs.All() {
		e.Raw(name, text)
	}
	if _, earlier := e.before.Own.Text(match.GrantedLimits); earlier && c.limits == "" {
		e.Delete(match.GrantedLimits)
	}
}

// shares is what the manager must know of the runs.
type shares struct {
	roomTold int64
	stale    map[string]bool // workers whose runs have changed
	told     map[string]map[usage]int64
}

func newShares() shares {
	return shares{stale: map[string]bool{}, told: map[string]map[usage]int64{}}
}

// crowding returns nil unless MAX_JOBS_RUNNING lets no job start.
func (q *Queue) crowding() *wire.Hindrance {
	if q.room() > 0 {
		return nil
	}
	most := *q.site.Policy.MaxRunning
	return &wire.Hindrance{Bound: wire.Hindrance_MAX_JOBS_RUNNING, Used: float64(q.runsInSlots()), Most: float64(most)}
}

// room returns how many more jobs may start. One counts until its processes are known to be gone, and none is stopped to make room.
func (q *Queue) room() int64 {
	if q.site.Policy.MaxRunning == nil {
		return math.MaxInt64
	}
	return *q.site.Policy.MaxRunning - q.runsInSlots()
}

// runsInSlots leaves out the runs on the grid and on the access point.
func (q *Queue) runsInSlots() int64 {
	runs := len(q.runs) - len(q.grid.byRun)
	if starter := q.workers[wire.Starter]; starter != nil {
		runs -= len(starter.runs)
	}
	return int64(runs)
}

// sharesChanged is the part of [Queue.DemandChanged] that is about runs.
func (q *Queue) sharesChanged() (changed, urgent bool) {
	more := q.room() - max(q.shares.roomTold, 0)
	return len(q.shares.stale) > 0 || q.room() != q.shares.roomTold, len(q.kinds.byID) > 0 && more > max(q.shares.roomTold, 0)
}

// tellShares adds what the runs count against to a demand. The manager goes by that for machines that it cannot see.
func (q *Queue) tellShares(demand *wire.Demand, everything bool) {
	s := &q.shares
	demand.Room, s.roomTold = q.room(), q.room()
	if everything {
		clear(s.told)
		for name := range q.workers {
			s.stale[name] = true
		}
	}
	delete(s.stale, wire.Starter)
	delete(s.stale, gridWorker)
	for _, name := range slices.Sorted(maps.Keys(s.stale)) {
		held := q.heldAt(q.workers[name])
		if maps.Equal(held, s.told[name]) {
			continue
		}
		message := &wire.Held{Startd: name}
		for u, count := range held {
			message.Lots = append(message.Lots, &wire.HeldLot{Submitter: u.submitter, Limits: string(u.limits), Weight: u.weight, Count: count})
		}
		demand.Held, s.told[name] = append(demand.Held, message), held
		if len(held) == 0 {
			delete(s.told, name)
		}
	}
	clear(s.stale)
}

func (q *Queue) heldAt(w *worker) map[usage]int64 {
	held := map[usage]int64{}
	switch {
	case w == nil:
	case w.machine != nil:
		for _, c := range w.busy {
			if c != nil {
				held[c.usage]++
			}
		}
	default:
		for id := range w.runs {
			j := q.find(id)
			held[usageIn(j.Own, j.Cluster)]++
		}
		for _, n := range w.nodes {
			held[usageIn(job.Packed(n.state.Own), q.find(n.attempt.job).Cluster)]++
		}
	}
	return held
}

// chargeAttribute has the weight, the limits and the submitter of a run's claim, for when its startd is out of reach. Unlike
// the attributes that those came from, it cannot be edited. A run that counts as 1 against its user alone has none.
const chargeAttribute = "RemoteCharge"

func (e *edit) noteCharge(c *claim) {
	if c.usage != (usage{submitter: c.user, weight: 1}) {
		e.Text(chargeAttribute, fmt.Sprintf("%v %s %s", c.weight, c.limits, c.submitter))
	}
}

func usageIn(own job.Packed, cluster *Cluster) usage {
	fields := strings.SplitN(job.Of(own).Text(chargeAttribute), " ", 3)
	if len(fields) < 3 {
		return usage{submitter: cluster.user, weight: 1}
	}
	weight, _ := strconv.ParseFloat(fields[0], 64)
	return usage{fields[2], match.Limits(fields[1]), weight}
}
