package router

import (
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/standin"
)

// Copy returns the ad that a route makes of a job. The caller sees to the attributes that are protected.
func (r *Router) Copy(now time.Time, route *Route, original *classad.Ad) (*classad.Ad, error) {
	ad := classad.NewAd()
	for name, expr := range original.All() {
		if !standin.Withheld(name) {
			ad.Set(name, expr)
		}
	}
	if route.GridResource != "" {
		ad.SetValue("GridResource", classad.String(route.GridResource))
	}
	ad.SetValue("JobUniverse", classad.Int(route.Universe))
	ad.SetValue("RouteName", classad.String(route.Name))
	if err := r.transform(now, route, ad); err != nil {
		return nil, err
	}
	// With these the copy would pass for a node of the original's workflow, or for a factory.
	for _, name := range []string{"DAGRunId", "JobMaterializeLimit", "JobMaterializeMaxIdle"} {
		ad.Delete(name)
	}
	ad.SetValue("RouteName", classad.String(route.Name))
	ad.SetValue("RoutedBy", classad.String(r.Name))
	ad.SetValue("RoutedJob", classad.Bool(true))
	return ad, nil
}

// BlamesJob reports whether a copy's hold is for a limit that its job set itself, which no other route would lift.
func BlamesJob(code job.HoldCode) bool {
	return slices.Contains([]job.HoldCode{job.HoldJobDuration, job.HoldExecuteDuration}, code)
}
