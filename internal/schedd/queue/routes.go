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

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/schedd/router"
)

// With a router, every idle job has a hearing, which also says which routes would take it. If one of them has room
// the job is dispatched, and is never offered to machines. Otherwise it waits both in its kind's line and in a lane,
// and goes to whichever is first. Its copy is made beside the queue; mirror.go takes over when that has entered.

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
			h.choices[i] = h.router.Choose(now, h.jobs[i], editable)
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
		} else if q.set(now, j, Action{set: choice.Edit.Set}); q.find(j.ID()) == j {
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
	if delete(r.berths, id); at.lane != nil {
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
	if r.roomier, r.due = false, (time.Time{}); q.closed {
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

// A Dispatch is some of one owner's jobs whose copies are to be made. Nothing in it is shared with the queue.
type Dispatch struct {
	site     Site
	traveler *traveler
	parcels  []parcel
}

type parcel struct {
	original, copy *Job
	route          *router.Route
	err            error
}

// Dispatches returns the copies that are to be made now. Each must come back through [Queue.Deliver].
func (q *Queue) Dispatches() (dispatches []*Dispatch) {
	const most = 256
	r := &q.routing
	if len(r.travelers) == 0 {
		return nil
	}
	for _, owner := range slices.Sorted(maps.Keys(r.travelers)) {
		t := r.travelers[owner]
		d := &Dispatch{site: q.site, traveler: t}
		for ; !t.busy && len(t.reserved) > 0 && len(d.parcels) < most; t.reserved = t.reserved[1:] {
			if j := t.reserved[0]; q.find(j.ID()) == j {
				d.parcels = append(d.parcels, parcel{original: j, route: r.berths[j.ID()].route})
			}
		}
		if len(d.parcels) > 0 {
			t.busy, dispatches = true, append(dispatches, d)
		}
	}
	return dispatches
}

// Prepare may be called from any goroutine. NextCluster gives an id that no cluster has.
func (d *Dispatch) Prepare(now time.Time, nextCluster func() int) {
	for i := range d.parcels {
		p := &d.parcels[i]
		var ad *classad.Ad
		if ad, p.err = d.site.Router.Copy(now, p.route, p.original.whole()); p.err == nil {
			p.copy, p.err = d.site.admitCopy(now, p.original, job.Pack(ad.All()), nextCluster())
		}
	}
}

// admitCopy makes a cluster of one job. The site's transforms and submit requirements have had their say on the original.
func (s Site) admitCopy(now time.Time, original *Job, ad job.Packed, id int) (*Job, error) {
	a, err := Admit(s, now, original.Cluster.Owner, id, ad.Filter(unprotected))
	if err != nil {
		return nil, err
	}
	var set job.Changes
	set.Text(job.RoutedFrom, original.ID().String())
	set.Int("TotalSubmitProcs", 1)
	if runs := job.Of(original).Int("JobRunCount"); runs > 0 {
		set.Int("JobRunCount", runs)
	}
	cluster, err := RestoreCluster(a.Cluster.Packed().With(&set), s.Name)
	if err != nil {
		return nil, err
	} else if cluster.parallel {
		return nil, errors.New("no job can be routed to the parallel universe")
	}
	j := RestoreJob(cluster, 0, job.Idle, now.Unix(), "")
	if has := j.at(now); has.Int("JobUniverse") == job.Grid {
		if _, lack := grid.Vet(has); lack != nil {
			return nil, lack
		}
	}
	return j, runnable(j)
}

// Deliver ties the copies to those of their originals that have not changed meanwhile, and returns these copies.
// They have entered the queue, and the caller must store them and their clusters in the same commit.
func (q *Queue) Deliver(now time.Time, d *Dispatch) (copies []*Job) {
	d.traveler.busy, q.routing.roomier = false, true
	for _, p := range d.parcels {
		switch j := p.original; {
		case q.find(j.ID()) != j:
		case q.closed:
			q.renew(j)
		case p.err != nil:
			q.cannotRoute(now, j, p.route, p.err)
		default:
			change := j.edit(now)
			change.Text(job.RoutedTo, p.copy.ID().String())
			change.Bool(runLogged, false)
			change.Text("Managed", "External")
			change.Text("ManagedManager", d.site.Router.Name)
			q.save(now, change.finish())
			q.Enter(Record{Job: p.copy})
			q.log(now, p.copy, q.site.submitted(p.copy))
			q.routing.traffic.Of(p.route.Name).Routed++
			copies = append(copies, p.copy)
		}
	}
	return copies
}

// cannotRoute leaves the throttle alone, since the route may be fine for the owner's other jobs.
func (q *Queue) cannotRoute(now time.Time, j *Job, route *router.Route, err error) {
	change := j.edit(now)
	q.routing.traffic.Of(route.Name).Note(change.turnBack(route.Name, fmt.Sprintf("the route cannot be applied to job %v: %v", j.ID(), err)))
	q.save(now, change.finish())
}

// turnBack keeps a job off all routes for a while, and returns the cause as it is kept with the job.
func (e *edit) turnBack(name, reason string) string {
	reason, failures := reason[:min(len(reason), job.MaxReason)], e.was.Int(job.RouteFailures)+1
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

// Routes returns a list with an ad for each route, or "" if there is no router.
func (q *Queue) Routes(now time.Time) string {
	if q.site.Router == nil {
		return ""
	}
	waiting := map[*router.Route]int{}
	for _, t := range q.routing.travelers {
		for _, l := range t.lanes {
			for _, route := range l.routes {
				waiting[route] += l.waiting
			}
		}
	}
	var ads []string
	for _, route := range q.site.Router.Routes {
		u, ad := q.routing.traffic.Of(route.Name), classad.NewAd()
		ad.SetValue("Name", classad.String(route.Name))
		ad.SetValue("LastFailure", classad.String(u.LastFailure))
		for _, count := range []struct {
			name  string
			value int
		}{
			{"MaxJobs", route.MaxJobs}, {"MaxIdleJobs", route.MaxIdleJobs}, {"Jobs", u.Jobs.Total()}, {"IdleJobs", u.Jobs[job.Idle]},
			{"WaitingJobs", waiting[route]}, {"JobsRouted", int(u.Routed)}, {"JobsCompleted", int(u.Completed)}, {"JobsFailed", int(u.Failed)},
			{"ThrottledUsers", u.Throttled(now, route)},
		} {
			ad.SetValue(count.name, classad.Int(int64(count.value)))
		}
		ads = append(ads, ad.String())
	}
	return "{" + strings.Join(ads, ",") + "}"
}

// WithRouteNotes returns a job as `kuntur why` gets it: if it waits for routes, with what keeps each from taking it.
func (q *Queue) WithRouteNotes(now time.Time, j *Job) *Job {
	var notes []string
	if l := q.routing.berths[j.ID()].lane; l != nil {
		for _, route := range l.routes {
			notes = append(notes, fmt.Sprintf("route %s %v", route.Name, q.routing.traffic.Obstacle(now, q.site.Router, route, j.Cluster.Owner)))
		}
	}
	if notes == nil {
		return j
	}
	change := j.edit(now)
	change.Text(job.RouteWaitReason, strings.Join(notes, "; "))
	return change.finish()
}

// Schedd returns the name of the schedd that the copies count as submitted to.
func (d *Dispatch) Schedd() string { return d.site.Name }

// Editable reports whether a user's edit, or a route's, may change an attribute.
func Editable(name string) bool { return editable(name) }
