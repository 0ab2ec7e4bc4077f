package queue

import (
	"maps"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// flock is the pools that jobs overflow to. With none, the zero value does nothing.
type flock struct {
	hosts    []*host // in order
	homeAway bool
	placed   map[uint64]int64 // by the schedd's own manager, for the kinds that it has left without room
	stale    map[uint64]*kind // whose offers must be worked out again
	due      bool             // the hosts may have something to hear
}

type host struct {
	Host
	connected  bool
	matchExprs job.Packed
	offers     map[uint64]*offer
	parties    map[party]party // as the pool knows them, and as the queue does

	unsaid  *wire.Demand
	awaited []string // as the pool has them
	room    int64
}

func (f *flock) host(id string) *host {
	for _, h := range f.hosts {
		if h.ID == id {
			return h
		}
	}
	return nil
}

// SetHosts gives the pools that the schedd is a guest of, in order.
func (q *Queue) SetHosts(hosts []Host) {
	f := &q.flock
	if f.stale == nil {
		f.placed, f.stale = map[uint64]int64{}, map[uint64]*kind{}
		q.Signify(match.NamesOf("ShouldTransferFiles", "FileSystemDomain", "WantFlocking", "FlockTo"))
	}
	next := make([]*host, len(hosts))
	for i, described := range hosts {
		if next[i] = f.host(described.ID); next[i] == nil {
			next[i] = &host{offers: map[uint64]*offer{}, parties: map[party]party{}, unsaid: &wire.Demand{}}
		}
		next[i].Host = described
	}
	f.hosts = next
	q.reconsiderAll()
}

// Flocks reports whether the schedd's own manager should say which kinds find no room.
func (q *Queue) Flocks() bool { return len(q.flock.hosts) > 0 }

func (q *Queue) reconsiderAll() {
	if q.Flocks() {
		maps.Copy(q.flock.stale, q.kinds.byID)
		q.kinds.urgent = true
	}
}

// SetReach notes that a connection to a pool's manager has begun or ended. The schedd's own pool has the id "".
func (q *Queue) SetReach(id string, connected bool) {
	if h := q.flock.host(id); h != nil {
		h.connected, h.unsaid, h.awaited = connected, &wire.Demand{Flocks: connected}, nil
		clear(h.offers)
		for name := range q.workers {
			if at, _ := wire.SplitKey(name); at == id {
				delete(q.shares.told, name)
				q.shares.stale[name] = true
			}
		}
	} else if id == "" && (connected || !q.flock.homeAway) {
		q.flock.homeAway = !connected
		clear(q.flock.placed)
	} else {
		return
	}
	q.reconsiderAll()
}

// SetHostExprs is [Queue.SetMatchExprs] for a host.
func (q *Queue) SetHostExprs(id string, exprs job.Packed) {
	if exprs.Check() != nil {
		return
	}
	if h, exprs := q.flock.host(id), exprs.Filter(isMatchExpr); h != nil && exprs != h.matchExprs {
		h.matchExprs = exprs
		q.regroup(&q.kinds)
	}
}

// A Traffic is the jobs that run in a host, and the idle ones that it is asked to run.
type Traffic struct{ Running, Offered int64 }

// TrafficTo counts them.
func (q *Queue) TrafficTo(id string) (t Traffic) {
	for _, w := range q.workers {
		if w.host == id {
			t.Running += int64(len(w.runs))
		}
	}
	if h := q.flock.host(id); h != nil {
		for _, o := range h.offers {
			t.Offered += o.idle
		}
	}
	return t
}

// Flocked returns how many jobs each submitter has running in other pools.
func (q *Queue) Flocked() map[string]int64 {
	if !q.Flocks() {
		return nil
	}
	counts := map[string]int64{}
	for _, w := range q.workers {
		if w.host == "" {
			continue
		}
		for id := range w.runs {
			if j := q.find(id); j.Status.Active() {
				counts[job.Submitter(j, j.Cluster.user)]++
			}
		}
	}
	return counts
}
