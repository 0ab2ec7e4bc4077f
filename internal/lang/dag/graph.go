package dag

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

const (
	hasParent = 1 << iota
	hasChild
)

func (s *scope) strongLink(c *command) { s.link(c, false) }

func (s *scope) weakLink(c *command) {
	if !c.takes("PARENT") {
		c.misused("PARENT is missing")
	}
	s.link(c, true)
}

func (s *scope) link(c *command, weak bool) {
	parents := s.side(c, "a parent", func(splice *scope) []ID { return splice.last })
	if !c.takes("CHILD") {
		c.misused("CHILD is missing")
	}
	children := s.side(c, "a child", func(splice *scope) []ID { return splice.first })
	c.end()
	s.add(Link{parents, children, weak, c.pos})
}

func (s *scope) add(link Link) {
	for _, id := range link.Parents {
		s.linked[id] |= hasChild
	}
	for _, id := range link.Children {
		s.linked[id] |= hasParent
	}
	// A splice stands for many nodes, so a short line may be a long link.
	if s.lines += (len(link.Parents) + len(link.Children)) / 2; s.lines > maxLines {
		s.problems.Add(link.Pos, fmt.Sprintf("the PARENT lines of a DAG may name %d nodes in all", 2*maxLines), "")
		s.later = nil
		return
	}
	s.Links = append(s.Links, link)
}

// side reads the names up to CHILD or the end.
func (s *scope) side(c *command, what string, ofSplice func(*scope) []ID) (ids []ID) {
	if !c.more() || strings.EqualFold(c.peek(), "CHILD") {
		c.misused("%s is missing", what)
	}
	for c.more() && !strings.EqualFold(c.peek(), "CHILD") && c.rest[0] != '#' {
		name := c.word("")
		switch id, splice, ok := s.resolve(c, name); {
		case !ok:
		case splice == nil && s.Nodes[id].Kind != Work:
			c.fail("", "%s is a FINAL, PROVISIONER or SERVICE node, which has no parents or children", name)
		case splice == nil:
			ids = append(ids, id)
		case ofSplice(splice) == nil && s.problems.Err() == nil && len(splice.own) == 0:
			c.fail("", "the splice %s has no nodes", name)
		default:
			ids = append(ids, ofSplice(splice)...)
		}
	}
	return ids
}

func (s *scope) pinIn(c *command)  { s.pin(c, 0) }
func (s *scope) pinOut(c *command) { s.pin(c, 1) }

func (s *scope) pin(c *command, side int) {
	change, number := s.nodes(c, false), c.number("the pin", 1)
	if s.pins[side] == nil {
		s.pins[side] = map[int][]ID{}
	}
	change(func(n *Node) { s.pins[side][number] = append(s.pins[side][number], s.byName[n.Name]) })
}

func (s *scope) connect(c *command) {
	var splices [2]*scope
	for i := range splices {
		name := c.word("the splice")
		if _, splices[i], _ = s.resolve(c, name); splices[i] == nil {
			c.misused("%s is not a splice", name)
			return
		}
	}
	out, in, pinned := splices[0].pins[1], splices[1].pins[0], map[ID]bool{}
	for pin := 1; pin <= max(len(out), len(in), 1); pin++ {
		if out[pin] == nil || in[pin] == nil {
			c.fail("number the pins of both from 1", "the first splice needs a PIN_OUT %d, and the second a PIN_IN %[1]d", pin)
			return
		}
		s.add(Link{Parents: out[pin], Children: in[pin], Pos: c.pos})
		for _, id := range in[pin] {
			pinned[id] = true
		}
	}
	if at := slices.IndexFunc(splices[1].first, func(id ID) bool { return !pinned[id] }); at >= 0 {
		c.fail("", "node %s has neither a parent nor a PIN_IN", s.Nodes[splices[1].first[at]].Name)
	}
	c.end()
}

// adjacency lists, for each node, the links that name it on one side. A link that names it twice is there twice.
type adjacency struct {
	start []int32 // by node, with one more at the end
	links []int32
}

func (a adjacency) of(id ID) []int32 { return a.links[a.start[id]:a.start[id+1]] }

