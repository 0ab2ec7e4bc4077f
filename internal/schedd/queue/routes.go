package queue

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/schedd/router"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// With a router, every idle job has a hearing, which also says which routes would take it. If one of them has room
// the job is dispatched, and is never offered to machines. Otherwise it waits both in its kind's line and in a lane,
// and goes to whichever is first. Its copy is made beside the queue, in dispatch.go; mirror.go takes over when that has entered.

// routing is all that the queue keeps for the router.
type routing struct {
	traffic router.Traffic
	links   map[job.ID]*link // by the original
	stirred []*link

	berths    map[job.ID]berth
	travelers map[string]*traveler // by owner
	turns     int64
	heard     []*Job    // whose hearing has just found them routes
	roomier   bool      // a lane may be able to move
	due       time.Time // when a throttle opens
}

// A berth is where a job is on its way to a route: in a lane, or else with room reserved.
type berth struct {
	lane  *lane
	route *router.Route
}

// A traveler is one owner's jobs that are on their way.
type traveler struct {
	owner    string
	lanes    map[string]*lane // by the names of their routes
	reserved []*Job           // which no dispatch has yet
	busy     bool             // one is under way
	turn     int64            // when room was last reserved
}

// A lane is jobs that may take the same routes. Those that have left it stay until they surface.
type lane struct {
	routes  []*router.Route
	line    line
	waiting int
}

func newRouting() routing {
	return routing{links: map[job.ID]*link{}, berths: map[job.ID]berth{}, travelers: map[string]*traveler{}}
}

// concerns reports whether a job needs a hearing.
func (q *Queue) concerns(j *Job) bool {
	return q.site.Policy.Concerns(j.Status, j.traits) ||
		q.site.Router != nil && j.Status == job.Idle && j.traits&policy.Routed == 0 && !j.Cluster.parallel
}

// pauseOf returns how long a docket waits for its next round.
func (q *Queue) pauseOf(d *docket) time.Duration {
	pace := *q.site.Policy
	if d.routesTimed && q.site.Router != nil && (pace.Interval == 0 || q.site.Router.Period < pace.Interval) {
		pace.Interval = q.site.Router.Period
	}
	return pace.Pause(d.took)
}

// choose adds the routes' wishes to the verdicts that leave a job free to start.
func (h *Hearing) choose(now time.Time) {
	h.choices = make([]router.Choice, len(h.cases))
	for i, c := range h.cases {
		if v := &h.verdicts[i]; c.Status == job.Idle && c.Traits&policy.Routed == 0 && !c.Stopping && v.Action == policy.None && !v.Waits {
			h.choices[i] = h.router.Choose(now, h.jobs[i], Editable)
			v.Changes, v.Timed = sooner(v.Changes, h.choices[i].Changes), v.Timed || h.choices[i].Timed
		}
	}
}

// heed carries out a choice, before the verdict. It reports whether the job is still as it was judged.
func (q *Queue) heed(now time.Time, j *Job, choice router.Choice) bool {
	r := &q.routing
	q.docketOf(j).routesTimed = q.docketOf(j).routesTimed || choice.Timed
	switch at := r.berths[j.ID()]; {
	case at.route != nil || q.closed || at.lane != nil && slices.Equal(at.lane.routes, choice.Routes):
	case choice.Edit != nil:
		if choice.Edit.Err != nil {
			q.cannotRoute(now, j, choice.Edit.Route, choice.Edit.Err)
		} else if q.set(now, j, Action{set: choice.Edit.Set}) != wire.ActionResult_DONE {
			q.cannotRoute(now, j, choice.Edit.Route, errors.New("it takes the job's ad past its limit"))
		}
		return false
	case at.lane != nil: // which may hold it for a while yet
		q.renew(j)
		return false
	case len(choice.Routes) > 0:
		r.lineUp(j, choice.Routes)
	}
	return true
}

func (r *routing) lineUp(j *Job, routes []*router.Route) {
	owner := j.Cluster.Owner
	if r.travelers[owner] == nil {
		r.travelers[owner] = &traveler{owner: owner, lanes: map[string]*lane{}}
	}
	var key strings.Builder
	for _, route := range routes {
		key.WriteString(route.Name + " ")
	}
	lanes := r.travelers[owner].lanes
	if lanes[key.String()] == nil {
		lanes[key.String()] = &lane{routes: routes}
	}
	l := lanes[key.String()]
	if j.kind == nil {
		j.priority, j.marks = job.Of(j).Int("JobPrio"), j.marks|boarding
	}
	heap.Push(&l.line, j)
	l.waiting++
	r.berths[j.ID()], r.heard, r.roomier = berth{lane: l}, append(r.heard, j), true
}

