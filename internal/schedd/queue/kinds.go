package queue

import (
	"container/heap"
	"maps"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A kind is the idle jobs of one user and submitter that no machine can tell apart. Matching looks at kinds, never at jobs.
type kind struct {
	among *kinds
	id    uint64
	party
	signature job.Packed // the attributes that matter
	ad        *classad.Ad
	line      line
	parts     []part // of parallel jobs
	grouped   bool
	idle      int
	announced bool // the manager has its ad
	at        int  // in its backlog's heap
}

// A backlog is one party's kinds, as a heap by the job that each has first in line.
type backlog struct {
	bySignature map[job.Packed]*kind
	kinds       []*kind
}

func (b *backlog) Len() int           { return len(b.kinds) }
func (b *backlog) Less(i, j int) bool { return ahead(b.kinds[i].first(), b.kinds[j].first()) }

func (b *backlog) Swap(i, j int) {
	b.kinds[i], b.kinds[j] = b.kinds[j], b.kinds[i]
	b.kinds[i].at, b.kinds[j].at = i, j
}

func (b *backlog) Push(added any) {
	k := added.(*kind)
	k.at, b.kinds, b.bySignature[k.signature] = len(b.kinds), append(b.kinds, k), k
}

func (b *backlog) Pop() any {
	last := len(b.kinds) - 1
	k := b.kinds[last]
	b.kinds[last], b.kinds = nil, b.kinds[:last]
	delete(b.bySignature, k.signature)
	return k
}

// foremost returns the first kind in line that is accepted, or nil. It asks only about those ahead of that one.
func (b *backlog) foremost(accept func(*kind) bool) (best *kind) {
	var visit func(at int)
	visit = func(at int) {
		switch {
		case at >= len(b.kinds) || best != nil && ahead(best.first(), b.kinds[at].first()):
		case accept(b.kinds[at]):
			best = b.kinds[at]
		default:
			visit(2*at + 1)
			visit(2*at + 2)
		}
	}
	if b != nil {
		visit(0)
	}
	return best
}

// kinds groups the jobs that wait, and tracks what the manager has yet to hear of them.
type kinds struct {
	significant match.Names // what machines may read of a job
	byParty     map[party]*backlog
	matchExprs  job.Packed
	unaccounted bool // they need no slots, so their users are their submitters
	byID        map[uint64]*kind
	lastID      uint64
	memo        signatures

	changed map[uint64]*kind
	settled map[uint64]bool
	urgent  bool // a stale count would now cost a job its start, or a machine a useless claim
}

func newKinds(significant match.Names) kinds {
	return kinds{
		significant: significant, byParty: map[party]*backlog{}, byID: map[uint64]*kind{},
		changed: map[uint64]*kind{}, settled: map[uint64]bool{},
	}
}

func (ks *kinds) add(j *Job) {
	if like := ks.memo.like; ks.memo.cluster == j.Cluster && like.kind != nil && like.kind.idle > 0 && like.own.SameNames(j.Own) {
		like.kind.enlist(j, like.priority)
		return
	}
	ks.addParts(j, nil)
	if ks.memo.typical(j) {
		ks.memo.like = placing{j.Own, j.kind, j.priority}
	}
}

func (ks *kinds) addParts(j *Job, parts []part) {
	grouped := parts != nil && job.Of(j).Bool("WantParallelSchedulingGroups", false)
	party, signature := ks.partyOf(j), ks.signatureOf(j)+shape(parts, grouped)
	if ks.byParty[party] == nil {
		ks.byParty[party] = &backlog{bySignature: map[job.Packed]*kind{}}
	}
	b := ks.byParty[party]
	k := b.bySignature[signature]
	if k == nil {
		ks.lastID++
		ad, _ := signature.Unpack(nil) // it was packed from parsed expressions
		k = &kind{among: ks, id: ks.lastID, party: party, signature: signature, ad: ad, parts: parts, grouped: grouped}
		ks.byID[k.id] = k
	}
	k.enlist(j, job.Of(j).Int("JobPrio"))
}

func (k *kind) enlist(j *Job, priority int64) {
	ks := k.among
	j.kind, j.priority = k, priority
	heap.Push(&k.line, j)
	if k.idle++; k.idle == 1 {
		heap.Push(ks.byParty[k.party], k)
	} else if k.first() == j {
		heap.Fix(ks.byParty[k.party], k.at)
	}
	ks.changed[k.id], ks.urgent = k, true
}

func (j *Job) leaveLine() {
	k := j.kind
	if k == nil {
		return
	}
	ks := k.among
	j.kind = nil
	k.idle--
	ks.changed[k.id] = k
	if k.idle == 0 {
		if heap.Remove(ks.byParty[k.party], k.at); len(ks.byParty[k.party].kinds) == 0 {
			delete(ks.byParty, k.party)
		}
		delete(ks.byID, k.id)
		k.line, ks.urgent = nil, true
		return
	}
	if len(k.line) > 2*k.idle+64 {
		k.line = slices.DeleteFunc(k.line, func(j *Job) bool { return j.kind == nil })
		heap.Init(&k.line)
	}
	heap.Fix(ks.byParty[k.party], k.at)
}

// first returns the job that is next in line.
func (k *kind) first() *Job {
	for k.line[0].kind == nil {
		heap.Pop(&k.line)
	}
	return k.line[0]
}

// A line is a heap of jobs, by priority and then by id. Those that have left it stay, with no kind, until they surface.
type line []*Job

func ahead(a, b *Job) bool {
	if a.priority != b.priority {
		return a.priority > b.priority
	} else if a.Cluster == b.Cluster {
		return a.proc < b.proc
	}
	return a.ID().Compare(b.ID()) < 0
}

func (l line) Len() int           { return len(l) }
func (l line) Less(i, j int) bool { return ahead(l[i], l[j]) }
func (l line) Swap(i, j int)      { l[i], l[j] = l[j], l[i] }
func (l *line) Push(j any)        { *l = append(*l, j.(*Job)) }

func (l *line) Pop() any {
	last := len(*l) - 1
	j := (*l)[last]
	(*l)[last], *l = nil, (*l)[:last]
	return j
}

// regroup drops the kinds whole, since taking a million jobs out of their lines one by one would hold up the queue.
func (q *Queue) regroup(ks *kinds) {
	for id, k := range ks.byID {
		k.idle, k.line, ks.changed[id], ks.urgent = 0, nil, k, true
	}
	clear(ks.byID)
	clear(ks.byParty)
	ks.memo = signatures{}
	for _, cluster := range q.order {
		for _, j := range cluster.jobs {
			if j == nil || j.kind == nil || j.kind.among != ks {
				continue
			}
			if j.kind = nil; cluster.parallel {
				q.offer(j)
			} else {
				ks.add(j)
			}
		}
	}
}

// DemandChanged reports whether the manager has something to hear, and whether it should at once.
func (q *Queue) DemandChanged() (changed, urgent bool) {
	changed, urgent = q.sharesChanged()
	return changed || len(q.kinds.changed) > 0 || q.kinds.urgent, urgent || q.kinds.urgent
}

// Demand returns what the manager has not heard yet, or everything for one that has just connected.
func (q *Queue) Demand(everything bool) *wire.Demand {
	ks := &q.kinds
	q.flock.noteChanges(ks.changed)
	if everything {
		ks.changed = maps.Clone(ks.byID)
	}
	demand := &wire.Demand{Settled: ks.settled, Awaited: q.awaited()}
	q.tellShares(demand, everything)
	q.flock.divert(demand)
	for _, id := range slices.Sorted(maps.Keys(ks.changed)) {
		k := ks.changed[id]
		message := &wire.Kind{Id: id, Idle: int64(k.idle)}
		if k.idle > 0 {
			message.Priority, message.First = k.first().priority, k.first().ID().Key()
		}
		if k.idle > 0 && (everything || !k.announced) {
			message.User, message.Submitter, message.Ad, k.announced = k.user, k.submitter, string(k.signature), true
			message.Parts, message.Grouped = partMessages(k.parts), k.grouped
		}
		if k.announced {
			demand.Kinds = append(demand.Kinds, message)
		}
	}
	ks.changed, ks.settled, ks.urgent = map[uint64]*kind{}, map[uint64]bool{}, false
	return demand
}