func (d *DAG) index() {
	build := func(side func(*Link) []ID) adjacency {
		a := adjacency{start: make([]int32, len(d.Nodes)+2)}
		for i := range d.Links {
			for _, id := range side(&d.Links[i]) {
				a.start[id+2]++
			}
		}
		for i := 2; i < len(a.start); i++ {
			a.start[i] += a.start[i-1]
		}
		// Filling a node's part moves the next node's start into place.
		a.links = make([]int32, a.start[len(a.start)-1])
		for i := range d.Links {
			for _, id := range side(&d.Links[i]) {
				a.links[a.start[id+1]] = int32(i)
				a.start[id+1]++
			}
		}
		return a
	}
	d.in, d.out = build(func(l *Link) []ID { return l.Children }), build(func(l *Link) []ID { return l.Parents })
}

// Incoming returns the links that a node waits for, as places in [DAG.Links].
func (d *DAG) Incoming(id ID) []int32 { return d.in.of(id) }

// Outgoing returns the links that wait for a node.
func (d *DAG) Outgoing(id ID) []int32 { return d.out.of(id) }

// Parents yields a node's parents. One that is named twice comes twice.
func (d *DAG) Parents(id ID) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, link := range d.Incoming(id) {
			for _, parent := range d.Links[link].Parents {
				if !yield(parent) {
					return
				}
			}
		}
	}
}

// Ordered returns the nodes, each after its parents. While a DAG is being checked, those in or after a cycle are left out.
func (d *DAG) Ordered() []ID {
	order, waits, lacks := make([]ID, 0, len(d.Nodes)), make([]int32, len(d.Nodes)), make([]int32, len(d.Links))
	for i, link := range d.Links {
		lacks[i] = int32(len(link.Parents))
	}
	for id := range ID(len(d.Nodes)) {
		if waits[id] = int32(len(d.Incoming(id))); waits[id] == 0 {
			order = append(order, id)
		}
	}
	for i := 0; i < len(order); i++ {
		for _, link := range d.Outgoing(order[i]) {
			if lacks[link]--; lacks[link] > 0 {
				continue
			}
			for _, child := range d.Links[link].Children {
				if waits[child]--; waits[child] == 0 {
					order = append(order, child)
				}
			}
		}
	}
	return order
}

// CycleCause starts the problem of a DAG with a cycle, and its path follows.
const CycleCause = "the dependencies form a cycle: "

// findCycle walks back from a node that can never start, until it meets itself.
func (l *loader) findCycle() {
	order := l.Ordered()
	if len(order) == len(l.Nodes) {
		return
	}
	const free = -1
	visited := make([]int32, len(l.Nodes)) // a place in the walk, plus one
	for _, id := range order {
		visited[id] = free
	}
	var walk []ID
	var through []int32
	stuck := make([]ID, len(l.Links)) // for each link, a parent that is not free, plus one; so each is searched once
	id := ID(slices.Index(visited, 0))
	for visited[id] == 0 {
		walk = append(walk, id)
		visited[id] = int32(len(walk))
		for _, link := range l.Incoming(id) {
			if stuck[link] == 0 {
				stuck[link] = free
				if at := slices.IndexFunc(l.Links[link].Parents, func(p ID) bool { return visited[p] != free }); at >= 0 {
					stuck[link] = l.Links[link].Parents[at] + 1
				}
			}
			if stuck[link] != free {
				id, through = stuck[link]-1, append(through, link)
				break
			}
		}
	}
	cycle, last := slices.Concat(walk[visited[id]-1:], []ID{id}), slices.Max(through[visited[id]-1:])
	slices.Reverse(cycle)
	l.problems.Add(l.Links[last].Pos, CycleCause+l.path(cycle), "remove one of them")
}

func (d *DAG) path(ids []ID) string {
	const ends = 10
	var names []string
	for i, id := range ids {
		if i < ends || i >= len(ids)-ends {
			names = append(names, d.Nodes[id].Name)
		} else if i == ends {
			names = append(names, fmt.Sprintf("(%d more)", len(ids)-2*ends))
		}
	}
	return strings.Join(names, " -> ")
}
