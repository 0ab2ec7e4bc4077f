package web

import (
	"cmp"
	"context"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type account struct {
	Name      string `json:"name"`
	Cores     amount `json:"cores"`
	CoreHours amount `json:"core_hours"`
}

type userShare struct {
	account
	Group    string `json:"group,omitempty"`
	Priority amount `json:"priority"`
	Factor   amount `json:"factor"`
	Jobs     counts `json:"jobs"`
}

type groupShare struct {
	account
	Quota     amount `json:"quota"`
	Requested amount `json:"requested"`
	Surplus   bool   `json:"surplus"`
}

func getShares(ctx context.Context, r *request) (any, error) {
	const noGroup = "<none>"
	jobs := map[string]counts{}
	for ad, err := range r.pool.Ads(ctx, wire.SubmitterAd, pool.Query{}) { // one for each schedd that has a user's jobs
		if err != nil {
			return nil, err
		}
		has := job.Of(ad)
		sum := jobs[has.Text("Name")]
		jobs[has.Text("Name")] = counts{sum.Idle + has.Int("IdleJobs"), sum.Running + has.Int("RunningJobs"), sum.Held + has.Int("HeldJobs")}
	}
	users, groups := []userShare{}, []groupShare{}
	for ad, err := range r.pool.Ads(ctx, wire.AccountingAd, pool.Query{}) {
		if err != nil {
			return nil, err
		}
		has := job.Of(ad)
		of := func(name string) amount { return amount(has.Real(name)) }
		a, group := account{has.Text("Name"), of("WeightedResourcesUsed"), of("WeightedAccumulatedUsage") / 3600}, has.Text("AccountingGroup")
		if group == noGroup {
			group = ""
		}
		if !has.Bool("IsAccountingGroup", false) {
			users = append(users, userShare{a, group, of("Priority"), of("PriorityFactor"), jobs[a.Name]})
		} else if a.Cores = of("HierWeightedResourcesUsed"); a.Name != noGroup {
			groups = append(groups, groupShare{a, of("SubtreeQuota"), of("Requested"), has.Text("SurplusPolicy") != "no"})
		}
	}
	slices.SortStableFunc(users, func(a, b userShare) int { return cmp.Compare(a.Priority, b.Priority) })
	return map[string]any{"users": users, "groups": groups}, nil
}
