package dag

import "slices"

// A Shape sums up the graph of a DAG's ordinary nodes.
type Shape struct {
	Edges, Joins int
	Widths       []int // how many nodes there are at each depth, which is the longest way from a node with no parent
}

// Width returns the most nodes at one depth.
func (s Shape) Width() int {
	if len(s.Widths) == 0 {
		return 0
	}
	return slices.Max(s.Widths)
}

// Distinct returns a copy of one side of a link, in order and with no node twice.
func Distinct(ids []ID) []ID {
	ids = slices.Clone(ids)
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Shape measures the graph. With joins, a link from several nodes to several counts as a node between them, as it is in HTCondor.
func (d *DAG) Shape(joins bool) (shape Shape) {
	count := func(depth int32) {
		for int(depth) >= len(shape.Widths) {
			shape.Widths = append(shape.Widths, 0)
		}
		shape.Widths[depth]++
	}
	// For each link, its parents if it leads straight to its children.
	direct, joined := make([][]ID, len(d.Links)), make([]bool, len(d.Links))
	for i, link := range d.Links {
		parents := Distinct(link.Parents)
		if children := len(Distinct(link.Children)); joins && len(parents) > 1 && children > 1 {
			joined[i], shape.Joins, shape.Edges = true, shape.Joins+1, shape.Edges+len(parents)+children
		} else {
			direct[i] = parents
		}
	}
	below := make([]int32, len(d.Links)) // the least depth of a link's children
	for _, id := range d.Ordered() {
		var depth int32
		for _, link := range d.Incoming(id) {
			if depth = max(depth, below[link]); joined[link] {
				depth = max(depth, below[link]+1)
			}
		}
		for _, link := range d.Outgoing(id) {
			below[link] = max(below[link], depth+1)
		}
		if d.Nodes[id].Kind == Work {
			count(depth)
		}
	}
	for link, depth := range below {
		if joined[link] {
			count(depth)
		}
	}
	shape.Edges += d.pairs(direct)
	return shape
}

// pairs counts each parent of each child once. A child's longest list of parents is only searched, and never walked.
func (d *DAG) pairs(parentsOf [][]ID) (pairs int) {
	lastChild := make([]ID, len(d.Nodes)) // that each was counted for, plus one
	parents := 0
	for child := range ID(len(d.Nodes)) {
		links := d.Incoming(child)
		if len(links) == 0 {
			continue
		}
		if child == 0 || !slices.Equal(links, d.Incoming(child-1)) {
			longest := slices.MaxFunc(links, func(a, b int32) int { return len(parentsOf[a]) - len(parentsOf[b]) })
			parents = len(parentsOf[longest])
			for _, link := range links {
				if link == longest {
					continue
				}
				for _, parent := range parentsOf[link] {
					if _, counted := slices.BinarySearch(parentsOf[longest], parent); !counted && lastChild[parent] != child+1 {
						lastChild[parent], parents = child+1, parents+1
					}
				}
			}
		}
		pairs += parents
	}
	return pairs
}

// Splices returns how many there are, at any depth.
func (d *DAG) Splices() int { return len(d.byName) - len(d.Nodes) }