// board ends a hearing: the jobs for which no route has room may go to machines meanwhile.
func (q *Queue) board(now time.Time) {
	r := &q.routing
	if len(r.heard) == 0 {
		return
	}
	q.fillRoutes(now)
	for _, j := range r.heard {
		if r.berths[j.ID()].lane != nil && j.kind == nil {
			j.marks &^= boarding
			q.offer(j)
		}
	}
	r.heard = nil
}

// unberth takes a job off its way, since it has changed.
func (r *routing) unberth(id job.ID) {
	at, ok := r.berths[id]
	if !ok {
		return
	}
	delete(r.berths, id)
	if at.lane != nil {
		at.lane.waiting--
	} else {
		r.traffic.Count(at.route.Name, job.Idle, -1)
		r.roomier = true
	}
}

// foremostIn returns the job that is next in a lane, which must have one.
func (q *Queue) foremostIn(l *lane) *Job {
	gone := func(j *Job) bool { return q.find(j.ID()) != j || q.routing.berths[j.ID()].lane != l }
	if len(l.line) > 2*l.waiting+64 {
		l.line = slices.DeleteFunc(l.line, gone)
		heap.Init(&l.line)
	}
	for gone(l.line[0]) {
		heap.Pop(&l.line)
	}
	return l.line[0]
}

// fillRoutes reserves all the room that there is. Owners take turns.
func (q *Queue) fillRoutes(now time.Time) {
	r := &q.routing
	if !r.roomier && (r.due.IsZero() || now.Before(r.due)) {
		return
	}
	r.roomier, r.due = false, time.Time{}
	if q.closed {
		return
	}
	turns := slices.SortedFunc(maps.Values(r.travelers), func(a, b *traveler) int { return cmp.Or(cmp.Compare(a.turn, b.turn), cmp.Compare(a.owner, b.owner)) })
	for ; len(turns) > 0; turns = turns[1:] {
		if t := turns[0]; q.reserveFor(now, t) {
			turns = append(turns, t)
		} else if len(t.lanes)+len(t.reserved) == 0 && !t.busy {
			delete(r.travelers, t.owner)
		}
	}
}

// reserveFor finds room for the foremost of an owner's jobs that can have any.
func (q *Queue) reserveFor(now time.Time, t *traveler) bool {
	r := &q.routing
	var j *Job
	var route *router.Route
	for key, l := range t.lanes {
		if l.waiting == 0 {
			delete(t.lanes, key)
			continue
		}
		first := q.foremostIn(l)
		open, retry := r.traffic.Pick(now, q.site.Router, l.routes, t.owner)
		if open == nil {
			r.due = sooner(r.due, retry)
		} else if j == nil || ahead(first, j) {
			j, route = first, open
		}
	}
	if j == nil {
		return false
	}
	r.unberth(j.ID())
	r.traffic.Reserve(now, route, t.owner)
	r.turns++
	r.berths[j.ID()], t.reserved, t.turn = berth{route: route}, append(t.reserved, j), r.turns
	return true
}

// reroute forgets the way of every job, for a new router.
func (q *Queue) reroute() {
	r := &q.routing
	// Those in lanes are in line for machines too, and stay so. The others are placed afresh, which voids their dispatches.
	maps.DeleteFunc(r.berths, func(_ job.ID, at berth) bool { return at.lane != nil })
	for _, id := range sortedIDs(r.berths) {
		q.renew(q.find(id))
	}
	for _, t := range r.travelers {
		clear(t.lanes)
	}
}

// cannotRoute leaves the throttle alone, since the route may be fine for the owner's other jobs.
func (q *Queue) cannotRoute(now time.Time, j *Job, route *router.Route, err error) {
	change := j.edit(now)
	q.routing.traffic.Of(route.Name).Note(change.turnBack(route.Name, fmt.Sprintf("the route cannot be applied to job %v: %v", j.ID(), err)))
	q.save(now, change.finish())
}

// turnBack keeps a job off all routes for a while, and returns the cause as it is kept with the job.
func (e *edit) turnBack(name, reason string) string {
	reason, failures := clipped(reason), e.was.Int(job.RouteFailures)+1
	e.Text(job.LastRoute, name)
	e.Text(job.RouteFailureReason, reason)
	e.Int(job.RouteFailures, failures)
	e.Int(job.RouteRetryTime, e.was.Now.Add(router.Backoff(failures)).Unix())
	return reason
}

func (q *Queue) routeFailed(e *edit, name, reason string) {
	reason = e.turnBack(name, reason)
	if route := q.site.Router.Route(name); route != nil {
		q.routing.traffic.Fail(e.was.Now, route, e.before.Cluster.Owner, reason)
	}
}
