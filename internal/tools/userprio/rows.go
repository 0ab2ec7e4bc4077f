package userprio

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// A row is one account.
type row struct {
	job.Attributes
	name, label string
	isGroup     bool
	group       *row // the one that it is in, or is
	id, order   int  // of a group

	inUse, seconds float64
	began, last    int64
}

const rootGroup = "<none>"

// readRows gives each row its group. The groups are numbered from the root down, and ordered by how little of their quotas they use.
func readRows(ads []*classad.Ad) (groups, submitters []*row) {
	byName := map[string]*row{}
	for _, ad := range ads {
		has := job.Of(ad)
		r := &row{
			Attributes: has, name: has.Text("Name"), label: has.Text("Name"), isGroup: has.Bool("IsAccountingGroup", false),
			inUse: has.Real("WeightedResourcesUsed"), seconds: has.Real("WeightedAccumulatedUsage"), began: has.Int("BeginUsageTime"), last: has.Int("LastUsageTime"),
		}
		if r.isGroup {
			r.group, groups, byName[strings.ToLower(r.name)] = r, append(groups, r), r
		} else {
			submitters = append(submitters, r)
		}
	}
	depth := func(r *row) int {
		if r.name == rootGroup {
			return -1
		}
		return strings.Count(r.name, ".")
	}
	slices.SortFunc(groups, func(a, b *row) int { return cmp.Or(cmp.Compare(depth(a), depth(b)), cmp.Compare(a.name, b.name)) })
	for i, g := range groups {
		if g.name != rootGroup {
			g.id = max(i, 1)
		}
	}
	for i, g := range slices.SortedStableFunc(slices.Values(groups), func(a, b *row) int { return cmp.Compare(a.Real("GroupSortKey"), b.Real("GroupSortKey")) }) {
		g.order = i + 1
	}
	for _, r := range submitters {
		r.group = cmp.Or(byName[strings.ToLower(r.Text("AccountingGroup"))], byName[rootGroup], &row{})
	}
	slices.SortFunc(submitters, func(a, b *row) int {
		return cmp.Or(cmp.Compare(a.Real("Priority"), b.Real("Priority")), cmp.Compare(a.name, b.name))
	})
	return groups, submitters
}

// rollUp adds each group's usage to its parent's. The groups come from the root down.
func rollUp(groups []*row) {
	for at, g := range slices.Backward(groups) {
		if parent := slices.IndexFunc(groups[:at], func(p *row) bool { return p.name == g.Text("AccountingGroup") }); parent >= 0 {
			p := groups[parent]
			p.inUse, p.seconds, p.last = p.inUse+g.inUse, p.seconds+g.seconds, max(p.last, g.last)
			p.began = min(cmp.Or(p.began, g.began), cmp.Or(g.began, p.began))
		}
	}
}
