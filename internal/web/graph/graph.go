// Package graph makes a DAG of any size into a graph that is small enough to draw, by putting groups in the place of
// nodes. A group opens into a graph of its own. How nodes are grouped does not depend on their states, so a drawing
// keeps its shape while the DAG runs. It touches no disk, clock or network.
package graph

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// The bounds of the limit on a drawing's vertices.
const (
	LeastLimit = 10
	MostLimit  = 1000
)

// A State is how a node stands. A group has the first that any of its nodes has.
type State uint8

// The states.
const (
	Failed State = iota
	Held
	Running
	Idle
	Waiting
	Futile
	Done
)

var stateNames = [...]string{"failed", "held", "running", "idle", "waiting", "futile", "done"}

// MarshalText returns the state's name.
func (s State) MarshalText() ([]byte, error) { return []byte(stateNames[s]), nil }

// Counts are of nodes, by state.
type Counts [len(stateNames)]int

// MarshalJSON gives each count under its state's name.
func (c Counts) MarshalJSON() ([]byte, error) {
	byState := map[State]int{}
	for state, count := range c {
		byState[State(state)] = count
	}
	return json.Marshal(byState)
}

// A Node is what a run adds to a node of the DAG.
type Node struct {
	State   State
	Cluster int // of its latest submit, or 0
}

// A Graph is a run at one moment. Any number of goroutines may draw it.
type Graph struct {
	name   string
	dag    *dag.DAG
	nodes  []Node
	levels []int32 // by node, the length of the longest way to it
}

// New takes the nodes in the order of the DAG's.
func New(name string, d *dag.DAG, nodes []Node) *Graph {
	g := &Graph{name, d, nodes, make([]int32, len(nodes))}
	below, deepest := make([]int32, len(d.Links)), int32(0) // by link, since one may join a thousand nodes to a thousand
	for _, id := range d.Ordered() {
		for _, link := range d.Incoming(id) {
			g.levels[id] = max(g.levels[id], below[link])
		}
		for _, link := range d.Outgoing(id) {
			below[link] = max(below[link], g.levels[id]+1)
		}
		deepest = max(deepest, g.levels[id])
	}
	if final, ok := d.Special(dag.Final); ok {
		g.levels[final] = deepest + 1
	}
	return g
}

// A Drawing is the schema Graph of the API's document.
type Drawing struct {
	Name     string   `json:"name"`
	Nodes    int      `json:"nodes"`
	Counts   Counts   `json:"counts"`
	Vertices []Vertex `json:"vertices"`
	Edges    [][2]int `json:"edges"`
}

// A Vertex is a node or a group.
type Vertex struct {
	Name   string `json:"name"`
	Level  int    `json:"level"`
	Nodes  int    `json:"nodes"`
	State  State  `json:"state"`
	Counts Counts `json:"counts"`
	Group  string `json:"group,omitempty"`
	Job    string `json:"job,omitempty"`
	SubDAG bool   `json:"sub_dag,omitzero"`
}

// Draw returns the graph of a group, or of the whole for "". It reports false if there is no such group.
func (g *Graph) Draw(id string, limit int) (Drawing, bool) {
	whole, ok := g.open(id)
	if !ok {
		return Drawing{}, false
	}
	drawing, parts := Drawing{Name: whole.name, Nodes: len(whole.members), Vertices: []Vertex{}}, g.split(whole, limit)
	level := 0
	for i, part := range parts {
		if i > 0 && part.level != parts[i-1].level {
			level++
		}
		vertex := g.vertexOf(part)
		if vertex.Level = level; vertex.Nodes > 1 {
			vertex.Group = strings.TrimPrefix(fmt.Sprintf("%s.%d-%d", id, limit, i), ".")
		}
		for state, count := range vertex.Counts {
			drawing.Counts[state] += count
		}
		drawing.Vertices = append(drawing.Vertices, vertex)
	}
	drawing.Edges = g.edges(parts)
	return drawing, true
}

// open follows a group's id, each step of which is the limit that it was drawn with and its place in that drawing.
func (g *Graph) open(id string) (group, bool) {
	found := group{name: g.name, members: make([]dag.ID, len(g.nodes))}
	for i := range found.members {
		found.members[i] = dag.ID(i)
	}
	for step := range strings.FieldsFuncSeq(id, func(c rune) bool { return c == '.' }) {
		var limit, at int
		if _, err := fmt.Sscanf(step, "%d-%d", &limit, &at); err != nil || limit < LeastLimit || limit > MostLimit || len(found.members) < 2 {
			return found, false
		}
		parts := g.split(found, limit)
		if at < 0 || at >= len(parts) {
			return found, false
		}
		found = parts[at]
	}
	return found, true
}

func (g *Graph) vertexOf(part group) Vertex {
	vertex := Vertex{Name: part.name, Nodes: len(part.members), State: Done}
	for _, id := range part.members {
		vertex.Counts[g.nodes[id].State]++
		vertex.State = min(vertex.State, g.nodes[id].State)
	}
	if id := part.members[0]; vertex.Nodes == 1 {
		if vertex.Name, vertex.SubDAG = g.dag.Nodes[id].Name, g.dag.Nodes[id].SubDAG; g.nodes[id].Cluster > 0 {
			vertex.Job = job.ID{Cluster: g.nodes[id].Cluster}.String()
		}
	}
	return vertex
}

func (g *Graph) edges(parts []group) [][2]int {
	place := make([]int32, len(g.nodes)) // 1 more than that of its part, or 0
	for i, part := range parts {
		for _, id := range part.members {
			place[id] = int32(i + 1)
		}
	}
	partsOf := func(list []int32, ids []dag.ID) []int32 {
		for _, id := range ids {
			if place[id] > 0 && (len(list) == 0 || list[len(list)-1] != place[id]-1) {
				list = append(list, place[id]-1)
			}
		}
		slices.Sort(list)
		return slices.Compact(list)
	}
	edges, drawn := [][2]int{}, make([]bool, len(parts)*len(parts))
	var parents, children []int32
	for _, link := range g.dag.Links {
		parents, children = partsOf(parents[:0], link.Parents), partsOf(children[:0], link.Children)
		for _, from := range parents {
			for _, to := range children {
				if at := int(from)*len(parts) + int(to); from != to && !drawn[at] {
					edges, drawn[at] = append(edges, [2]int{int(from), int(to)}), true
				}
			}
		}
	}
	slices.SortFunc(edges, func(a, b [2]int) int { return cmp.Or(a[0]-b[0], a[1]-b[1]) })
	return edges
}
