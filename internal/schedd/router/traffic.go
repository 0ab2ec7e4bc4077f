package router

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// memory is the time over which a route's failures are averaged.
const memory = 5 * time.Minute

// Traffic is what is on each route. It goes by their names, so it outlasts a change of the configuration.
type Traffic struct {
	byRoute map[string]*Usage
	total   int
	turns   int64
}

// Usage is one route's traffic.
type Usage struct {
	Jobs                      job.Counts // its copies, with those about to be made as idle
	Routed, Completed, Failed int64      // since the schedd started
	LastFailure               string
	throttles                 map[string]throttle // by owner, since many failures are one user's own
	turn                      int64               // when it last took a job
}

// A throttle is a bucket that failures fill, and that leaks at the route's threshold.
type throttle struct {
	level    float64
	measured time.Time
	sent     time.Time // a job, last; zero after a success
}

func (t throttle) at(now time.Time, route *Route) throttle {
	t.level, t.measured = max(t.level-route.FailureRate*max(now.Sub(t.measured).Seconds(), 0), 0), now
	return t
}

func (r *Route) tolerated() float64 { return max(r.FailureRate*memory.Seconds(), 1) }

// opens returns when the throttle lets the next job through. Over its limit, it lets them through as fast as they may fail.
func (t throttle) opens(route *Route) time.Time {
	excess := t.level - route.tolerated()
	if excess <= 0 || t.sent.IsZero() {
		return time.Time{}
	}
	leak := func(failures float64) time.Duration {
		return time.Duration(min(failures/route.FailureRate, (24*time.Hour).Seconds()) * float64(time.Second))
	}
	return slices.MinFunc([]time.Time{t.measured.Add(leak(excess)), t.sent.Add(leak(1))}, time.Time.Compare)
}

// Of returns a route's usage.
func (t *Traffic) Of(route string) *Usage {
	key := strings.ToLower(route)
	if t.byRoute[key] == nil {
		if t.byRoute == nil {
			t.byRoute = map[string]*Usage{}
		}
		t.byRoute[key] = &Usage{throttles: map[string]throttle{}}
	}
	return t.byRoute[key]
}

// Count notes copies that come into a state, or leave it.
func (t *Traffic) Count(route string, status job.Status, more int) {
	if status != job.Completed { // one that is left in the queue takes no room
		t.Of(route).Jobs[status] += more
		t.total += more
	}
}

// An Obstacle is what keeps a route from taking an owner's job. The zero value is none.
type Obstacle struct {
	setting string
	limit   float64
	Until   time.Time // for a throttle
}

func (o Obstacle) String() string {
	switch {
	case o.setting == "":
		return "has room"
	case o.Until.IsZero():
		return fmt.Sprintf("is full (%s = %v)", o.setting, o.limit)
	}
	return fmt.Sprintf("is throttled, since this user's jobs have failed there too often (%s = %v)", o.setting, o.limit)
}

// Obstacle says whether a route can take an owner's job now.
func (t *Traffic) Obstacle(now time.Time, r *Router, route *Route, owner string) Obstacle {
	u := t.Of(route.Name)
	reached := func(count, limit int) bool { return limit >= 0 && count >= limit }
	switch opens := u.throttles[owner].opens(route); {
	case reached(t.total, r.MaxJobs):
		return Obstacle{setting: "JOB_ROUTER_MAX_JOBS", limit: float64(r.MaxJobs)}
	case reached(u.Jobs.Total(), route.MaxJobs):
		return Obstacle{setting: "MaxJobs", limit: float64(route.MaxJobs)}
	case reached(u.Jobs[job.Idle], route.MaxIdleJobs):
		return Obstacle{setting: "MaxIdleJobs", limit: float64(route.MaxIdleJobs)}
	case now.Before(opens):
		return Obstacle{"FailureRateThreshold", route.FailureRate, opens}
	}
	return Obstacle{}
}

// Pick returns the one of some routes that an owner's job would take now. If that is nil, it says when time alone
// could change that, or gives zero.
func (t *Traffic) Pick(now time.Time, r *Router, routes []*Route, owner string) (best *Route, retry time.Time) {
	for _, route := range routes {
		switch obstacle := t.Obstacle(now, r, route, owner); {
		case obstacle == Obstacle{} && (best == nil || r.RoundRobin && t.Of(route.Name).turn < t.Of(best.Name).turn):
			best = route
		case !obstacle.Until.IsZero() && (retry.IsZero() || obstacle.Until.Before(retry)):
			retry = obstacle.Until
		}
	}
	return best, retry
}

// Reserve counts a job as idle on a route, until the caller undoes that with [Traffic.Count].
func (t *Traffic) Reserve(now time.Time, route *Route, owner string) {
	u := t.Of(route.Name)
	t.Count(route.Name, job.Idle, 1)
	t.turns++
	if u.turn = t.turns; u.throttles[owner].level > 0 {
		u.adjust(now, route, owner, 0, now)
	}
}

// Fail notes that a route has failed an owner's job.
func (t *Traffic) Fail(now time.Time, route *Route, owner, reason string) {
	u := t.Of(route.Name)
	u.Note(reason)
	u.adjust(now, route, owner, 1, now)
}

// Note counts a failure, and throttles nothing.
func (u *Usage) Note(reason string) { u.Failed, u.LastFailure = u.Failed+1, reason }

// Succeed notes that it has completed one, which makes up for a failure and lets another job through.
func (t *Traffic) Succeed(now time.Time, route *Route, owner string) {
	u := t.Of(route.Name)
	if u.Completed++; u.throttles[owner].at(now, route).level > route.tolerated() {
		u.adjust(now, route, owner, -1, time.Time{})
	}
}

func (u *Usage) adjust(now time.Time, route *Route, owner string, failures float64, sent time.Time) {
	// The cap has a route that is mended trusted again soon, however many jobs it failed at once.
	level := min(u.throttles[owner].at(now, route).level+failures, 2*route.tolerated())
	if u.throttles[owner] = (throttle{level, now, sent}); level <= 0 {
		delete(u.throttles, owner)
	}
}

// Throttled returns for how many owners the route is throttled.
func (u *Usage) Throttled(now time.Time, route *Route) (owners int) {
	for _, t := range u.throttles {
		if t.at(now, route).level > route.tolerated() {
			owners++
		}
	}
	return owners
}
