package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// A group is nodes of one level, or all those of some levels in a row. So edges between groups all lead down.
type group struct {
	name    string
	level   int32 // its first
	members []dag.ID
}

// split divides a group in the most telling way that fits a limit. The parts come by level.
func (g *Graph) split(whole group, limit int) []group {
	name := func(id dag.ID) string { return g.dag.Nodes[id].Name }
	for _, label := range []func(dag.ID) string{name, func(id dag.ID) string { return pattern(name(id)) }, func(id dag.ID) string { return g.dag.Nodes[id].Submit }} {
		if parts := g.partition(whole.members, label, limit); len(parts) > 1 || len(whole.members) <= 1 {
			return g.named(parts)
		}
	}
	members := slices.Clone(whole.members)
	slices.SortFunc(members, func(a, b dag.ID) int {
		return cmp.Or(cmp.Compare(g.levels[a], g.levels[b]), naturally(name(a), name(b)))
	})
	// What is left is to cut it into runs: of whole levels if it has several, and else of nodes.
	var starts []int
	deep := g.levels[members[0]] != g.levels[members[len(members)-1]]
	for i, id := range members {
		if i == 0 || !deep || g.levels[id] != g.levels[members[i-1]] {
			starts = append(starts, i)
		}
	}
	var parts []group
	for at, size := 0, roundSize(len(starts), limit); at < len(starts); at += size {
		run := members[starts[at]:]
		if at+size < len(starts) {
			run = run[:starts[at+size]-starts[at]]
		}
		parts = append(parts, group{name(run[0]) + " … " + name(run[len(run)-1]), g.levels[run[0]], run})
	}
	return parts
}

// partition groups nodes by their level and a label. It returns nil if that makes more than a limit.
func (g *Graph) partition(members []dag.ID, label func(dag.ID) string, limit int) (parts []group) {
	type key struct {
		level int32
		label string
	}
	places := map[key]int{}
	for _, id := range members {
		k := key{g.levels[id], label(id)}
		at, known := places[k]
		if !known && len(parts) == limit {
			return nil
		} else if !known {
			at, places[k], parts = len(parts), len(parts), append(parts, group{name: k.label, level: k.level})
		}
		parts[at].members = append(parts[at].members, id)
	}
	return parts
}

// named puts parts in order, and calls those of inline descriptions after their first nodes.
func (g *Graph) named(parts []group) []group {
	for i := range parts {
		parts[i].name = cmp.Or(parts[i].name, g.dag.Nodes[parts[i].members[0]].Name+" …")
	}
	slices.SortFunc(parts, func(a, b group) int { return cmp.Or(cmp.Compare(a.level, b.level), naturally(a.name, b.name)) })
	return parts
}

// roundSize returns the least of 1, 2, 5, 10, 20 and so on that cuts a count into no more runs than a limit.
func roundSize(count, limit int) int {
	for power := 1; ; power *= 10 {
		for _, size := range []int{power, 2 * power, 5 * power} {
			if size*limit >= count {
				return size
			}
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// pattern puts a star in the place of each number in a name.
func pattern(name string) string {
	var text strings.Builder
	for i := range len(name) {
		if !isDigit(name[i]) {
			text.WriteByte(name[i])
		} else if i == 0 || !isDigit(name[i-1]) {
			text.WriteByte('*')
		}
	}
	return text.String()
}

// naturally compares names so that n2 comes before n10.
func naturally(a, b string) int {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	digits := func(name string) int { return len(name[same:]) - len(strings.TrimLeft(name[same:], "0123456789")) }
	if x, y := digits(a), digits(b); x > 0 && y > 0 || same > 0 && isDigit(a[same-1]) {
		return cmp.Or(x-y, strings.Compare(a, b))
	}
	return strings.Compare(a, b)
}
