// Package router holds the job router's decisions. It touches no disk, clock or network, and package queue carries them out.
//
//	load.go     the configuration
//	router.go   which routes a job may take; refusals.go, why none will
//	copy.go     what a route makes of it
//	traffic.go  which routes have room: their limits, and their throttles
package router

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/transform"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
)

const (
	routePrefix      = "JOB_ROUTER_ROUTE_"
	usualFailureRate = 0.03
	shortestPeriod   = time.Second
	// steps bounds one expression, as it does a job's policy.
	steps = 20_000
	// editedPrefix, before a route's name, is the attribute that says when the route last edited a job in place.
	editedPrefix = "EditedByRoute_"
)

// A Router is a site's routes. It never changes, and is safe for concurrent use.
type Router struct {
	Name       string
	Routes     []*Route
	Constraint *classad.Expr // or nil
	MaxJobs    int           // below 0 for no limit
	Period     time.Duration // between two looks at a job that time alone could make routable
	RoundRobin bool
	KeepsHolds bool // the hold of a copy becomes its original's

	before, after []*transform.Transform
	userMap       func(set, user string) (string, bool)
}

// A Route is one place to send jobs to. A limit below 0 is none.
type Route struct {
	Name                 string
	Universe             int64
	GridResource         string
	MaxJobs, MaxIdleJobs int
	FailureRate          float64 // a second

	transform            *transform.Transform
	failureTest, inPlace *classad.Expr
}

// Knob returns the name of the route's definition.
func (r *Route) Knob() string { return routePrefix + r.Name }

// Requirements returns what must all be true of a job.
func (r *Route) Requirements() []*classad.Expr { return r.transform.Requirements() }

// Route returns the route of a name, or nil. So does a nil router.
func (r *Router) Route(name string) *Route {
	if r != nil {
		if at := slices.IndexFunc(r.Routes, func(route *Route) bool { return strings.EqualFold(route.Name, name) }); at >= 0 {
			return r.Routes[at]
		}
	}
	return nil
}

// A Job is an ad that is parsed whole only when a route is to change it.
type Job interface {
	classad.Scope
	Whole() *classad.Ad
}

// A Choice is what the routes want with an idle job.
type Choice struct {
	Routes  []*Route  // that would take a copy, the preferred first
	Edit    *Edit     // if not nil, this comes first, and the job is then looked at again
	Changes time.Time // when to look again, or zero
	Timed   bool      // a condition mentions time, so it may become true at any moment
}

// An Edit is a job's ad after a route with EditJobInPlace.
type Edit struct {
	Route *Route
	Set   job.Packed
	Err   error
}

// Both MY and TARGET are the job, as routes have been written either way.
func (r *Router) env(now time.Time, ad classad.Scope) classad.Env {
	return classad.Env{My: ad, Target: ad, Now: now, MaxSteps: steps, UserMap: r.userMap}
}

// Unroutable says why no route may take a job, whatever its conditions are, or returns "".
func (r *Router) Unroutable(ad classad.Scope) string {
	switch has := job.Of(ad); {
	case has.Text(job.RoutedFrom) != "" || has.Text("RoutedBy") == r.Name:
		return "it has been routed already"
	case has.Int("JobUniverse") != job.Vanilla && has.Int("JobUniverse") != job.Java:
		return "only jobs of the vanilla and java universes are routed"
	case !has.Value("DeferralTime").IsUndefined():
		return "it is to start at a set time"
	case has.Text("SpooledCheckpoint") != "":
		return "it has a checkpoint here"
	}
	return ""
}

// Choose decides on an idle job. Editable says which attributes an edit in place may change.
func (r *Router) Choose(now time.Time, j Job, editable func(string) bool) (c Choice) {
	env, has := r.env(now, j), job.Of(j)
	meets := func(conditions ...*classad.Expr) bool {
		return !slices.ContainsFunc(conditions, func(condition *classad.Expr) bool {
			c.Timed = c.Timed || policy.MentionsTime(j, condition)
			return !env.Eval(condition).IsTrue()
		})
	}
	if r.Unroutable(j) != "" || r.Constraint != nil && !meets(r.Constraint) {
		return c
	}
	if retry := time.Unix(has.Int(job.RouteRetryTime), 0); now.Before(retry) {
		return Choice{Changes: retry}
	}
	for _, route := range r.Routes {
		switch {
		case !meets(route.Requirements()...):
		case route.inPlace == nil || !meets(route.inPlace):
			c.Routes = append(c.Routes, route)
		default:
			// An edit that never settles would otherwise keep the job from starting, and the schedd busy.
			if due := time.Unix(has.Int(editedPrefix+route.Name), 0).Add(r.Period + time.Second); now.Before(due) {
				if c.Changes.IsZero() || due.Before(c.Changes) {
					c.Changes = due
				}
			} else if edit := r.edit(now, route, j.Whole(), editable); edit.Set != "" || edit.Err != nil {
				return Choice{Edit: edit}
			}
		}
	}
	// The route that has just failed the job comes last.
	if at := slices.Index(c.Routes, r.Route(has.Text(job.LastRoute))); at >= 0 {
		c.Routes = slices.Concat(c.Routes[at+1:], c.Routes[:at+1])
	}
	return c
}

// MayWant reports whether a route would take or change a job, now or in time.
func (r *Router) MayWant(now time.Time, j Job) bool {
	c := r.Choose(now, j, func(string) bool { return true })
	return len(c.Routes) > 0 || c.Edit != nil || c.Timed
}

func (r *Router) edit(now time.Time, route *Route, before *classad.Ad, editable func(string) bool) *Edit {
	after := before.Clone()
	if err := r.transform(now, route, after); err != nil {
		return &Edit{Route: route, Err: err}
	}
	var set job.Changes
	job.Differ(after, before, editable, func(name string, expr *classad.Expr) {
		if expr != nil || before.Get(name).String() != "undefined" {
			set.Expr(name, cmp.Or(expr, classad.Literal(classad.Undefined())))
		}
	})
	if set.Packed() == "" {
		return &Edit{Route: route}
	}
	var stamp job.Changes
	stamp.Int(editedPrefix+route.Name, now.Unix())
	return &Edit{Route: route, Set: set.Packed().With(&stamp)}
}

func (r *Router) transform(now time.Time, route *Route, ad *classad.Ad) error {
	series := transform.On(ad, r.env(now, ad))
	for _, t := range slices.Concat(r.before, []*transform.Transform{route.transform}, r.after) {
		var err error
		if t == route.transform { // whose requirements were met by the job as it was
			err = series.Force(t)
		} else {
			_, err = series.Apply(t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Failed reports whether a copy that has completed counts against its route all the same.
func (r *Router) Failed(now time.Time, route *Route, completed classad.Scope) bool {
	return route.failureTest != nil && r.env(now, completed).Eval(route.failureTest).IsTrue()
}

// Backoff returns how long a job is not routed after the last of so many failures.
func Backoff(failures int64) time.Duration {
	return min(time.Second<<min(max(failures, 1), 12), time.Hour)
}
