package negotiator

import (
	"maps"
	"slices"
	"strings"
)

// RootGroup is the name of the group at the top of the tree, which has the submitters of no other.
const RootGroup = "<none>"

// A Group is an accounting group with a quota. Nil stands for the root.
type Group struct {
	Name        string
	Parent      *Group
	Quota       float64
	Dynamic     bool // the quota is a fraction of what the static ones leave of the parent's
	Surplus     bool // it may use what others leave unused
	Autoregroup bool // past its quota, its submitters compete with those of no group
}

// String returns the group's name.
func (g *Group) String() string {
	if g == nil {
		return RootGroup
	}
	return g.Name
}

// Groups holds the groups by their names in lower case.
type Groups map[string]*Group

// Of returns the deepest group that a submitter such as physics.hep.ana@site is in.
func (gs Groups) Of(submitter string) *Group {
	if len(gs) == 0 {
		return nil
	}
	name := strings.ToLower(submitter)
	if at := strings.LastIndexByte(name, '@'); at >= 0 {
		name = name[:at]
	}
	for dot := strings.LastIndexByte(name, '.'); dot >= 0; dot = strings.LastIndexByte(name, '.') {
		if name = name[:dot]; gs[name] != nil {
			return gs[name]
		}
	}
	return nil
}

// Sorted returns the root and then the other groups, each after its parent.
func (gs Groups) Sorted() []*Group {
	sorted := []*Group{nil}
	for _, name := range slices.Sorted(maps.Keys(gs)) {
		sorted = append(sorted, gs[name])
	}
	return sorted
}

// A Quota is a group's part of a pool.
type Quota struct {
	Subtree float64 // with its subgroups
	Own     float64 // what those leave of it
}

// Quotas divides a pool of the given weight.
func (r *Rules) Quotas(size float64) map[*Group]Quota {
	type asked struct{ static, dynamic float64 }
	sorted, children := r.Groups.Sorted()[1:], map[*Group]asked{}
	for _, g := range sorted {
		sum := children[g.Parent]
		if g.Dynamic {
			sum.dynamic += g.Quota
		} else {
			sum.static += g.Quota
		}
		children[g.Parent] = sum
	}
	quotas := map[*Group]Quota{nil: {size, size}}
	for _, g := range sorted {
		parent, sum, quota := quotas[g.Parent], children[g.Parent], g.Quota
		if g.Dynamic {
			quota *= max(parent.Subtree-sum.static, 0) / max(sum.dynamic, 1)
		} else if sum.static > parent.Subtree && !r.Oversubscribed {
			quota *= parent.Subtree / sum.static
		}
		parent.Own = max(parent.Own-quota, 0)
		quotas[g.Parent], quotas[g] = parent, Quota{quota, quota}
	}
	return quotas
}
