package graph

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

func load(t rapid.TB, text string) *Graph {
	d, err := dag.Load([]string{"a.dag"}, dag.Options{Read: func(string) (string, error) { return text, nil }})
	if err != nil {
		t.Fatal(err)
	}
	nodes := make([]Node, len(d.Nodes))
	for i := range nodes {
		nodes[i].State = State(i % len(stateNames))
	}
	return New("a.dag", d, nodes)
}

// leaves opens every group, and returns the nodes that it comes to.
func leaves(t rapid.TB, g *Graph, id string, limit int, edges [][2]string) (names []string) {
	drawing, ok := g.Draw(id, limit)
	if !ok || len(drawing.Vertices) > limit || id != "" && len(drawing.Vertices) < 2 {
		t.Fatalf("group %q has %d vertices", id, len(drawing.Vertices))
	}
	place := map[string]int{}
	for i, vertex := range drawing.Vertices {
		within := []string{vertex.Name}
		if vertex.Group != "" {
			within = leaves(t, g, vertex.Group, limit, edges)
		}
		if names = append(names, within...); len(within) != vertex.Nodes || vertex.Counts[vertex.State] == 0 {
			t.Fatalf("%+v opens into %v", vertex, within)
		}
		for _, name := range within {
			place[name] = i + 1
		}
	}
	want := map[[2]int]bool{}
	for _, edge := range edges {
		if from, to := place[edge[0]], place[edge[1]]; from > 0 && to > 0 && from != to {
			want[[2]int{from - 1, to - 1}] = true
		}
	}
	for _, edge := range drawing.Edges {
		if !want[edge] || drawing.Vertices[edge[0]].Level >= drawing.Vertices[edge[1]].Level {
			t.Fatalf("in group %q, the edge %v is not the DAG's or does not lead down", id, edge)
		}
	}
	if len(drawing.Edges) != len(want) {
		t.Fatalf("group %q has %d edges, not %d", id, len(drawing.Edges), len(want))
	}
	return names
}

func TestGroupsOpenIntoEveryNodeOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		var names []string
		var edges [][2]string
		reach := rapid.IntRange(1, 100).Draw(t, "reach")
		for i := range rapid.IntRange(1, 150).Draw(t, "nodes") {
			name := fmt.Sprint(rapid.StringMatching(`[ab]{1,5}`).Draw(t, "stem"), i)
			fmt.Fprintf(&text, "JOB %s %d.sub\n", name, rapid.IntRange(0, 2).Draw(t, "file"))
			for range min(i, rapid.IntRange(0, 2).Draw(t, "parents")) {
				parent := names[rapid.IntRange(max(i-reach, 0), i-1).Draw(t, "parent")]
				fmt.Fprintf(&text, "PARENT %s CHILD %s\n", parent, name)
				edges = append(edges, [2]string{parent, name})
			}
			names = append(names, name)
		}
		got := leaves(t, load(t, text.String()), "", rapid.IntRange(LeastLimit, 30).Draw(t, "limit"), edges)
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(names))) {
			t.Fatalf("the groups hold %v", got)
		}
	})
}

func TestHowNodesAreGrouped(t *testing.T) {
	for _, c := range []struct {
		line  func(i int) string
		first string
	}{
		{func(i int) string { return fmt.Sprintf("JOB a%d x\nJOB b%[1]d x\nPARENT a%[1]d CHILD b%[1]d\n", i) }, "a*"},
		{func(i int) string { return fmt.Sprintf("JOB %s %d.sub\n", strings.Repeat("n", i+1), i%2) }, "0.sub"},
		{func(i int) string { return fmt.Sprintf("JOB n%d x\n", 99-i) }, "n0 … n9"},
		{func(i int) string {
			return fmt.Sprintf("JOB n%d x\n", i) + strings.Repeat(fmt.Sprintf("PARENT n%d CHILD n%d\n", i, i-1), min(i, 1))
		}, "n99 … n90"},
	} {
		var text strings.Builder
		for i := range 100 {
			text.WriteString(c.line(i))
		}
		if drawing, _ := load(t, text.String()).Draw("", LeastLimit); drawing.Vertices[0].Name != c.first {
			t.Errorf("the first group is %q, not %q", drawing.Vertices[0].Name, c.first)
		}
	}
}
