package router

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Refusals says what the routes have against a job. It is "" if one would take it, and for a job that is routed or is a copy.
func (r *Router) Refusals(now time.Time, ad *classad.Ad) string {
	if has := job.Of(ad); r == nil || !has.SeeksSlots() || has.Text(job.RoutedFrom)+has.Text(job.RoutedTo) != "" {
		return ""
	}
	unmet := func(condition *classad.Expr) bool { return !r.env(now, ad).Eval(condition).IsTrue() }
	if cause := r.Unroutable(ad); cause != "" {
		return cause
	} else if r.Constraint != nil && unmet(r.Constraint) {
		return fmt.Sprintf("JOB_ROUTER_SOURCE_JOB_CONSTRAINT needs `%.200v`", r.Constraint)
	}
	var refusals []string
	for _, route := range r.Routes {
		at := slices.IndexFunc(route.Requirements(), unmet)
		if at < 0 {
			return ""
		}
		refusals = append(refusals, fmt.Sprintf("route %s needs `%.200v`", route.Name, route.Requirements()[at]))
	}
	return strings.Join(refusals, "; ")
}
